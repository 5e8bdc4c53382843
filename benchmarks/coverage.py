"""How often the intervals over training runs hold the truth, in simulated studies whose truth is known."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from benchmarks.tables import print_table
from mines_agents import Evaluation, GameRecord, aggregate, compare
from mines_agents.evaluation.results import Setup
from mines_env import Configuration

STUDIES = 4000
GAMES = 1000
# The runs, the spread of their skill, and the share of a game's luck that is the same for all who play it.
CASES = [(3, 0.0, 0.9), (3, 0.05, 0.9), (5, 0.02, 0.9), (10, 0.02, 0.9), (10, 0.1, 0.5), (5, 0.0, 0.0)]
SETUP = Setup(
    agent="simulated",
    config=Configuration.from_level("beginner"),
    seed=0,
    layouts_hash="",
    diagnosed=False,
    package_version="",
    weights_hash="",
)
LOST_AND_WON = [GameRecord(won=won, truncated=False, moves=np.zeros(0, int), cleared=1.0) for won in (False, True)]


def coverage(
    runs: int, spread: float, shared: float, studies: int = STUDIES, games: int = GAMES
) -> tuple[float, float]:
    """Of `aggregate`, and of `compare` between two arms. A run wins a game if its skill is above its bad luck."""
    random = np.random.default_rng(0)
    skills = (0.5, 0.2)
    first, second = ndtr(np.array(skills) / np.hypot(1, spread))
    covered = []
    for _ in range(studies):
        luck = shared**0.5 * random.normal(size=games) + (1 - shared) ** 0.5 * random.normal(size=(2, runs, games))
        won = random.normal(np.reshape(skills, (2, 1, 1)), spread, (2, runs, 1)) > luck
        arms = [[Evaluation(SETUP, [LOST_AND_WON[one] for one in run.tolist()]) for run in arm] for arm in won]
        intervals = aggregate(arms[0]).interval, compare(*arms).interval
        covered.append(
            [low <= truth <= high for (low, high), truth in zip(intervals, (first, first - second), strict=True)]
        )
    return tuple(np.mean(covered, axis=0))


def rows() -> Iterator[list[str]]:
    for runs, spread, shared in CASES:
        points = 100 * (ndtr(0.5 + spread) - ndtr(0.5 - spread)) / 2
        yield [
            str(runs),
            f"{points:.1f}",
            f"{shared:.0%}",
            *(f"{share:.1%}" for share in coverage(runs, spread, shared)),
        ]


if __name__ == "__main__":
    headings = [
        "Runs",
        "Spread of the runs, in points",
        "Luck that all runs share",
        "`aggregate` holds the truth",
        "`compare` holds the truth",
    ]
    print_table(f"{STUDIES:,} studies of {GAMES:,} games", headings, rows())
