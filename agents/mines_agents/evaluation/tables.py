"""An evaluation's figures as plain dicts, for JSON and for pandas."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from mines_agents.evaluation.results import Evaluation, check_result

_GIVEN_LAYOUTS = {"width": None, "height": None, "mines": None, "first_click": "any"}


def results_table(results: Iterable[Evaluation] | Mapping[str, Iterable[Evaluation]]) -> list[dict[str, Any]]:
    """A flat row for each result, which `pandas.DataFrame` takes. From a mapping of arms, rows have an `"arm"` too."""
    if isinstance(results, Mapping):
        return [{"arm": arm} | row for arm, own in results.items() for row in results_table(own)]
    listed = [results] if isinstance(results, Evaluation) else results
    return [_flat_row(check_result(result)) for result in listed]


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
    row = summary(result)
    row["low"], row["high"] = row.pop("interval")
    for why, count in (row.pop("invalid_reasons", None) or {}).items():
        row[f"invalid_{why}"] = count
    if result.setup.diagnosed:
        row["adjusted_low"], row["adjusted_high"] = row.pop("adjusted_interval") or (None, None)
        for name, count in row.pop("losses").items():
            row[name.replace(" ", "_")] = count
    return row
