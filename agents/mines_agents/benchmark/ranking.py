"""The scoreboard of several cards."""

from collections.abc import Iterable, Mapping

from mines_agents.benchmark.tasks import TASKS
from mines_agents.evaluation.scores import AnyCard, named_cards, score_text, task_names
from mines_agents.plumbing.progress import printable

_STAR_NOTE = "A star marks a score outside the standard. Print its card to see why."


def scoreboard(cards: AnyCard | Iterable[AnyCard] | Mapping[str, AnyCard]) -> str:
    """A Markdown table of the cards' scores, with the best first. A star marks a score outside the standard."""
    named = best_first(cards)
    tasks = sorted(task_names(card for _, card in named), key=_column)
    rows = [[name, _overall_cell(card), *_task_cells(card, tasks)] for name, card in named]
    table = markdown_table(["Learner", "Overall", *tasks], rows)
    has_stars = any(cell.endswith("*") for row in rows for cell in row[1:])
    return f"{table}\n\n{_STAR_NOTE}" if has_stars else table


def best_first(cards: AnyCard | Iterable[AnyCard] | Mapping[str, AnyCard]) -> list[tuple[str, AnyCard]]:
    return sorted(named_cards(cards), key=lambda pair: _place(pair[1]))


def _place(card: AnyCard) -> tuple[bool, bool, float, str]:
    """No card outside the standard stands above one within it."""
    total = sum(score.score for name, score in card.scores.items() if name in TASKS)
    return not card.is_standard, card.score is None, -total, card.name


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
