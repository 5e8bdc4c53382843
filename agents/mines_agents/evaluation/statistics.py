"""Comparing two evaluations, and summing up several."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from mines_agents.evaluation.intervals import Interval, mean_interval, paired_interval, wilson_interval
from mines_agents.evaluation.results import Evaluation
from mines_env._support.checks import InputError


class Comparison(NamedTuple):
    """A `difference` of two win rates, from -1 to 1, and its 95% `interval`."""

    difference: float
    interval: Interval

    def __str__(self) -> str:
        low, high = self.interval
        return f"{100 * self.difference:+.2f} points ({100 * low:+.2f} to {100 * high:+.2f})"


class Aggregate(NamedTuple):
    """The mean `win_rate` of a number of `runs`, and its 95% `interval`."""

    win_rate: float
    interval: Interval
    runs: int


def compare(result: Evaluation, other: Evaluation) -> Comparison:
    """The win rate of `result` minus that of `other`, paired game by game, with a 95% interval."""
    _require_same([result, other], ("boards", "seeds", "numbers of games"))
    first, second = result.won, other.won
    only_first, only_second = int((first & ~second).sum()), int((second & ~first).sum())
    return Comparison((only_first - only_second) / result.games, paired_interval(only_first, only_second, result.games))


def aggregate(results: Iterable[Evaluation]) -> Aggregate:
    """The mean win rate of training runs, with a 95% interval that treats each run as one observation.

    Runs can agree by chance, so the interval is never narrower than their games alone allow.
    """
    results = list(results)
    if not results:
        raise InputError("results must hold at least one evaluation, got none")
    _require_same(results, ("boards",))
    rates = np.array([result.win_rate for result in results])
    mean, games = float(rates.mean()), sum(result.games for result in results)
    low, high = wilson_interval(mean * games, games)
    if len(results) > 1:
        across_runs = mean_interval(rates)
        low, high = min(low, across_runs[0]), max(high, across_runs[1])
    return Aggregate(mean, (low, high), len(results))


def _require_same(results: list[Evaluation], aspects: tuple[str, ...]) -> None:
    for result in results:
        if not isinstance(result, Evaluation):
            raise TypeError(f"expected a result of evaluate(), got {result!r}")
    for aspect in aspects:
        values = list(dict.fromkeys(_aspects(result)[aspect] for result in results))
        if len(values) > 1:
            raise InputError(f"these results come from different {aspect}: {values[0]!r} and {values[1]!r}")


def _aspects(result: Evaluation) -> dict[str, Any]:
    return {
        "boards": result.setup.layouts_hash or result.config,
        "seeds": result.seed,
        "numbers of games": result.games,
    }
