"""The figures of evaluations, aggregates and cards as plain dicts, for JSON and for pandas."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from mines_agents.evaluation.intervals import Interval
from mines_agents.evaluation.results import Evaluation, check_result
from mines_agents.evaluation.scores import ScoreCard, TaskScore, require_same_games
from mines_agents.evaluation.statistics import Aggregate

Result = Evaluation | Aggregate | ScoreCard | TaskScore

_GIVEN_LAYOUTS = {"width": None, "height": None, "mines": None, "first_click": "any"}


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
    return [results] if isinstance(results, Result) else list(results)


def _require_comparable_cards(results: list[Result]) -> None:
    require_same_games([result for result in results if isinstance(result, ScoreCard)])


def _rows(result: Result) -> list[dict[str, Any]]:
    if isinstance(result, ScoreCard):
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
    """A result's figures, as `mines eval --json` prints them."""
    setup = result.setup
    figures = {name: getattr(result, name) for name in ("agent", "games", "wins", "win_rate", "interval")}
    figures |= asdict(result.config) if result.config else _GIVEN_LAYOUTS
    if setup.start:
        figures["start"] = setup.start
    figures["seed"] = result.seed
    figures["truncated"] = int(result.truncated.sum())
    figures["cleared"] = float(result.cleared.mean())
    if setup.by_replies:
        figures["invalid_replies"] = result.invalid_replies
        figures["invalid_reasons"] = result.invalid_reasons
    figures["package_version"] = setup.package_version
    figures["weights_hash"] = setup.weights_hash or None
    if setup.diagnosed:
        figures["losses"] = result.losses
        figures["guesses_per_game"] = result.guesses_per_game
        figures["excess_risk"] = result.excess_risk
        figures["adjusted_win_rate"], figures["adjusted_interval"] = result.adjusted or (None, None)
    return figures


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
