"""Comparing results, summing up several, and their metrics as plain dicts for JSON and pandas."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from mines_agents.evaluation.intervals import Interval, Run, arms_radius, paired_interval, runs_interval, scores_radius
from mines_agents.evaluation.results import Evaluation, check_result
from mines_agents.evaluation.scores import AnyCard, ScoreDifference, TaskScore, is_card, require_same_games
from mines_env.plumbing.checks import InputError

_GIVEN_LAYOUTS = {"width": None, "height": None, "mines": None, "first_click": "any"}


class Comparison(NamedTuple):
    """One win rate minus another.

    Attributes:
        difference: From -1 to 1. It is above 0 if the first is the higher.
        interval: Its 95% interval.
    """

    difference: float
    interval: Interval

    def __str__(self) -> str:
        low, high = self.interval
        return f"{100 * self.difference:+.2f} points ({100 * low:+.2f} to {100 * high:+.2f})"


class Aggregate(NamedTuple):
    """Several training runs, summed up.

    Attributes:
        win_rate: The mean of the runs' win rates.
        interval: Its 95% interval, over both runs and games.
        runs: How many there were.
    """

    win_rate: float
    interval: Interval
    runs: int


def compare(result: Any, other: Any, *, adjusted: bool = False) -> Any:
    """The win rate of `result` minus that of `other`, with a 95% interval, as a `Comparison`.

    Two evaluations are paired game by game. Either side may instead be an arm: a list of two or more results,
    one for each training run. The interval is then over both runs and games, as that of `aggregate` is.

    With `adjusted`, the luck of the guesses is taken out, as in `Evaluation.adjusted`. Every result must have that.

    Two cards of the benchmark give a dict: the paired difference of their scores, for each task that both have one for.
    """
    if is_card(result) or is_card(other):
        return _compare_cards(result, other, adjusted)
    if not (isinstance(result, Evaluation) and isinstance(other, Evaluation)):
        return _compare_arms(_arm("result", result), _arm("other", other), adjusted)
    _require_same([result, other], ("boards", "seeds", "numbers of games"))
    scores = _adjusted_scores([result, other]) if adjusted else []
    if scores:
        differences = scores[0] - scores[1]
        return _within(float(differences.mean()), scores_radius(differences))
    first = result.won
    second = other.won
    only_first = int((first & ~second).sum())
    only_second = int((second & ~first).sum())
    return Comparison((only_first - only_second) / result.games, paired_interval(only_first, only_second, result.games))


def _compare_cards(card: AnyCard, other: AnyCard, adjusted: bool) -> dict[str, ScoreDifference]:
    require_same_games([card, other])
    if adjusted:
        raise InputError("adjusted needs results of evaluate(): a card does not keep the risks of its games")
    return card.minus(other)


def _adjusted_scores(results: list[Evaluation]) -> list[np.ndarray]:
    """Each result's, or none at all if one has too few wins or losses."""
    lacking = [result.agent for result in results if not result.setup.has_risks]
    if lacking:
        raise InputError(
            f"the result of {lacking[0]!r} has no adjusted win rate. That needs diagnose=True, and neither no_guess "
            "boards, given layouts nor records of format version 1"
        )
    by_result = [result.adjusted_scores for result in results]
    scores = [own for own in by_result if own is not None]
    return scores if len(scores) == len(results) else []


def _within(difference: float, radius: float) -> Comparison:
    return Comparison(difference, (max(difference - radius, -1.0), min(difference + radius, 1.0)))


def _arm(name: str, results: Any) -> list[Evaluation]:
    if isinstance(results, Evaluation):
        return [results]
    if not isinstance(results, Iterable):
        raise TypeError(f"{name} must be a result of evaluate(), or a list of them, got {results!r}")
    arm = list(results)
    if len(arm) < 2:
        raise InputError(f"{name} must hold two or more runs, to show how runs differ, got {len(arm)}")
    return arm


def _compare_arms(first: list[Evaluation], second: list[Evaluation], adjusted: bool) -> Comparison:
    _require_same(first + second, ("boards",))
    scores = _adjusted_scores(first + second) if adjusted else []
    if not scores:
        scores = [result.won for result in first + second]
    runs = list(map(_run, first + second, scores))
    rates = np.array([own.mean() for own in scores])
    difference = float(rates[: len(first)].mean() - rates[len(first) :].mean())
    return _within(difference, arms_radius(runs[: len(first)], runs[len(first) :]))


def _run(result: Evaluation, scores: np.ndarray) -> Run:
    """Given layouts are the same games under any seed."""
    return Run(np.arange(result.games) if result.setup.layouts_hash else result.seeds, scores)


