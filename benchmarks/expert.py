"""What minutes of `mines train --level expert` give. `python -m benchmarks.expert [ROW ...]` prints all rows, or some.

The runs and their games are kept in `build/expert`, so it goes on after a stop. Delete that folder to measure again.
"""

import statistics
import sys
from typing import NamedTuple

from benchmarks.commits import ROOT
from benchmarks.recipe import SCORING_SEED
from benchmarks.tables import machine, print_table
from mines_agents import Evaluation, compare, evaluate, train

FOLDER = ROOT / "build" / "expert"
GAMES = 10_000


class Row(NamedTuple):
    method: str
    network: str
    minutes: int
    seeds: int


ROWS = {
    "ppo": Row(method="ppo", network="graph", minutes=5, seeds=3),
    "dqn": Row(method="dqn", network="graph", minutes=5, seeds=3),
    "conv": Row(method="dqn", network="conv", minutes=5, seeds=3),
    "conv-long": Row(method="dqn", network="conv", minutes=30, seeds=1),
}


def scored(agent: object, name: str) -> Evaluation:
    records = FOLDER / f"{name}.csv"
    return evaluate(agent, "expert", GAMES, SCORING_SEED, name=name, diagnose=True, records=records, resume=True)


def cells_of(name: str) -> list[str]:
    row = ROWS[name]
    greedy = scored("greedy", "greedy")
    steps = []
    results = []
    for seed in range(row.seeds):
        run = FOLDER / f"{name}-{seed}"
        recipe = train(
            run, "expert", minutes=row.minutes, method=row.method, network=row.network, seed=seed, resume=True
        )
        steps.append(recipe.steps_done)
        results.append(scored(run, run.name))
    rates = [100 * result.adjusted.win_rate for result in results]
    differences = [compare(result, greedy, adjusted=True) for result in results]
    radius = max((high - low) / 2 for _, (low, high) in differences)
    return [
        f'{row.method.upper()}, `"{row.network}"`',
        str(row.minutes),
        f"{statistics.mean(steps) / 1e6:.1f}",
        f"{statistics.mean(rates):.1f}",
        ", ".join(f"{rate:.1f}" for rate in rates),
        ", ".join(f"{100 * one.difference:+.1f}" for one in differences) + f" (each within {100 * radius:.1f})",
    ]


if __name__ == "__main__":
    print(machine())
    FOLDER.mkdir(parents=True, exist_ok=True)
    headings = ["Learner", "Minutes", "Million steps", "Won (%)", "Won by each seed (%)", "Points from `greedy`"]
    title = f"{GAMES:,} games of Expert, with the luck taken out"
    print_table(title, headings, map(cells_of, sys.argv[1:] or ROWS))
