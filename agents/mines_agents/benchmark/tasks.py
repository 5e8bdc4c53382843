"""The benchmark's tasks."""

import math
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from mines_agents.evaluation.evaluate import evaluate
from mines_agents.run_folders.recipe import StoredBoard
from mines_agents.search.agents import SolverAgent
from mines_env.config import Configuration, config_of
from mines_env.plumbing.checks import InputError, check_choice, check_integer

VERSION = 2
SEEDS = 5
CURVE_POINTS = 10  # After the one at step 0.
# Far from the default seed of `evaluate`, on which everybody tunes.
FIRST_SCORED_SEED = 10**11
FIRST_TUNING_SEED = 2 * 10**11


@dataclass(frozen=True)
class Task:
    """What to train on, for how long, and what to score on.

    Attributes:
        name: Letters, digits, `-` and `_`.
        boards: One board, or several, which train as `Minesweeper-Mixed-v0`. A level's name will do for a board.
        steps: The budget of one trial.
        scored_on: Other boards to score on; by default the same.
        games: The scored games on each board. A point of a learning curve plays the first fifth of them.
        num_layouts: If set, training has only so many layouts.
        is_memory: Whether the game is `Minesweeper-Memory-v0`.
        solver_wins: What `solver` wins of the scored games on each board. It is measured if it is not given.
    """

    name: str
    boards: Sequence[StoredBoard]
    steps: int
    _: KW_ONLY
    scored_on: Sequence[StoredBoard] = ()
    games: int = 1000
    num_layouts: int | None = None
    is_memory: bool = False
    solver_wins: Sequence[int] = ()

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and re.fullmatch(r"[\w-]{1,80}", self.name)):
            raise InputError(
                f"name must be letters, digits, - and _, since files are named after it, got {self.name!r}"
            )
        boards = _listed(self.boards)
        scored_on = _listed(self.scored_on)
        check_integer("the number of boards", len(boards), 1, 1 if self.is_memory else None)
        check_integer("steps", self.steps, 1)
        check_integer("games", self.games, 1)
        vars(self).update(boards=boards, scored_on=scored_on or boards, solver_wins=tuple(self.solver_wins))
        if self.solver_wins and len(self.solver_wins) != len(self.scored_on):
            raise InputError(f"solver_wins must have one number for each scored board, got {self.solver_wins}")
        for wins in self.solver_wins:
            check_integer("each of solver_wins", wins, 1, self.games)

    @property
    def curve_games(self) -> int:
        """The games on each board that a point of a learning curve plays."""
        return math.ceil(self.games / 5)

    @property
    def is_standard(self) -> bool:
        """Whether it is one of the seven."""
        return TASKS.get(self.name) == self


def _listed(boards: Any) -> tuple[Configuration, ...]:
    return tuple(map(config_of, boards if isinstance(boards, list | tuple) else [boards]))


def _board(side: int, mines: int) -> Configuration:
    return Configuration(width=side, height=side, mines=mines)


# The solver's wins are frozen with the version. `python -m benchmarks.ceilings` measures today's.
TASKS = {
    task.name: task
    for task in (
        Task(name="small", boards=[_board(5, 3)], steps=20_000, games=2000, solver_wins=[1773]),
        Task(name="beginner", boards=_listed("beginner"), steps=20_000, games=2000, solver_wins=[1831]),
        Task(name="beginner-long", boards=_listed("beginner"), steps=100_000, games=2000, solver_wins=[1831]),
        Task(name="expert", boards=_listed("expert"), steps=100_000, games=500, solver_wins=[207]),
        Task(
            name="transfer",
            boards=[_board(6, 5), _board(8, 12)],
            steps=100_000,
            scored_on=_listed(["intermediate", "expert", _board(10, 25)]),
            games=500,
            solver_wins=[401, 207, 150],
        ),
        Task(name="layouts", boards=_listed("beginner"), steps=100_000, games=2000, num_layouts=20, solver_wins=[1831]),
        Task(name="memory", boards=[_board(5, 3)], steps=500_000, games=2000, is_memory=True, solver_wins=[1773]),
    )
}


def first_seed(tuning: bool) -> int:
    return FIRST_TUNING_SEED if tuning else FIRST_SCORED_SEED


def checked_tasks(tasks: Any, tuning: bool) -> list[Task]:
    """Names and a user's own tasks, each with the solver's wins on the games that will be scored."""
    if tasks is None:
        tasks = TASKS
    given = [tasks] if isinstance(tasks, str | Task) else list(tasks)
    listed = [task if isinstance(task, Task) else TASKS[check_choice("each of tasks", task, TASKS)] for task in given]
    if not listed or len({task.name.lower() for task in listed}) < len(listed):
        raise InputError(f"tasks must hold one or more tasks of different names, got {[task.name for task in listed]}")
    for task in listed:
        if task.name in TASKS and not task.is_standard:
            raise InputError(f"name must be another for a task of your own: {task.name!r} is a standard task's")
    return [_with_solver_wins(task, tuning) for task in listed]


def _with_solver_wins(task: Task, tuning: bool) -> Task:
    if task.solver_wins and not tuning:
        return task
    return replace(task, solver_wins=solver_wins(task, tuning))


def solver_wins(task: Task, tuning: bool = False) -> list[int]:
    wins = [evaluate(SolverAgent(), board, task.games, first_seed(tuning)).wins for board in task.scored_on]
    if 0 in wins:
        raise InputError(
            f"solver wins no game on {task.scored_on[wins.index(0)]}, so it has no score: use other boards"
        )
    return wins
