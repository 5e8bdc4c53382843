"""What training further does to a network's strength, by default. `python -m benchmarks.further [TABLE ...]`."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.recipe import SCORING_SEED
from benchmarks.tables import machine, print_table
from mines_agents import compare, evaluate, train
from mines_env import Configuration, InputError

METHODS = ("ppo", "dqn", "imitation")
STEPS = (2000, 20_000, 200_000)
GAMES = 5000
GAMES_OF_SHIPPED = 10_000
BOARDS = {"conv": Configuration(width=6, height=6, mines=4), "graph": Configuration.from_level("beginner")}
FIRST_STEPS = {"ppo": 240_000, "dqn": 100_000, "imitation": 100_000}


def rows_from(parent: Path | str, first: str, games: int, folder: Path) -> Iterator[list[str]]:
    before = evaluate(parent, games=games, seed=SCORING_SEED, diagnose=True)
    for second in METHODS:
        changes = []
        for steps in STEPS:
            try:
                train(folder / "child", start_from=parent, method=second, steps=steps, seed=1, overwrite=True)
            except InputError as refusal:
                if "may_weaken" not in str(refusal):
                    raise
                changes.append("Refused")
                continue
            after = evaluate(folder / "child", games=games, seed=SCORING_SEED, diagnose=True)
            changes.append(str(compare(after, before, adjusted=True)).replace(" points", ""))
        yield [f"`{first}`", f"{100 * before.adjusted.win_rate:.1f}", f"`{second}`", *changes]


def rows_of(network: str) -> Iterator[list[str]]:
    for first in METHODS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if network == "shipped":
                yield from rows_from(first, first, GAMES_OF_SHIPPED, folder)
            else:
                train(folder / "parent", BOARDS[network], method=first, network=network, steps=FIRST_STEPS[first])
                yield from rows_from(folder / "parent", first, GAMES, folder)


def table(network: str) -> None:
    headings = ["From", "Won (%)", "To", *(f"After {steps:,} steps" for steps in STEPS)]
    print_table(f"{network}: the change in points, with the luck taken out", headings, rows_of(network))


TABLES = {network: partial(table, network) for network in (*BOARDS, "shipped")}

if __name__ == "__main__":
    print(machine())
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
