"""The networks on Expert, with and without `quick`: their speed on one core, and what `quick` costs in wins.

`python -m benchmarks.networks [GAMES] [SEED]`. Choose the thresholds in `baselines/trained.py` far from seed 10**9.
"""

import sys
import time
from collections.abc import Iterator

from benchmarks.tables import machine, print_table
from mines_agents import Evaluation, compare, evaluate, load_agent
from mines_agents.baselines.names import SHIPPED_NETWORKS

GAMES_A_TURN = 250


def rows(games: int, first_seed: int) -> Iterator[list[str]]:
    for name in SHIPPED_NETWORKS:
        agents = [load_agent(name, quick=quick) for quick in (False, True)]
        seconds = [0.0, 0.0]
        turns = [[], []]
        evaluate(agents[1], "beginner", 1)
        for seed in range(first_seed, first_seed + games, GAMES_A_TURN):
            for side, agent in enumerate(agents):
                started = time.process_time()
                turns[side].append(evaluate(agent, "expert", GAMES_A_TURN, seed))
                seconds[side] += time.process_time() - started
        plain, quick = (Evaluation(own[0].setup, [game for one in own for game in one.records]) for own in turns)
        speeds = [f"{plain.games / spent:.1f}" for spent in seconds]
        yield [f"`{name}`", *speeds, f"{seconds[0] / seconds[1]:.1f}x", str(compare(quick, plain))]


if __name__ == "__main__":
    count, seed = map(int, sys.argv[1:] + ["3000", "1000000000"][len(sys.argv) - 1 :])
    print(machine())
    headings = ["Agent", "Games a second", "With `quick`", "Ratio", "What `quick` does to the win rate"]
    print_table(f"{count:,} Expert games", headings, rows(count, seed))
