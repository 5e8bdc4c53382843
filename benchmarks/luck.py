"""How many fewer games `adjusted` needs for the same interval, and how often that interval holds the truth."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.results import WORKERS
from benchmarks.tables import print_table
from mines_agents import evaluate, load_agent
from mines_env import Configuration

GAMES = 10_000
CASES = [("solver", "expert"), ("greedy", "expert"), ("greedy", "beginner"), ("ppo", "beginner")]
TINY = Configuration(width=3, height=3, mines=3)
OPTIMUM = 33 / 56  # `solver` plays it perfectly.
RUNS = 1000
GAMES_A_RUN = 200


def savings() -> Iterator[list[str]]:
    cases = [(name, Configuration.from_level(level)) for name, level in CASES]
    for name, board in [*cases, ("random", Configuration(width=5, height=5, mines=3))]:
        result = evaluate(load_agent(name), board, GAMES, workers=WORKERS, diagnose=True)
        assert result.adjusted
        plain, adjusted = (high - low for low, high in (result.interval, result.adjusted.interval))
        rates = (
            f"{100 * one.win_rate:.2f} ± {50 * width:.2f}"
            for one, width in ((result, plain), (result.adjusted, adjusted))
        )
        yield [f"`{name}`", str(board), *rates, f"{(plain / adjusted) ** 2:.1f}x"]


def coverage() -> list[str]:
    games = evaluate(load_agent("solver"), TINY, RUNS * GAMES_A_RUN, workers=WORKERS, diagnose=True)
    runs = [replace(games, records=games.records[run::RUNS]).adjusted for run in range(RUNS)]
    covered = sum(run.interval[0] <= OPTIMUM <= run.interval[1] for run in runs if run)
    return [f"{OPTIMUM:.2%}", f"{sum(run.win_rate for run in runs if run) / RUNS:.2%}", f"{covered / RUNS:.1%}"]


if __name__ == "__main__":
    print_table(
        f"{GAMES:,} games",
        ["Agent", "Board", "Won (%)", "Adjusted (%)", "Times as many games that the plain win rate needs"],
        savings(),
    )
    print_table(f"{RUNS:,} runs of {GAMES_A_RUN} games on {TINY}", ["Truth", "Mean", "Covered"], [coverage()])
