"""`evaluate`: find the player, have the games played, and keep the records."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from typing import Any

import numpy as np

from mines_agents.agent import Agent, Model, has_method, weights_hash_of
from mines_agents.baselines.loading import agent_of
from mines_agents.baselines.names import Name
from mines_agents.evaluation.adapters import advice_on, own_board, player_in, player_of, training_of
from mines_agents.evaluation.chunks import Schedule
from mines_agents.evaluation.games import play_games
from mines_agents.evaluation.own_env import MakeEnv
from mines_agents.evaluation.players import Player
from mines_agents.evaluation.records.rows import as_kept
from mines_agents.evaluation.records.writing import RecordsFile
from mines_agents.evaluation.results import Evaluation, GameRecord, Setup, layouts_hash, start_text
from mines_agents.evaluation.workers import GameStream, play_locally, play_on_ray
from mines_agents.plumbing.messages import counted
from mines_agents.plumbing.signals import uninterrupted
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError, check_integer, check_seed
from mines_env.version import __version__

_GAMES_PLAYED_AGAIN = 200
_GAMES_OF_ANOTHER_RELEASE = 2000  # Built-in agents and no-guess boards may change in few games between releases.


EVALUATION_SEED = 10**9


def require_same_agent(agent: Any, player: Player, schedule: Schedule, held: Evaluation, path: object) -> None:
    """`agent` is what the user gave, and `player` plays for it."""
    if held.setup.by_replies:  # To ask a language model again would be dear, and would prove nothing.
        if not getattr(agent, "is_named", True):
            raise _unproven(held, path, "it has no name", "give the LanguageAgent a name, or reply_to a weights_hash")
        return
    is_other_release = held.setup.package_version != __version__
    if held.setup.weights_hash and not has_method(agent, "predict") and not is_other_release:
        return  # A model's hash is not enough, since it says nothing of its wrappers.
    games = min(held.games, _GAMES_OF_ANOTHER_RELEASE if is_other_release else _GAMES_PLAYED_AGAIN)
    again = _play_again(player, schedule, games, at_once=games)
    game = _first_difference(held.records, again)
    if game is None:
        return
    in_other_batches = _play_again(player, schedule, games, at_once=games // 2 + 1)
    if _first_difference(again, in_other_batches) is not None:
        if weights_hash_of(agent):
            return
        raise _unproven(held, path, "it does not repeat its own games", "give it a weights_hash")
    release = ""
    if is_other_release:
        release = f" (its package_version is {held.setup.package_version}, and this is {__version__})"
    raise InputError(
        f"cannot go on from {path}{release}: this {held.agent!r} plays the game of seed {held.seeds[game]} "
        "differently, so it is another agent, or has other wrappers. Use another file, or another name"
    )


def _play_again(player: Player, schedule: Schedule, games: int, at_once: int) -> list[GameRecord]:
    chunks = schedule.chunks(0, games, min(at_once, player.batch_size))
    return list(chain.from_iterable(play_games(player, chunk, diagnose=False) for chunk in chunks))


def _first_difference(first: Sequence[GameRecord], second: Sequence[GameRecord]) -> int | None:
    for game, (one, other) in enumerate(zip(first, second, strict=False)):
        if one.won != other.won or not np.array_equal(one.moves, other.moves):
            return game
    return None


def _unproven(held: Evaluation, path: object, reason: str, cure: str) -> InputError:
    return InputError(
        f"cannot go on from {path}: nothing shows that this {held.agent!r} played its {counted(held.games, 'game')}, "
        f"because {reason}. For an evaluation that can resume, {cure}, and begin in another file"
    )


class EvaluationInterrupted(KeyboardInterrupt):
    """Ctrl-C during `evaluate`. `finished` holds the games so far, which `save_records` can keep."""

    def __init__(self, finished: Evaluation) -> None:
        super().__init__(f"interrupted after {counted(finished.games, 'game')}")
        self.finished = finished


def evaluate(
    agent: Agent | Model | Callable[..., Any] | Name,
    config: Configuration | str | None = None,
    games: int = 10_000,
    seed: int = EVALUATION_SEED,
    workers: int = 1,
    *,
    make_env: MakeEnv | None = None,
    name: str | None = None,
    diagnose: bool = False,
    layouts: Mapping[str, Any] | None = None,
    start: Any = None,
    mask: bool = False,
    records: str | os.PathLike[str] | None = None,
    resume: bool = False,
    ray: str | None = None,
    progress: Callable[[int], None] | None = None,
    observer: Callable[[Evaluation], None] | None = None,
) -> Evaluation:
    """Play games to their ends. Game `k` is the game of `reset(seed=seed + k)`.

    Args:
        agent: An object with `act(states, config)`, such a function, or whatever `load_agent` takes, such as a
            model of the plain game. With `make_env`, it is any object with `predict`.
        config: The board, or a level's name or id. By default it is the one that a model or a network trained for.
        games: How many to play.
        seed: The first game's seed.
        workers: Processes to play in. The result does not depend on it.
        make_env: A function that makes a new environment behind your wrappers, in place of `config`.
        name: What tables and records call the agent; by default its `name`, or that of its class.
        diagnose: Class each loss, count guesses, and keep what `adjusted` and `excess_risk` need.
        layouts: Names and layouts, bool (height, width), to play once each, in place of `config` and `games`.
        start: A state layer of `config`'s shape.
            Game `k` is then that of `reset(seed=seed + k, options={"state": start})`.
        mask: Keep a Stable-Baselines3 model that has no masks from choosing an open cell.
        records: A CSV file that games are added to as they finish.
        resume: Go on from the games that `records` already holds for this agent, board and seed. Unless the agent
            has a `weights_hash`, some are played again, to check that it is the same.
        ray: `"HOST:PORT"` or `"ray://HOST:PORT"` of a Ray cluster to play on, in place of local workers.
        progress: Called with the number of finished games, once `records` has them.
        observer: Called with the finished games, also when `records` fails to take them. They go on growing.

    Raises:
        EvaluationInterrupted: On Ctrl-C, with the games so far.
    """
    seed = check_seed(seed)
    workers = check_integer("workers", workers, 1)
    if not isinstance(name, str | None):
        raise TypeError(f"name must be a string, got {name!r}")
    for argument, function in {"progress": progress, "observer": observer}.items():
        if function is not None and not callable(function):
            raise TypeError(f"{argument} must be a function or None, got {function!r}")
    if resume and records is None:
        raise InputError("resume needs records: the file to go on from")
    if config is not None and make_env is not None:
        raise InputError("give config or make_env, not both: the board is that of the environment")
    if layouts is not None and start is not None:
        raise InputError("give start or layouts, not both")
    if layouts is not None and config is not None:
        raise InputError("give config or layouts, not both: a layout is its own board")

    agent = agent_of(agent)
    player: Player
    if make_env is None:
        player = player_of(agent, mask)
        board_of_env = None
    else:
        player, board_of_env = player_in(make_env, agent, mask)

    if layouts is None:
        schedule = Schedule.of_seeds(board_of_env or config or own_board(agent), games, seed, start)
    else:
        schedule = Schedule.of_layouts(layouts, seed, board_of_env)
    setup = _setup(player, name, schedule, bool(diagnose))

    file = None
    finished: list[GameRecord] = []
    if records is not None:
        file = RecordsFile(records, setup)
        held = file.to_go_on_from(resume)
        setup = held.setup
        finished += held.records[: schedule.games]
    result = Evaluation(setup, finished, training=training_of(agent))
    if finished:
        require_same_agent(agent, player, schedule, result, records)

    chunks = schedule.chunks(len(finished), schedule.games, player.batch_size)
    if ray is None:
        played = play_locally(player, chunks, diagnose, workers)
    else:
        played = play_on_ray(player, chunks, diagnose, ray)
    try:
        _keep(played, setup, finished, file, progress, observer)
    except KeyboardInterrupt:
        if finished:
            raise EvaluationInterrupted(result) from None
        raise

    for advice in advice_on(agent, mask, result):
        warnings.warn(f"{result.agent}: {advice}", stacklevel=2)
    return result


def _setup(player: Player, name: str | None, schedule: Schedule, diagnose: bool) -> Setup:
    # The exact risks hold only where every layout that fits is equally likely.
    risks_are_true = not schedule.layouts and schedule.config is not None and schedule.config.first_click != "no_guess"
    return Setup(
        agent=name or player.name,
        config=schedule.config,
        seed=schedule.seed,
        layouts_hash=layouts_hash(schedule.layouts),
        diagnosed=diagnose,
        package_version=__version__,
        weights_hash=player.weights_hash,
        start=start_text(schedule.start),
        by_replies=player.by_replies,
        has_risks=diagnose and risks_are_true,
        has_excess_risk=diagnose,
        has_invalid_reasons=player.by_replies,
    )


def _keep(
    played: GameStream,
    setup: Setup,
    finished: list[GameRecord],
    file: RecordsFile | None,
    progress: Callable[[int], None] | None,
    observer: Callable[[Evaluation], None] | None,
) -> None:
    """Add games to `finished` and to the file, as they come."""
    with ExitStack() as stack:
        stack.enter_context(closing(played))
        if file is not None:
            stack.enter_context(closing(file))
        for new in played:
            if setup.diagnosed or setup.by_replies:
                new = as_kept(setup, new)
            first = len(finished)
            try:
                with uninterrupted():
                    finished += new
                    if file is not None:
                        file.append(first, new)
            except (OSError, InputError):
                if observer is not None:  # So that the caller can keep them elsewhere.
                    observer(Evaluation(setup, finished))
                raise
            if observer is not None:
                observer(Evaluation(setup, finished))
            if progress is not None:
                progress(len(finished))
