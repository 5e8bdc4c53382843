"""The solver beside ms-toollib, and the agents' games a second.

`python -m benchmarks.solver [FOLDER]` also checks the Expert positions in a folder of text grids.
"""

import sys
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import ms_toollib
import numpy as np

from benchmarks.tables import print_table
from mines_agents import evaluate, load_agent, replay
from mines_env import Configuration, GameStatus, Minesweeper, load_position, mine_probabilities, sample_layouts

EXPERT = Configuration.from_level("expert")


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def toollib_board(state: np.ndarray) -> list[list[int]]:
    return np.where(state == 0, 10, state.astype(int) - 1).tolist()


def guessing_positions(games: int) -> list[np.ndarray]:
    result = evaluate(load_agent("greedy"), EXPERT, games, seed=0)
    turns = (
        turn
        for seed, game in enumerate(result.records)
        for turn in replay(Minesweeper.create_game(EXPERT, seed), game.moves)
    )
    return [turn.state for turn in turns if turn.risks is not None and turn.risks[turn.move[::-1]] > 0]


def probabilities(name: str, states: list[np.ndarray]) -> list[str]:
    seconds = []
    worst = 0.0
    mine_probabilities(states[0], EXPERT.mines)
    for state in states:
        our_seconds, ours = timed(mine_probabilities, state, EXPERT.mines)
        their_seconds, (theirs, _) = timed(ms_toollib.cal_probability_onboard, toollib_board(state), EXPERT.mines)
        seconds.append((our_seconds, their_seconds))
        worst = max(worst, np.abs(ours - theirs)[state == 0].max())
    return _row(f"Probabilities, {len(states):,} {name}", seconds, f"largest difference {worst:.0e}")


def no_guess(layouts: int) -> list[str]:
    config = Configuration.from_level("expert", first_click="no_guess")
    seconds = []
    cleared = 0
    Minesweeper.create_game(config, 0).open(15, 8)
    for seed in range(layouts):
        game = Minesweeper.create_game(config, seed)
        seconds.append(
            (timed(game.open, 15, 8)[0], timed(ms_toollib.laymine_solvable, 16, 30, 99, 8, 15, 1_000_000)[0])
        )
        while game.status == GameStatus.PLAYING:
            state = game.state_layer
            safe = np.argwhere(
                (np.array(ms_toollib.cal_probability_onboard(toollib_board(state), 99)[0]) == 0) & (state == 0)
            )
            if not len(safe):
                break
            for y, x in safe:
                game.open(x, y)
        cleared += game.status == GameStatus.WON
    return _row(f"No-guess Expert layouts, {layouts}", seconds, f"ms-toollib's certain cells clear {cleared}")


def planning(positions: list[np.ndarray]) -> list[list[str]]:
    """What a planner pays for a layout, in bulk, and for a copy of a game."""
    sample_layouts(positions[0], 99)
    seconds = [
        (timed(sample_layouts, state, 99, 1000)[0] / 1000, timed(mine_probabilities, state, 99)[0])
        for state in positions
    ]
    layout, counting = 1e6 * np.median(seconds, axis=0)
    game = Minesweeper.from_position(positions[0], sample_layouts(positions[0], 99)[0])
    copying = 1e6 * min(timeit.repeat(game.copy, number=1000)) / 1000
    share = f"{layout / counting:.0%} of a `mine_probabilities` call; {max(a / b for a, b in seconds):.0%} at most"
    return [["A layout, of 1,000", f"{layout:.1f}", share], ["`game.copy()`", f"{copying:.1f}", ""]]


def _row(work: str, seconds: list[tuple[float, float]], check: str) -> list[str]:
    ours, theirs = 1000 * np.median(seconds, axis=0)
    total = np.sum(seconds, axis=0)
    return [work, f"{ours:.3f} ms", f"{theirs:.2f} ms", f"{theirs / ours:.1f}x", f"{total[1] / total[0]:.1f}x", check]


def agent_speeds() -> Iterator[list[str]]:
    """Rare endgames take much of the time, so a few hundred games would flatter the higher efforts."""
    for name, effort, games in (
        ("greedy", None, 20_000),
        ("solver", 1, 20_000),
        ("solver", 2, 20_000),
        ("solver", 3, 5000),
        ("solver", 4, 3000),
    ):
        agent = load_agent(name, effort=effort)
        evaluate(agent, EXPERT, 5)
        seconds, _ = timed(evaluate, agent, EXPERT, games, 0)
        yield [f"`{agent.name}`", f"{games:,}", f"{seconds:.1f}", f"{games / seconds:.0f}"]


def large_boards() -> Iterator[list[str]]:
    """Microseconds for each cell that is opened."""
    for agent in map(load_agent, ("greedy", "solver")):
        costs = []
        for side, games in ((40, 1), (100, 200), (316, 20)):  # The first only loads the code.
            config = Configuration(width=side, height=side, mines=round(0.15 * side**2), first_click="opening")
            seconds, result = timed(evaluate, agent, config, games, 0)
            costs.append(1e6 * seconds / result.cleared.sum() / (config.cells - config.mines))
        yield [f"`{agent.name}`", f"{costs[1]:.2f}", f"{costs[2]:.2f}", f"{costs[2] / costs[1]:.1f}x"]


if __name__ == "__main__":
    rows = [probabilities("Expert positions that need a guess", guessing_positions(300)), no_guess(100)]
    if len(sys.argv) > 1:
        rows.append(
            probabilities(
                "given positions", [load_position(path, 99)[0] for path in sorted(Path(sys.argv[1]).glob("*.txt"))]
            )
        )
    print_table(
        "Beside ms-toollib",
        [
            "Work",
            "Our median time",
            "Its median time",
            "Ratio of the medians",
            "Ratio of the total times",
            "How the results were checked",
        ],
        rows,
    )
    print_table(
        "Planning on Expert",
        ["Work", "Microseconds", "Beside the risks of the same position"],
        planning(guessing_positions(100)),
    )
    print_table("Expert games on one core", ["Agent", "Games", "Seconds", "Games a second"], agent_speeds())
    print_table(
        "Large boards",
        ["Agent", "Microseconds a cell on 100x100", "Microseconds a cell on 316x316", "Ratio"],
        large_boards(),
    )
