"""95% confidence intervals, as pure functions."""

import math
from statistics import NormalDist

import numpy as np

Interval = tuple[float, float]

_Z = NormalDist().inv_cdf(0.975)


def wilson_interval(wins: float, games: int) -> Interval:
    centre = (wins + _Z**2 / 2) / (games + _Z**2)
    radius = _Z * math.sqrt(wins * (games - wins) / games + _Z**2 / 4) / (games + _Z**2)
    return (0.0 if wins == 0 else centre - radius), (1.0 if wins == games else centre + radius)


def paired_interval(only_first: int, only_second: int, games: int) -> Interval:
    """Bonett and Price's interval for a difference of paired rates, from the games that only one side won."""
    first, second = (only_first + 1) / (games + 2), (only_second + 1) / (games + 2)
    radius = _Z * math.sqrt((first + second - (first - second) ** 2) / (games + 2))
    return max(first - second - radius, -1.0), min(first - second + radius, 1.0)


def mean_interval(rates: np.ndarray) -> Interval:
    """Student's interval for the mean of two or more rates."""
    radius = welch_radius(rates)
    return max(float(rates.mean() - radius), 0.0), min(float(rates.mean() + radius), 1.0)


def scores_radius(scores: np.ndarray) -> float:
    """Half of Student's interval for a mean. Like Wilson's, it allows for an outcome that no game has shown."""
    return math.hypot(welch_radius(scores), _Z**2 / 2 / len(scores))


def welch_radius(*samples: np.ndarray) -> float:
    """Half of Welch's interval for a difference of means, or of Student's for one. A sample of one counts as exact."""
    from scipy.special import stdtrit

    spreads = [(sample.var(ddof=1) / len(sample), len(sample) - 1) for sample in samples if len(sample) > 1]
    if (variance := sum(spread for spread, _ in spreads)) == 0:
        return 0.0
    freedom = variance**2 / sum(spread**2 / own for spread, own in spreads)
    return float(stdtrit(freedom, 0.975)) * math.sqrt(variance)
