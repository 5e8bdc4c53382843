"""Exact rewards for replies to puzzles, and a model's score on a set of them."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mines_agents.evaluation.intervals import Interval, wilson_interval
from mines_agents.language.agent import checked_replies
from mines_agents.language.puzzle_files import checked_puzzle
from mines_agents.language.puzzles import Puzzle
from mines_env.config import OPENED_MINE
from mines_env.shared.checks import InputError, check_grid
from mines_env.text.moves import read_move
from mines_env.text.prompts import complaint_about

RIGHT, WRONG, INVALID = 1.0, 0.0, -1.0


def move_reward(completions: Sequence[Any], *, state: Sequence[Any], answers: Sequence[Any], **_: Any) -> list[float]:
    """1 for an answer, 0 for another unopened cell, and -1 for no legal move. TRL takes it as a reward function.

    Args:
        completions: Each a string, or a list of chat messages, of which the assistant's last counts.
        state: The puzzles' column of that name, one for each completion.
        answers: The same. Other columns, and TRL's own keywords, are ignored.
    """
    if isinstance(completions, str):
        raise TypeError("completions must be a list, got one string")
    if not len(completions) == len(state) == len(answers):
        sizes = f"{len(completions)}, {len(state)} and {len(answers)}"
        raise InputError(f"completions, state and answers must have one entry for each reply, got {sizes}")
    rewards = []
    for completion, rows, cells in zip(completions, state, answers, strict=True):
        cell = read_move(text_of(completion))
        is_illegal = complaint_about(cell, check_grid("state", list(rows), OPENED_MINE))
        rewards.append(INVALID if is_illegal else RIGHT if any(tuple(one) == cell for one in cells) else WRONG)
    return rewards


def text_of(completion: Any) -> str:
    """A completion's words, followed by its tool calls as JSON."""
    if isinstance(completion, str):
        return completion
    if not (isinstance(completion, Sequence) and all(isinstance(message, Mapping) for message in completion)):
        raise TypeError(f"completions must each be a string or a list of messages, got {type(completion).__name__}")
    message: Any = next((one for one in reversed(completion) if one.get("role", "assistant") == "assistant"), {})
    content = message.get("content") or ""
    words = content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
    return "\n".join([words, *map(json.dumps, message.get("tool_calls") or [])])


class PuzzleScore(NamedTuple):
    """A model's score on the puzzles of one grade.

    Attributes:
        grade: None for all grades together.
        puzzles: Those that it replied to.
        correct: Replies that chose an answer.
        accuracy: Their share. This and the next two are None if it refused every puzzle.
        interval: Wilson's 95% interval.
        chance: The accuracy of opening any unopened cell.
        invalid_replies: Replies with no legal move. They count as wrong.
        refused: Puzzles that it refused. They are in no other figure.
    """

    grade: int | None
    puzzles: int
    correct: int
    accuracy: float | None
    interval: Interval | None
    chance: float | None
    invalid_replies: int
    refused: int


def score_puzzles(
    reply_to: Callable[[list[Any]], Sequence[str | None]], puzzles: Iterable[Puzzle]
) -> list[PuzzleScore]:
    """A model's score on each grade, and last on all.

    Args:
        reply_to: From a list of prompts to their replies, with None for a refusal. A prompt is a string, unless
            the puzzle has other messages than one from the user.
        puzzles: As from `make_puzzles` or `load_puzzles`.
    """
    rows = [checked_puzzle(puzzle) for puzzle in puzzles]
    if not rows:
        raise InputError("puzzles must hold at least one puzzle, got none")
    replies = checked_replies(reply_to([_plain_prompt(row["prompt"]) for row in rows]), len(rows))
    columns = {key: [row[key] for row in rows] for key in ("state", "answers")}
    rewards = np.array(move_reward([reply or "" for reply in replies], **columns))
    grades, chances = (np.array([row[key] for row in rows]) for key in ("grade", "chance"))
    is_refused = np.array([reply is None for reply in replies])
    scores = []
    for grade in (*np.unique(grades).tolist(), None):
        asked = (grades == grade) | (grade is None)
        own = rewards[asked & ~is_refused]
        correct, invalid = int((own == RIGHT).sum()), int((own == INVALID).sum())
        figures: Any = (None, None, None)
        if len(own):
            figures = correct / len(own), wilson_interval(correct, len(own)), float(chances[asked & ~is_refused].mean())
        scores.append(PuzzleScore._make((grade, len(own), correct, *figures, invalid, int(asked.sum()) - len(own))))
    return scores


def _plain_prompt(prompt: Any) -> Any:
    is_plain = isinstance(prompt, list) and [message["role"] for message in prompt] == ["user"]
    return prompt[0]["content"] if is_plain and isinstance(prompt[0]["content"], str) else prompt
