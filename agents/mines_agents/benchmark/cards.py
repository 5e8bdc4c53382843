"""A score card: its metrics, and its folder."""

import io
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from mines_agents.benchmark.outcomes import Outcome, TaskGames, check_outcome, difference, overall_interval, wins_of
from mines_agents.benchmark.ranking import markdown_table
from mines_agents.benchmark.tasks import SEEDS, TASKS, VERSION, Task
from mines_agents.evaluation.intervals import Interval
from mines_agents.evaluation.scores import Curve, ScoreDifference, TaskScore, score_text
from mines_agents.plumbing.json_checks import checked
from mines_agents.plumbing.messages import printable
from mines_env.files.text import decode_text
from mines_env.plumbing.checks import InputError, check_choice, check_integer
from mines_env.plumbing.files import FileType, check_output, opened_by, write_atomically

CARD_FILE = "card.json"
SHIPPED = Path(__file__).with_name("shipped")
_HEADINGS = ["Task", "Score (95% interval)", "Won", "Cleared", "CPU seconds", "Seeds", "Notes"]


@dataclass(repr=False)
class Card:
    """What `run` returns. `card.json` holds the same fields.

    Attributes:
        name: The learner's.
        tasks: Those that it was run on.
        trials: For each task's name, the `Outcome` of each seed.
        versions: Of the packages that made it.
        learner_hash: Of the learner's text.
        benchmark_version: Scores compare only within one.
        format_version: Of the file.
        seeds: The trials of each task that were asked for. Version 1 did not keep this, and has 0.
        tuning: Whether it was scored on the games for tuning.
        config: The learner's settings, if `run` was given any.
        was_resumed: Whether its trials are from more than one call of `run`.
    """

    name: str
    tasks: list[Task]
    trials: dict[str, dict[int, Outcome]]
    versions: dict[str, str]
    learner_hash: str = ""
    benchmark_version: int = VERSION
    format_version: Literal[1, 2, 3] = 3
    seeds: int = 0
    tuning: bool = False
    config: dict[str, Any] | None = None
    was_resumed: bool = False

    _standard_names = tuple(TASKS)

    @property
    def task_names(self) -> list[str]:
        """The names of `tasks`."""
        return [task.name for task in self.tasks]

    @property
    def scores(self) -> dict[str, TaskScore]:
        """For each task that has a finished trial."""
        return {task.name: self._score(task) for task in self.tasks if self._finished(task)}

    @property
    def score(self) -> float | None:
        """The mean of the seven tasks' scores, or None if any trial has failed or is missing.

        A task that the learner cannot do counts as 0.
        """
        played = self._all_played()
        return float(np.mean([own.score for own in played])) if played else None

    @property
    def interval(self) -> Interval | None:
        """The 95% interval of `score`, over both seeds and games. It is None for one seed, and in version 1."""
        played = self._all_played()
        return overall_interval(played) if played else None

    @property
    def curves(self) -> dict[str, list[Curve]]:
        """For each task, each seed's (steps, win rate), as `plots.plot_learning_curves` takes them."""
        finished = {task.name: self._finished(task) for task in self.tasks}
        return {name: [trial.curve for trial in trials] for name, trials in finished.items() if trials}

    @property
    def curve_games(self) -> dict[str, int]:
        """For each task, the games that a point of a curve is from."""
        return {task.name: task.curve_games * len(task.scored_on) for task in self.tasks}

    @property
    def failures(self) -> dict[tuple[str, int], str]:
        """The error of each trial that failed, by its task and seed."""
        trials = ((name, seed, one) for name, own in self.trials.items() for seed, one in own.items())
        return {(name, seed): one.failure for name, seed, one in trials if one.failure}

    @property
    def gaps(self) -> dict[str, str]:
        """For each task that has no score, why: `"cannot"`, `"failed"` or `"not run"`."""
        return {task.name: self._gap(task) for task in self.tasks if not self._finished(task)}

    @property
    def notes(self) -> dict[str, list[str]]:
        """For each task, what a reader of its metrics must know."""
        return {task.name: self._notes(task) for task in self.tasks}

    @property
    def is_empty(self) -> bool:
        """Whether no task has a score."""
        return not any(self._finished(task) for task in self.tasks)

    @property
    def is_standard(self) -> bool:
        """Whether it has a score, and every task that it was run on is within the standard."""
        return not self.is_empty and not any(self._departures(task) for task in self.tasks)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `card.json` into a folder that exists, atomically. It never replaces another learner's card."""
        ours = FileType(f"the card of {self.name!r}", opened_by(self._require_same_learner))
        check_output(Path(folder) / CARD_FILE, ours)
        write_atomically(Path(folder) / CARD_FILE, json.dumps(asdict(self), separators=(",", ":")).encode() + b"\n")

    def __repr__(self) -> str:
        scores = self.scores
        rows = [[name, *_metrics(scores.get(name)), "; ".join(notes)] for name, notes in self.notes.items()]
        title = f"{printable(self.name)}, benchmark version {self.benchmark_version}"
        if self.tuning:
            title += ", on the games for tuning"
        if self.was_resumed:
            title += ", resumed"
        return f"{title}: {self._overall_text()}\n{markdown_table(_HEADINGS, rows)}"

    def _overall_text(self) -> str:
        score = self.score
        if score is None:
            return "no overall score, which needs every trial of every task"
        text = f"score {score_text(score, self.interval)}"
        return text if self.is_standard else f"{text}, outside the standard"

    def _repr_png_(self) -> bytes | None:
        """How a notebook shows the card: each task's curves, under its score."""
        from matplotlib.figure import Figure

        from mines_agents.plots import plot_card_curves

        if self.is_empty:
            return None
        file = io.BytesIO()
        plot_card_curves(self, Figure(layout="constrained")).savefig(file, format="png")
        return file.getvalue()

    def minus(self, other: Self) -> dict[str, ScoreDifference]:
        """What `compare` returns, once it has checked that the two have the same games."""
        differences = {}
        for task in self.tasks:
            if self._finished(task) and other._finished(task):
                differences[task.name] = difference(self._played(task), other._played(task))
        if not differences:
            raise InputError(f"there is no task for which both {self.name!r} and {other.name!r} have a score")
        return differences

    def _require_same_learner(self, path: Path) -> None:
        held = load_card(path.parent)
        if (held.name, held.benchmark_version, held.tuning) != (self.name, self.benchmark_version, self.tuning):
            raise InputError(f"{path} is another card")

    def _outcomes(self, task: Task) -> list[Outcome]:
        return [one for _, one in sorted(self.trials.get(task.name, {}).items())]

    def _finished(self, task: Task) -> list[Outcome]:
        return [one for one in self._outcomes(task) if one.won]

    def _counted(self, task: Task) -> list[Outcome]:
        """A trial that was given up counts too, or a learner could drop its bad seeds."""
        return [one for one in self._outcomes(task) if not one.failure]

    def _is_whole(self, task: Task) -> bool:
        return len(self._counted(task)) >= max(self.seeds, len(self._outcomes(task)), 1)

    def _played(self, task: Task) -> TaskGames:
        return TaskGames(task, np.array([wins_of(one, task) for one in self._counted(task)]))

    def _all_played(self) -> list[TaskGames]:
        """The games of each of the benchmark's tasks, or nothing if any trial of the card has no outcome."""
        tasks = [task for task in self.tasks if task.name in self._standard_names]
        if self.failures or len(tasks) < len(self._standard_names) or not all(map(self._is_whole, tasks)):
            return []
        return [self._played(task) for task in tasks]

    def _is_ours(self, task: Task) -> bool:
        return task.is_standard

    def _cleared_and_seconds(self, task: Task) -> tuple[float | None, float | None]:
        cleared = np.mean([one.cleared or 0 for one in self._counted(task)])
        return float(cleared), float(np.mean([one.seconds or 0 for one in self._finished(task)]))

    def _check_trial(self, seed: int, outcome: Outcome) -> None:
        check_integer("its seed", seed, 0, self.seeds - 1)
        if outcome.won and (outcome.cleared is None or outcome.seconds is None):
            raise InputError("it lacks cleared or seconds")

    def _score(self, task: Task) -> TaskScore:
        played = self._played(task)
        cleared, seconds = self._cleared_and_seconds(task)
        return TaskScore(
            score=played.score,
            interval=played.interval,
            win_rate=float(played.won.mean()),
            win_rates=played.win_rates,
            seeds=len(played.won),
            is_standard=not self._departures(task),
            win_rate_interval=played.win_rate_interval,
            cleared=cleared,
            seconds=seconds,
            learner=self.name,
            task=task.name,
        )

    def _gap(self, task: Task) -> str:
        outcomes = self._outcomes(task)
        if any(one.failure for one in outcomes):
            return "failed"
        return "cannot" if outcomes else "not run"

    def _departures(self, task: Task) -> list[str]:
        """Why the task's metrics are outside the standard."""
        outcomes = self._outcomes(task)
        asked = max(self.seeds, len(outcomes))
        failed = sum(bool(one.failure) for one in outcomes)
        reasons = {
            "scored on the games for tuning": self.tuning,
            "a task of your own": not self._is_ours(task) and not self.tuning,
            f"{failed} of {asked} trials failed": failed > 0,
            f"{asked - len(outcomes)} of {asked} trials are missing": len(outcomes) < asked,
            f"fewer than {SEEDS} seeds": asked < SEEDS,
            "only some seeds could do it": bool(self._finished(task)) and any(one.cannot_do for one in outcomes),
            "the model had learned before its trial": any(one.was_pretrained for one in outcomes),
        }
        return [reason for reason, holds in reasons.items() if holds]

    def _notes(self, task: Task) -> list[str]:
        finished = self._finished(task)
        notes = list(dict.fromkeys(f"cannot do it: {one.cannot_do}" for one in self._outcomes(task) if one.cannot_do))
        departures = self._departures(task)
        if departures:
            notes.append(f"outside the standard: {', '.join(departures)}")
        if finished and len(self._counted(task)) == 1:
            notes.append("one seed says nothing about the spread of seeds")
        if any(one.curve[-1][0] == 0 for one in finished):
            notes.append("it took no steps")
        elif any(one.never_updated for one in finished):
            notes.append("it never updated its weights, since the budget ended before its first update")
        truncated = sum(one.truncated for one in finished)
        if truncated:
            games = len(finished) * task.games * len(task.scored_on)
            notes.append(f"{truncated:,} of {games:,} games stalled")
        return notes


