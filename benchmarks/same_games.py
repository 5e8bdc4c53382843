"""The README's table, and why Expert games are lost. `python -m benchmarks.same_games [AGENT ...]`.

On each level, all agents play the same games. The agent `run` is the one that `make run` trains.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.recipe import STEPS
from benchmarks.results import WORKERS, cell
from benchmarks.tables import print_table
from mines_agents import Evaluation, evaluate, train
from mines_agents.baselines.names import AGENT_NAMES
from mines_agents.evaluation.results import LOSS_CLASSES
from mines_env.config import LEVELS

GAMES = 20_000


def results_of(name: str) -> dict[str, Evaluation]:
    if name != "run":
        return {level: evaluate(name, level, GAMES, workers=WORKERS, diagnose=True) for level in LEVELS}
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder) / "run"
        train(run, "beginner", steps=STEPS)
        return {"beginner": evaluate(run, "beginner", GAMES, workers=WORKERS, diagnose=True)}


def win_row(name: str, results: dict[str, Evaluation]) -> list[str]:
    cells = [cell(results[level].adjusted, GAMES) if level in results else "" for level in LEVELS]
    return [f"`{name}`", *cells]


def loss_row(result: Evaluation) -> list[str]:
    counts = [f"{count:,}" for count in (result.wins, *result.losses.values())]
    return [f"`{result.agent}`", *counts, f"{result.guesses_per_game:.2f}", f"{result.cleared.mean():.1%}"]


def main(names: list[str]) -> None:
    results = {name: results_of(name) for name in names}
    rows = [win_row(name, own) for name, own in results.items()]
    print_table(f"{GAMES:,} games, with the luck taken out", ["Agent", *map(str.capitalize, LEVELS)], rows)
    rows = [loss_row(own["expert"]) for own in results.values() if "expert" in own]
    print_table(
        "Expert losses", ["Agent", "Won", *map(str.capitalize, LOSS_CLASSES), "Guesses a game", "Cleared"], rows
    )


if __name__ == "__main__":
    main(sys.argv[1:] or ["run", *AGENT_NAMES])
