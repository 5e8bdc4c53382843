"""A score card: its figures, and its folder."""

import io
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from mines_agents.benchmark.figures import Played, difference, overall_interval
from mines_agents.benchmark.outcomes import Outcome, check_outcome, wins_of
from mines_agents.benchmark.tables import card_text
from mines_agents.benchmark.tasks import SEEDS, TASKS, TASKS_OF_VERSION_1, VERSION, Task
from mines_agents.evaluation.intervals import Interval
from mines_agents.evaluation.scores import Curve, ScoreCard, ScoreDifference, TaskScore
from mines_env.files.decoding import decode_text
from mines_env.plumbing.atomic import write_atomically
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.json_checks import checked
from mines_env.plumbing.outputs import Kind, check_output, opened_by

CARD_FILE = "card.json"
SHIPPED = Path(__file__).with_name("shipped")


@dataclass(repr=False)
class Card(ScoreCard):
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
        return overall_interval(played) if played and self.benchmark_version > 1 else None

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
        """For each task, what a reader of its figures must know."""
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
        ours = Kind(f"the card of {self.name!r}", opened_by(self._require_same_learner))
        check_output(Path(folder) / CARD_FILE, ours)
        write_atomically(Path(folder) / CARD_FILE, json.dumps(asdict(self), separators=(",", ":")).encode() + b"\n")

    def __repr__(self) -> str:
        return card_text(self)

    def _repr_png_(self) -> bytes | None:
        """How a notebook shows the card: each task's curves, under its score."""
        from matplotlib.figure import Figure

        from mines_agents.plots import plot_card_curves

        if self.is_empty:
            return None
        file = io.BytesIO()
        plot_card_curves(self, Figure(layout="constrained")).savefig(file, format="png")
        return file.getvalue()

    def _require_same_games(self, other: Self) -> None:
        both = f"{self.name!r} and {other.name!r}"
        if self.benchmark_version != other.benchmark_version:
            versions = f"{self.benchmark_version} and {other.benchmark_version}"
            raise InputError(f"{both} are of the benchmark's versions {versions}, whose scores do not compare")
        if self.tuning != other.tuning:
            raise InputError(f"{both} were scored on different games, since only one was run with tuning=True")
        for task in self.tasks:
            if task.name in other.task_names and task not in other.tasks:
                raise InputError(f"{both} have different tasks under the name {task.name!r}")

    def _minus(self, other: Self) -> dict[str, ScoreDifference]:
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
        if self.benchmark_version == 1:
            return self._finished(task)
        return [one for one in self._outcomes(task) if not one.failure]

    def _is_whole(self, task: Task) -> bool:
        return len(self._counted(task)) >= max(self.seeds, len(self._outcomes(task)), 1)

    def _played(self, task: Task) -> Played:
        won = np.array([wins_of(one, task) for one in self._counted(task)])
        return Played(task, won, fewest_for_interval=1 if self.benchmark_version == 1 else 2)

    def _all_played(self) -> list[Played]:
        """The games of each of the benchmark's tasks, or nothing if any trial of the card has no outcome."""
        tasks = [task for task in self.tasks if task.name in self._standard_names]
        if self.failures or len(tasks) < len(self._standard_names) or not all(map(self._is_whole, tasks)):
            return []
        return [self._played(task) for task in tasks]

    @property
    def _standard_names(self) -> tuple[str, ...]:
        return TASKS_OF_VERSION_1 if self.benchmark_version == 1 else tuple(TASKS)

    def _score(self, task: Task) -> TaskScore:
        played = self._played(task)
        cleared = None
        seconds = None
        if self.benchmark_version > 1:
            cleared = float(np.mean([one.cleared or 0 for one in self._counted(task)]))
            seconds = float(np.mean([one.seconds or 0 for one in self._finished(task)]))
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
        """Why the task's figures are outside the standard."""
        outcomes = self._outcomes(task)
        asked = max(self.seeds, len(outcomes))
        failed = sum(bool(one.failure) for one in outcomes)
        is_ours = task.name in TASKS_OF_VERSION_1 if self.benchmark_version == 1 else task.is_standard
        reasons = {
            "scored on the games for tuning": self.tuning,
            "a task of your own": not is_ours and not self.tuning,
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


def load_card(folder: str | os.PathLike[str]) -> Card:
    """The card in a folder that `run` wrote."""
    path = Path(folder) / CARD_FILE
    if not path.is_file():
        raise InputError(f"{folder} is not a card's folder: it has no {CARD_FILE}")
    try:
        card = checked(Card, json.loads(decode_text(path.read_bytes())))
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
                _check_trial(card, tasks.get(name), seed, outcome)
            except ValueError as error:
                raise InputError(f"the trial of {name} with seed {seed}: {error}") from None


def _check_trial(card: Card, task: Task | None, seed: int, outcome: Outcome) -> None:
    if task is None:
        raise InputError("the card has no such task")
    if card.benchmark_version > 1 and seed not in range(card.seeds):
        raise InputError(f"the card has {card.seeds} seeds")
    check_outcome(outcome, task, card.benchmark_version)


def baselines() -> dict[str, Card]:
    """The shipped cards, by name."""
    cards = [load_card(path.parent) for path in sorted(SHIPPED.glob(f"*/{CARD_FILE}"))]
    return {card.name: card for card in cards}
