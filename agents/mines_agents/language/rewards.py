"""Exact rewards for replies to puzzles, and a model's score on a set of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mines_agents.evaluation.intervals import Interval, wilson_interval
from mines_agents.evaluation.results import INVALID_REASONS
from mines_agents.language.prompts import PromptFunction, check_prompt, prompt_of
from mines_agents.language.puzzles import Puzzle, checked_puzzle, rows_of
from mines_agents.language.replies import as_plain, checked_replies, text_of, understand
from mines_env.config import OPENED_MINE
from mines_env.plumbing.checks import InputError, check_grid
from mines_env.text.cells import Cell
from mines_env.text.moves import Reader, check_reader, read_final_move, read_with
from mines_env.text.prompts import fault_of

RIGHT = 1.0
WRONG = 0.0
INVALID = -1.0
_CORRECT = "correct"
_REFUSED = "refused"


def move_reward(
    completions: Sequence[Any], *, state: Sequence[Any], answers: Sequence[Any], reader: Reader | None = None, **_: Any
) -> list[float]:
    """1 for an answer, 0 for another unopened cell, and -1 for no legal move. TRL takes it as a reward function.

    A reply counts only if it ends with a declared answer. Only punctuation, closing marks and end tokens may follow
    that. So a draft in a thought that was cut off earns -1, as any other invalid reply does.

    Args:
        completions: Each a string, or a list of chat messages, of which the assistant's last counts.
        state: The puzzles' column of that name, one for each completion.
        answers: The same. Other columns, and TRL's own keywords, are ignored.
        reader: As in `LanguageAgent`.
    """
    read = read_final_move if check_reader(reader) is None else partial(read_with, reader)
    return _rewards(read, completions, state, answers)


def _rewards(read: Callable[[str], Cell | None], completions: Any, states: Any, answers: Any) -> list[float]:
    if isinstance(completions, str):
        raise TypeError("completions must be a list, got one string")
    if not len(completions) == len(states) == len(answers):
        sizes = f"{len(completions)}, {len(states)} and {len(answers)}"
        raise InputError(f"completions, state and answers must have one entry for each reply, got {sizes}")
    rewards = []
    for completion, rows, cells in zip(completions, states, answers, strict=True):
        cell = read(text_of(completion))
        is_illegal = fault_of(cell, check_grid("state", as_plain(rows), OPENED_MINE))
        if cell is None or is_illegal:
            rewards.append(INVALID)
        elif list(cell) in as_plain(cells):
            rewards.append(RIGHT)
        else:
            rewards.append(WRONG)
    return rewards


class PuzzleScore(NamedTuple):
    """A model's score on the puzzles of one grade.

    Attributes:
        grade: None for all grades together.
        puzzles: How many there were.
        correct: Replies that chose an answer.
        accuracy: Their share of the puzzles.
        interval: Wilson's 95% interval.
        chance: The accuracy of opening any unopened cell.
        invalid_replies: Replies with no legal move. They count as wrong.
        refused: Puzzles that it refused. They count as wrong too, since a model may refuse just the hard ones.
        invalid_reasons: The invalid replies for each reason, as in `Evaluation.invalid_reasons`.
    """

    grade: int | None
    puzzles: int
    correct: int
    accuracy: float
    interval: Interval
    chance: float
    invalid_replies: int
    refused: int
    invalid_reasons: dict[str, int]


def score_puzzles(
    reply_to: Callable[[list[Any]], Sequence[str | None]],
    puzzles: Iterable[Puzzle],
    *,
    prompt: PromptFunction | None = None,
    reader: Reader | None = None,
) -> list[PuzzleScore]:
    """A model's score on each grade, and last on all.

    Args:
        reply_to: From a list of prompts to their replies, with None for a refusal. A prompt is a string, unless
            the puzzle has other messages than one from the user.
        puzzles: As from `make_puzzles` or `load_puzzles`, or a table of them from pandas or `datasets`.
        prompt: As in `LanguageAgent`. It takes the place of each puzzle's own.
        reader: As in `LanguageAgent`.
    """
    reader = check_reader(reader)
    rows = [checked_puzzle(puzzle) for puzzle in rows_of(puzzles)]
    if not rows:
        raise InputError("puzzles must hold at least one puzzle, got none")
    states = [np.array(row["state"], np.uint8) for row in rows]
    if check_prompt(prompt) is None:
        prompts = [_plain_prompt(row["prompt"]) for row in rows]
    elif all("mines" in row for row in rows):
        prompts = [prompt_of(prompt, state, row["mines"]) for state, row in zip(states, rows, strict=True)]
    else:
        raise InputError("with prompt, each puzzle needs 'mines'")
    verdicts = []
    for reply, state, row in zip(checked_replies(reply_to(prompts), len(rows)), states, rows, strict=True):
        cell, why = (None, _REFUSED) if reply is None else understand(reply, state, reader)
        is_answer = cell is not None and list(cell) in row["answers"]
        verdicts.append(why or (_CORRECT if is_answer else "wrong"))
    grades = sorted({row["grade"] for row in rows})
    graded = list(zip(rows, verdicts, strict=True))
    scores = []
    for grade in grades:
        of_this_grade = [(row, verdict) for row, verdict in graded if row["grade"] == grade]
        scores.append(_score(grade, of_this_grade))
    return [*scores, _score(None, graded)]


def _score(grade: int | None, graded: list[tuple[Puzzle, str]]) -> PuzzleScore:
    counts = Counter(verdict for _, verdict in graded)
    correct = counts[_CORRECT]
    reasons = {why: counts[why] for why in INVALID_REASONS}
    return PuzzleScore(
        grade=grade,
        puzzles=len(graded),
        correct=correct,
        accuracy=correct / len(graded),
        interval=wilson_interval(correct, len(graded)),
        chance=sum(row["chance"] for row, _ in graded) / len(graded),
        invalid_replies=sum(reasons.values()),
        refused=counts[_REFUSED],
        invalid_reasons=reasons,
    )


def _plain_prompt(prompt: Any) -> Any:
    is_plain = isinstance(prompt, list) and [message["role"] for message in prompt] == ["user"]
    return prompt[0]["content"] if is_plain and isinstance(prompt[0]["content"], str) else prompt