class _CardOfVersion1(Card):
    """The benchmark's first version had other tasks and rules, and its cards keep the scores that they had."""

    _standard_names = ("beginner", "expert", "transfer", "layouts", "memory")

    @property
    def interval(self) -> None:
        return None

    def _counted(self, task: Task) -> list[Outcome]:
        return self._finished(task)

    def _played(self, task: Task) -> TaskGames:
        return super()._played(task)._replace(fewest_for_interval=1)

    def _is_ours(self, task: Task) -> bool:
        return task.name in self._standard_names

    def _cleared_and_seconds(self, task: Task) -> tuple[None, None]:
        return None, None

    def _check_trial(self, seed: int, outcome: Outcome) -> None:
        """It kept none of what is checked."""


def _metrics(score: TaskScore | None) -> list[str]:
    if score is None:
        return [""] * 5
    cleared = "" if score.cleared is None else f"{score.cleared:.1%}"
    seconds = "" if score.seconds is None else f"{score.seconds:,.0f}"
    return [score_text(score.score, score.interval), f"{score.win_rate:.1%}", cleared, seconds, str(score.seeds)]


def load_card(folder: str | os.PathLike[str]) -> Card:
    """The card in a folder that `run` wrote."""
    path = Path(folder) / CARD_FILE
    if not path.is_file():
        raise InputError(f"{folder} is not a card's folder: it has no {CARD_FILE}")
    try:
        card = checked(Card, json.loads(decode_text(path.read_bytes())))
        if card.benchmark_version == 1:
            card = _CardOfVersion1(**vars(card))
        _check_parts(card)
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged, or from a newer release: {error}") from None
    return card


def _check_parts(card: Card) -> None:
    if card.benchmark_version != min(card.format_version, VERSION):
        raise InputError(f"format {card.format_version} holds no benchmark version {card.benchmark_version}")
    tasks = {task.name: task for task in card.tasks}
    if len(tasks) < len(card.tasks) or not all(task.solver_wins for task in card.tasks):
        raise InputError("each task must have a name of its own, and solver_wins")
    for name, outcomes in card.trials.items():
        for seed, outcome in outcomes.items():
            try:
                check_outcome(outcome, tasks[check_choice("its task", name, tasks)])
                card._check_trial(seed, outcome)
            except ValueError as error:
                raise InputError(f"the trial of {name} with seed {seed}: {error}") from None


def baselines() -> dict[str, Card]:
    """The shipped cards, by name."""
    cards = [load_card(path.parent) for path in sorted(SHIPPED.glob(f"*/{CARD_FILE}"))]
    return {card.name: card for card in cards}
