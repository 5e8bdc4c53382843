"""The win rates of docs/results.md. `python -m benchmarks.results [AGENT ...]` plays all agents, or some."""

import os
import sys
from collections.abc import Iterator

import joblib

from benchmarks.tables import print_table
from mines_agents import Evaluation, compare, evaluate, load_agent
from mines_agents.baselines.names import AGENT_NAMES
from mines_agents.evaluation.evaluate import EVALUATION_SEED
from mines_agents.evaluation.luck import Adjusted
from mines_env import Configuration
from mines_env.config import LEVELS

RULES = ("safe", "opening", "any", "no_guess")
GAMES = {  # For each rule.
    "random": (20_000, 10_000, 10_000, 5000),
    "greedy": (200_000, 10_000, 10_000, 5000),
    "solver": (200_000, 200_000, 10_000, 5000),
    "ppo": (20_000, 5000, 5000, 5000),
    "dqn": (20_000, 5000, 5000, 5000),
    "imitation": (20_000, 5000, 5000, 5000),
}
# Where a published record or `greedy` is close, more games are played, and adjusted for luck too.
RECORD_GAMES = {
    ("solver", "expert", "safe"): 750_000,
    ("solver", "expert", "opening"): 400_000,
    ("ppo", "expert", "safe"): 50_000,
    ("dqn", "expert", "safe"): 50_000,
    ("imitation", "expert", "safe"): 100_000,
}
OWN_SEEDS = {("imitation", "expert", "safe"): 2 * 10**9}
WORKERS = int(os.environ.get("WORKERS", joblib.cpu_count()))


def cell(result: Evaluation | Adjusted, games: int) -> str:
    digits = 2 if games > 20_000 else 1
    rate, low, high = (f"{100 * value:.{digits}f}" for value in (result.win_rate, *result.interval))
    return f"{rate} ({low} to {high})"


def rows(name: str, records: list[list[str]], paired: list[list[str]]) -> Iterator[list[str]]:
    agent = load_agent(name)
    for rule, usual_games in zip(RULES, GAMES[name], strict=True):
        cells = []
        counts = f"{usual_games:,}"
        for level in LEVELS:
            config = Configuration.from_level(level, first_click=rule)
            is_record = (name, level, rule) in RECORD_GAMES
            games = RECORD_GAMES.get((name, level, rule), usual_games)
            seed = OWN_SEEDS.get((name, level, rule), EVALUATION_SEED)
            result = evaluate(agent, config, games, seed, workers=WORKERS, diagnose=is_record)
            cells.append(cell(result, games))
            if is_record:
                counts += f"; {level.capitalize()} {games:,}"
                records.append([f"`{name}`", rule, f"{games:,}", cells[-1], cell(result.adjusted, games)])
            if is_record and name in ("ppo", "dqn"):
                greedy = evaluate(load_agent("greedy"), config, games, workers=WORKERS, diagnose=True)
                differences = [str(compare(result, greedy, adjusted=way)) for way in (False, True)]
                paired.append([f"`{name}`", f"{games:,}", *differences])
        yield [f"`{name}`", rule, counts, *cells]


def main(names: list[str]) -> None:
    records: list[list[str]] = []
    paired: list[list[str]] = []
    headings = ["Agent", "First click", "Games", *map(str.capitalize, LEVELS)]
    print_table("Win rates", headings, (row for name in names for row in rows(name, records, paired)))
    print_table("Expert, with the luck taken out", [*headings[:3], "Plain", "Adjusted"], records)
    print_table("Expert, minus `greedy`", ["Agent", "Games", "Plain", "Adjusted"], paired)


if __name__ == "__main__":
    main(sys.argv[1:] or list(AGENT_NAMES))
