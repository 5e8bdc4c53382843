"""A card as a table, and the scoreboard of several."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from mines_agents.benchmark.tasks import TASKS
from mines_agents.evaluation.scores import TaskScore, named_cards, score_text, task_names

if TYPE_CHECKING:
    from mines_agents.benchmark.cards import Card

_CARD_HEADINGS = ["Task", "Score (95% interval)", "Won", "Cleared", "CPU seconds", "Seeds", "Notes"]
_STAR_NOTE = "A star marks a figure outside the standard. Print its card to see why."


def card_text(card: "Card") -> str:
    scores = card.scores
    rows = []
    for name, notes in card.notes.items():
        figures = _figures(scores[name]) if name in scores else [""] * 5
        rows.append([name, *figures, "; ".join(notes)])
    title = f"{card.name}, benchmark version {card.benchmark_version}"
    if card.tuning:
        title += ", on the games for tuning"
    if card.was_resumed:
        title += ", resumed"
    return f"{title}: {_overall_text(card)}\n{markdown_table(_CARD_HEADINGS, rows)}"


def _overall_text(card: "Card") -> str:
    if card.score is None:
        return "no overall score, which needs every trial of every task"
    text = f"score {score_text(card.score, card.interval)}"
    return text if card.is_standard else f"{text}, outside the standard"


def _figures(score: TaskScore) -> list[str]:
    cleared = "" if score.cleared is None else f"{score.cleared:.1%}"
    seconds = "" if score.seconds is None else f"{score.seconds:,.0f}"
    return [score_text(score.score, score.interval), f"{score.win_rate:.1%}", cleared, seconds, str(score.seeds)]


def scoreboard(cards: "Card | Iterable[Card] | Mapping[str, Card]") -> str:
    """A Markdown table of the cards' scores, with the best first. A star marks a figure outside the standard."""
    named = best_first(cards)
    tasks = sorted(task_names(card for _, card in named), key=_column)
    rows = [[name, _overall_cell(card), *_task_cells(card, tasks)] for name, card in named]
    table = markdown_table(["Learner", "Overall", *tasks], rows)
    has_stars = any(cell.endswith("*") for row in rows for cell in row[1:])
    return f"{table}\n\n{_STAR_NOTE}" if has_stars else table


def best_first(cards: "Card | Iterable[Card] | Mapping[str, Card]") -> list[tuple[str, "Card"]]:
    return sorted(named_cards(cards), key=lambda pair: _place(pair[1]))


def _place(card: "Card") -> tuple[bool, bool, float, str]:
    """No card outside the standard stands above one within it."""
    total = sum(score.score for name, score in card.scores.items() if name in TASKS)
    return not card.is_standard, card.score is None, -total, card.name


def _column(task: str) -> int:
    return [*TASKS, task].index(task)


def _overall_cell(card: "Card") -> str:
    if card.score is None:
        return ""
    return _starred(score_text(card.score, card.interval), card.is_standard)


def _task_cells(card: "Card", tasks: list[str]) -> list[str]:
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
    return " ".join(text.splitlines()).replace("|", r"\|")
