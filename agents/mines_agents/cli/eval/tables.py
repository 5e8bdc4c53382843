"""The tables that `mines eval` prints."""

from rich import box
from rich.table import Column, Table

from mines_agents.evaluation.intervals import Interval
from mines_agents.evaluation.results import Evaluation
from mines_agents.evaluation.statistics import compare
from mines_agents.language.rewards import PuzzleScore
from mines_agents.plumbing.messages import counted, printable

TableRow = dict[str, str]  # By heading.


def title(result: Evaluation) -> str:
    if result.setup.layouts_hash or result.config is None:
        return f"{result.games:,} given layouts, with no protected first click"
    board = result.board_name if result.setup.start else f"{result.config}, first click {result.config.first_click}"
    return f"{board}: {counted(result.games, 'game')} from seed {result.seed}"


def win_table(results: list[Evaluation]) -> Table:
    rows = []
    for result in results:
        row = {"Agent": result.agent, "Wins": f"{result.wins:,}", "Win rate": f"{result.win_rate:.2%}"}
        row["95% interval"] = _range(result.interval)
        if result is not results[0]:
            row["Paired with the first"] = str(compare(result, results[0]))
        if result.setup.by_replies:
            row["Invalid replies"] = f"{result.invalid_replies:,}"
        rows.append(row)
    return _table(rows)


def adjusted_table(results: list[Evaluation]) -> Table | None:
    rows = []
    for result in results:
        adjusted = result.adjusted
        if adjusted:
            row = {"Agent": result.agent, "Adjusted for luck": f"{adjusted.win_rate:.2%}"}
            row["95% interval"] = _range(adjusted.interval)
            if result is not results[0] and results[0].setup.has_risks:
                row["Paired with the first"] = str(compare(result, results[0], adjusted=True))
            rows.append(row)
    return _table(rows) if rows else None


def loss_table(results: list[Evaluation]) -> Table:
    return _table(
        [
            {"Agent": result.agent}
            | {name.capitalize(): f"{count:,}" for name, count in result.losses.items()}
            | {"Guesses a game": f"{result.guesses_per_game:.2f}", "Cleared": f"{result.cleared.mean():.1%}"}
            | ({} if result.excess_risk is None else {"Excess risk": f"{result.excess_risk:.3f}"})
            for result in results
        ]
    )


def puzzle_table(scores: list[PuzzleScore]) -> Table:
    rows = []
    for score in scores:
        row = {"Grade": str(score.grade or "all"), "Puzzles": f"{score.puzzles:,}"}
        row["Accuracy"] = f"{score.accuracy:.1%}"
        row["95% interval"] = _range(score.interval)
        row["Chance"] = f"{score.chance:.1%}"
        row["Invalid replies"] = f"{score.invalid_replies:,}"
        rows.append(row | ({"Refused": f"{score.refused:,}"} if scores[-1].refused else {}))
    return _table(rows)


def _range(interval: Interval) -> str:
    return f"{interval[0]:.2%} to {interval[1]:.2%}"


def _table(rows: list[TableRow]) -> Table:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    first, *others = headings
    columns = [Column(heading, justify="right", overflow="fold") for heading in others]
    table = Table(Column(first, overflow="fold"), *columns, box=box.ROUNDED)
    for row in rows:
        table.add_row(*(printable(row.get(heading, "")) for heading in headings))
    return table
