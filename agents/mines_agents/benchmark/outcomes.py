"""What a card keeps of one trial."""

import base64
import math
from dataclasses import dataclass, field

import numpy as np

from mines_agents.benchmark.tasks import Task
from mines_agents.evaluation.scores import Curve
from mines_env.plumbing.checks import InputError, check_integer


@dataclass
class Outcome:
    """Of one trial. It has exactly one of `won`, `cannot_do` and `failure`.

    Attributes:
        won: For each scored board, a bit for each game, in base 64.
        curve: Steps and win rates. The last point is that of the player that was scored.
        truncated: The scored games that reached the step limit.
        cannot_do: The learner's reason.
        failure: The error.
        cleared: The mean share of the safe cells that were opened. None in version 1.
        seconds: The CPU seconds, without the scoring. None in version 1.
        never_updated: Whether a model of Stable-Baselines3 ended with no update of its weights.
        was_pretrained: Whether such a model had taken steps before the trial had any.
    """

    won: list[str] = field(default_factory=list)
    curve: Curve = field(default_factory=list)
    truncated: int = 0
    cannot_do: str = ""
    failure: str = ""
    cleared: float | None = None
    seconds: float | None = None
    never_updated: bool = False
    was_pretrained: bool = False


def packed(won: np.ndarray) -> str:
    return base64.b64encode(np.packbits(won).tobytes()).decode()


def wins_of(outcome: Outcome, task: Task) -> np.ndarray:
    """bool (boards, games). A trial that could not do the task won nothing."""
    if not outcome.won:
        return np.zeros((len(task.scored_on), task.games), bool)
    if len(outcome.won) != len(task.scored_on):
        raise InputError(f"it has the games of {len(outcome.won)} boards, and its task has {len(task.scored_on)}")
    return np.array([_unpacked(text, task.games) for text in outcome.won])


def _unpacked(text: str, games: int) -> np.ndarray:
    data = base64.b64decode(text, validate=True)
    bits = np.unpackbits(np.frombuffer(data, np.uint8))
    if len(data) != math.ceil(games / 8) or bits[games:].any():
        raise InputError(f"its bits are not those of {games:,} games")
    return bits[:games].astype(bool)


def check_outcome(outcome: Outcome, task: Task, version: int) -> None:
    """Refuse what no trial of this task can have given."""
    if [bool(outcome.won), bool(outcome.cannot_do), bool(outcome.failure)].count(True) != 1:
        raise InputError("it must have exactly one of won, cannot_do and failure")
    if not outcome.won:
        return
    losses = np.count_nonzero(~wins_of(outcome, task))
    check_integer("truncated", outcome.truncated, 0, int(losses))
    if not outcome.curve:
        raise InputError("it has no curve")
    for steps, win_rate in outcome.curve:
        _require_within("the steps of its curve", steps, task.steps)
        _require_within("the win rates of its curve", win_rate, 1)
    if version > 1:
        _require_within("cleared", outcome.cleared, 1)
        _require_within("seconds", outcome.seconds, math.inf)


def _require_within(name: str, value: float | None, highest: float) -> None:
    if value is None or not 0 <= value <= highest:
        raise InputError(f"{name} must be from 0 to {highest}, got {value}")
