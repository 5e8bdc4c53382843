"""Compare settings of the solver with its default: paired, adjusted for luck, on seeds that are never reported.

`python -m benchmarks.tuning margin=0.1 breadth=24,endgame_layouts=5000 --games 100000` tries two. Each is a list of
changes to `Effort`, and `effort=3` starts from that effort.
"""

import argparse
import json
from collections.abc import Iterator

from benchmarks.results import WORKERS
from benchmarks.solver import timed
from benchmarks.tables import print_table
from mines_agents import compare, evaluate
from mines_agents.evaluation.evaluate import EVALUATION_SEED
from mines_agents.search.agents import DEFAULT_EFFORT, SolverAgent
from mines_env import Configuration

TUNING_SEED = 2 * EVALUATION_SEED


def solver_with(changes: str) -> SolverAgent:
    pairs = [change.split("=") for change in changes.split(",") if change]
    fields = {name: json.loads(value) for name, value in pairs}
    agent = SolverAgent(fields.pop("effort", DEFAULT_EFFORT))
    agent._effort = agent._effort._replace(**fields)
    return agent


def rows(settings: list[str], board: Configuration, games: int) -> Iterator[list[str]]:
    agents = {changes: solver_with(changes) for changes in ("", *settings)}
    results = []
    for changes, agent in agents.items():
        evaluate(agent, board, 1, TUNING_SEED)  # Compiles, outside the timing.
        seconds, result = timed(lambda agent=agent: evaluate(agent, board, games, TUNING_SEED, WORKERS, diagnose=True))
        results.append(result)
        difference = str(compare(result, results[0], adjusted=True)) if changes else ""
        speed = f"{games / seconds / WORKERS:.0f}"
        yield [changes or "default", f"{result.win_rate:.2%}", f"{result.adjusted.win_rate:.2%}", difference, speed]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="+")
    parser.add_argument("--games", type=int, default=100_000)
    parser.add_argument("--level", default="expert")
    parser.add_argument("--first-click", default="safe")
    given = parser.parse_args()
    config = Configuration.from_level(given.level, first_click=given.first_click)
    headings = ["Setting", "Won", "Adjusted", "Beside the default", "Games a second a core"]
    print_table(f"{given.games:,} games on {config}", headings, rows(given.settings, config, given.games))