def aggregate(results: Iterable[Evaluation]) -> Aggregate:
    """The mean win rate of training runs, with a 95% interval over both runs and games.

    Each run counts as one observation. Games that several runs played add their luck, which more runs do not
    average away. Runs can agree by chance, so the interval is never narrower than their games alone allow.
    """
    results = list(results)
    if not results:
        raise InputError("results must hold at least one evaluation, got none")
    _require_same(results, ("boards",))
    interval = runs_interval([_run(result, result.won) for result in results])
    return Aggregate(
        win_rate=float(np.mean([result.win_rate for result in results])), interval=interval, runs=len(results)
    )


def _require_same(results: list[Evaluation], aspects: tuple[str, ...]) -> None:
    for result in results:
        check_result(result)
    for aspect in aspects:
        values = list(dict.fromkeys(_aspects(result)[aspect] for result in results))
        if len(values) > 1:
            raise InputError(f"these results come from different {aspect}: {values[0]!r} and {values[1]!r}")


def _aspects(result: Evaluation) -> dict[str, Any]:
    board = (result.config, result.setup.start) if result.setup.start else result.config
    return {"boards": result.setup.layouts_hash or board, "seeds": result.seed, "numbers of games": result.games}


Result = Evaluation | Aggregate | TaskScore | AnyCard


def results_table(results: Result | Iterable[Result] | Mapping[str, Result | Iterable[Result]]) -> list[dict[str, Any]]:
    """Flat rows, which `pandas.DataFrame` takes.

    An evaluation or an aggregate gives one row. A card of the benchmark gives one for each task that it has a score
    for. From a mapping, each row has its key as `"arm"` too. The row of a trained agent also has its `method`,
    `network`, `steps` and `training_seed`.
    """
    if isinstance(results, Mapping):
        arms = {arm: _listed(own) for arm, own in results.items()}
        _require_comparable_cards([result for own in arms.values() for result in own])
        return [{"arm": arm} | row for arm, own in arms.items() for row in results_table(own)]
    listed = _listed(results)
    _require_comparable_cards(listed)
    return [row for result in listed for row in _rows(result)]


def _listed(results: Any) -> list[Result]:
    return [results] if isinstance(results, Evaluation | Aggregate | TaskScore) or is_card(results) else list(results)


def _require_comparable_cards(results: list[Result]) -> None:
    require_same_games([result for result in results if is_card(result)])


def _rows(result: Any) -> list[dict[str, Any]]:
    if is_card(result):
        overall = {"overall": result.score} | _ends(result.interval, "overall_")
        return [_task_row(score) | overall for score in result.scores.values()]
    if isinstance(result, TaskScore):
        return [_task_row(result)]
    if isinstance(result, Aggregate):
        return [{"runs": result.runs, "win_rate": result.win_rate} | _ends(result.interval)]
    return [_flat_row(check_result(result))]


def _task_row(score: TaskScore) -> dict[str, Any]:
    return {
        "agent": score.learner,
        "task": score.task,
        "score": score.score,
        **_ends(score.interval),
        "win_rate": score.win_rate,
        **_ends(score.win_rate_interval, "win_rate_"),
        "cleared": score.cleared,
        "seconds": score.seconds,
        "seeds": score.seeds,
        "is_standard": score.is_standard,
    }


def _ends(interval: Interval | None, prefix: str = "") -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {f"{prefix}low": low, f"{prefix}high": high}


def summary(result: Evaluation) -> dict[str, Any]:
    """A result's metrics, as `mines eval --json` prints them."""
    setup = result.setup
    metrics = {name: getattr(result, name) for name in ("agent", "games", "wins", "win_rate", "interval")}
    metrics |= asdict(result.config) if result.config else _GIVEN_LAYOUTS
    if setup.start:
        metrics["start"] = setup.start
    metrics["seed"] = result.seed
    metrics["truncated"] = int(result.truncated.sum())
    metrics["cleared"] = float(result.cleared.mean())
    if setup.by_replies:
        metrics["invalid_replies"] = result.invalid_replies
        metrics["invalid_reasons"] = result.invalid_reasons
    metrics["package_version"] = setup.package_version
    metrics["weights_hash"] = setup.weights_hash or None
    if setup.diagnosed:
        metrics["losses"] = result.losses
        metrics["guesses_per_game"] = result.guesses_per_game
        metrics["excess_risk"] = result.excess_risk
        metrics["adjusted_win_rate"], metrics["adjusted_interval"] = result.adjusted or (None, None)
    return metrics


def _flat_row(result: Evaluation) -> dict[str, Any]:
    row = summary(result) | dict(result.training)
    row |= _ends(row.pop("interval"))
    for why, count in (row.pop("invalid_reasons", None) or {}).items():
        row[f"invalid_{why}"] = count
    if result.setup.diagnosed:
        row |= _ends(row.pop("adjusted_interval"), "adjusted_")
        for name, count in row.pop("losses").items():
            row[name.replace(" ", "_")] = count
    return row
