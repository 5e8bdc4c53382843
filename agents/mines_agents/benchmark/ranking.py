"""The scoreboard of several cards."""

import html
from collections.abc import Iterable, Sequence
from typing import Self

from mines_agents.benchmark.tasks import TASKS
from mines_agents.evaluation.scores import AnyCard, Cards, named_cards, score_text, task_names
from mines_agents.plumbing.messages import printable
from mines_env.plumbing.checks import check_choice

_STAR_NOTE = "A star marks a score outside the standard. Print its card to see why."


class Scoreboard(str):
    """A table as Markdown text. A notebook shows it as a real table."""

    __slots__ = ("_html",)

    _html: str

    @classmethod
    def of(cls, headings: list[str], rows: list[list[str]]) -> Self:
        has_stars = any(cell.endswith("*") for row in rows for cell in row[1:])
        note = _STAR_NOTE if has_stars else ""
        board = cls(f"{markdown_table(headings, rows)}\n\n{note}".strip())
        body = "".join(_html_row("td", row) for row in rows)
        table = f"<table><thead>{_html_row('th', headings)}</thead><tbody>{body}</tbody></table>"
        board._html = f'<div style="overflow-x: auto">{table}</div>{note}'
        return board

    def _repr_html_(self) -> str:
        return self._html


def _html_row(tag: str, cells: list[str]) -> str:
    style = "white-space: nowrap; text-align: left; padding: 0.3em 0.8em"
    return (
        "<tr>" + "".join(f'<{tag} style="{style}">{html.escape(printable(cell))}</{tag}>' for cell in cells) + "</tr>"
    )


def scoreboard(cards: Cards, tasks: Iterable[str] | None = None) -> str:
    """A Markdown table of the cards' scores, which a notebook shows as a table. The best on its tasks comes first.

    Args:
        cards: One card, several, or a mapping that names them.
        tasks: The names of the tasks to show. By default they are those that every card was run on, or all if there
            are none such.
    """
    named = named_cards(cards)
    shown = sorted(task_names(card for _, card in named), key=_column)
    if tasks is None:
        shown = [task for task in shown if all(task in card.task_names for _, card in named)] or shown
    else:
        listed = [tasks] if isinstance(tasks, str) else dict.fromkeys(tasks)
        shown = [check_choice("each of tasks", task, shown) for task in listed]
    named.sort(key=lambda pair: place_of(pair[1], shown))
    headings = ["Learner", *shown]
    rows = [[name, *_task_cells(card, shown)] for name, card in named]
    if any(card.score is not None and set(card.task_names) <= set(shown) for _, card in named):
        headings.insert(1, "Overall")
        for row, (_, card) in zip(rows, named, strict=True):
            row.insert(1, _overall_cell(card))
    return Scoreboard.of(headings, rows)


def place_of(card: AnyCard, tasks: Sequence[str]) -> tuple[bool, float, str]:
    """No card outside the standard stands above one within it."""
    total = sum(score.score for name, score in card.scores.items() if name in tasks)
    return not card.is_standard, -total, card.name


def _column(task: str) -> int:
    return [*TASKS, task].index(task)


def _overall_cell(card: AnyCard) -> str:
    if card.score is None:
        return ""
    return _starred(score_text(card.score, card.interval), card.is_standard)


def _task_cells(card: AnyCard, tasks: list[str]) -> list[str]:
    cells = card.gaps
    for name, score in card.scores.items():
        cells[name] = _starred(score_text(score.score, score.interval), score.is_standard)
    return [cells.get(name, "not run") for name in tasks]


def _starred(text: str, is_standard: bool) -> str:
    return text if is_standard else f"{text}*"


def markdown_table(headings: list[str], rows: list[list[str]]) -> str:
    rows = [[_in_a_cell(text) for text in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    lines = [headings, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _in_a_cell(text: str) -> str:
    return printable(" ".join(text.splitlines())).replace("|", r"\|")
