"""A score card: its folder, its figures, and the scoreboard of several."""

import base64
import io
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from mines_agents.benchmark.tasks import SEEDS, TASKS, VERSION, Task
from mines_agents.evaluation.intervals import Interval, Run, runs_interval
from mines_env.files.decoding import decode_text
from mines_env.plumbing.atomic import write_atomically
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.json_checks import checked
from mines_env.plumbing.outputs import Kind, check_output, opened_by

CARD_FILE = "card.json"
SHIPPED = Path(__file__).with_name("shipped")


@dataclass
class Outcome:
    """Of one trial."""

    won: list[str] = field(default_factory=list)  # For each scored board, a bit for each game, in base 64.
    curve: list[tuple[int, float]] = field(default_factory=list)
    truncated: int = 0
    cannot_do: str = ""
    failure: str = ""


def packed(won: np.ndarray) -> str:
    return base64.b64encode(np.packbits(won).tobytes()).decode()


class TaskScore(NamedTuple):
    """A learner's figures on one task.

    Attributes:
        score: The win rate divided by the solver's on the same games, averaged over the boards and the seeds.
        interval: Its 95% interval, over both seeds and games.
        win_rate: The mean over the boards and the seeds.
        win_rates: The same for each board.
        seeds: The trials that it is from.
        is_standard: Whether the task is one of the five, and had at least five seeds, none of which failed.
    """

    score: float
    interval: Interval
    win_rate: float
    win_rates: dict[str, float]
    seeds: int
    is_standard: bool


@dataclass(repr=False)
class Card:
    """What `run` returns. `card.json` holds the same fields.

    Attributes:
        name: The learner's.
        tasks: Those that it was run on.
        trials: For each task's name, the `Outcome` of each seed.
        versions: Of the packages that made it.
        learner_hash: Of the learner's source code, where that was at hand.
        benchmark_version: Scores compare only within one.
        format_version: Of the file.
    """

    name: str
    tasks: list[Task]
    trials: dict[str, dict[int, Outcome]]
    versions: dict[str, str]
    learner_hash: str = ""
    benchmark_version: int = VERSION
    format_version: Literal[1] = 1

    @property
    def scores(self) -> dict[str, TaskScore]:
        """For each task that has a finished trial."""
        return {task.name: self._score(task) for task in self.tasks if self._finished(task)}

    @property
    def score(self) -> float | None:
        """The mean of the five standard tasks' scores, or None if any is missing."""
        scores = self.scores
        if not scores.keys() >= TASKS.keys():
            return None
        return float(np.mean([scores[name].score for name in TASKS]))

    @property
    def curves(self) -> dict[str, list[list[tuple[int, float]]]]:
        """For each task, each seed's (steps, win rate), as `plots.plot_learning_curves` takes them."""
        finished = {task.name: self._finished(task) for task in self.tasks}
        return {name: [trial.curve for trial in trials] for name, trials in finished.items() if trials}

    @property
    def failures(self) -> dict[tuple[str, int], str]:
        """The error of each trial that failed, by its task and seed."""
        trials = ((name, seed, one) for name, own in self.trials.items() for seed, one in own.items())
        return {(name, seed): one.failure for name, seed, one in trials if one.failure}

    @property
    def is_standard(self) -> bool:
        """Whether all its figures are within the standard."""
        return bool(self.scores) and all(score.is_standard for score in self.scores.values())

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `card.json` into a folder that exists, atomically. It never replaces another learner's card."""
        ours = Kind(f"the card of {self.name!r}", opened_by(self._require_same_learner))
        check_output(Path(folder) / CARD_FILE, ours)
        write_atomically(Path(folder) / CARD_FILE, json.dumps(asdict(self), separators=(",", ":")).encode() + b"\n")

    def _require_same_learner(self, path: Path) -> None:
        if load_card(path.parent).name != self.name:
            raise InputError(f"{path} is another learner's")

    def __repr__(self) -> str:
        rows = []
        scores = self.scores
        for task in self.tasks:
            own = scores.get(task.name)
            figures = [_cell(own), f"{own.win_rate:.1%}", str(own.seeds)] if own else [""] * 3
            rows.append([task.name, *figures, self._note(task)])
        overall = "no overall score, which needs all five tasks" if self.score is None else f"score {self.score:.3f}"
        table = _table(["Task", "Score (95% interval)", "Won", "Seeds", "Notes"], rows)
        return f"{self.name}, benchmark version {self.benchmark_version}: {overall}\n{table}"

    def _repr_png_(self) -> bytes | None:
        """How a notebook shows the card: each task's curves, under its score."""
        from matplotlib.figure import Figure

        from mines_agents.plots import plot_learning_curves

        scores = self.scores
        if not scores:
            return None
        figure = Figure(figsize=(1 + 3.4 * len(scores), 3.2), layout="constrained")
        file = io.BytesIO()
        for ax, (name, score) in zip(figure.subplots(1, len(scores), squeeze=False)[0], scores.items(), strict=True):
            plot_learning_curves({self.name: self.curves[name]}, ax)
            title = f"{name}: {_cell(score)}"
            if not score.is_standard:
                title += "\noutside the standard"
            ax.set_title(title, fontsize=10)
        figure.savefig(file, format="png")
        return file.getvalue()

    def _finished(self, task: Task) -> list[Outcome]:
        return [one for _, one in sorted(self.trials.get(task.name, {}).items()) if one.won]

    def _score(self, task: Task) -> TaskScore:
        trials = self._finished(task)
        ceilings = np.array(task.solver_wins) / task.games
        bits = [[np.frombuffer(base64.b64decode(board), np.uint8) for board in one.won] for one in trials]
        won = np.unpackbits(np.array(bits), axis=2, count=task.games)
        # A win on a harder board counts for more. The scale keeps each game's worth from 0 to 1, as intervals need.
        scale = ceilings.min()
        worths = (won * scale / ceilings[:, None]).reshape(len(trials), -1)
        low, high = runs_interval([Run(np.arange(len(own)), own) for own in worths])
        rates = {str(board): float(rate) for board, rate in zip(task.scored_on, won.mean(axis=(0, 2)), strict=True)}
        is_whole = SEEDS <= len(trials) == len(self.trials[task.name])
        is_standard = task.is_standard and is_whole and self.benchmark_version == VERSION
        return TaskScore(
            score=float(worths.mean() / scale),
            interval=(float(low / scale), float(high / scale)),
            win_rate=float(won.mean()),
            win_rates=rates,
            seeds=len(trials),
            is_standard=is_standard,
        )

    def _note(self, task: Task) -> str:
        trials = self.trials.get(task.name, {}).values()
        finished = self._finished(task)
        notes = list(dict.fromkeys(f"cannot do it: {one.cannot_do}" for one in trials if one.cannot_do))
        failed = sum(bool(one.failure) for one in trials)
        if failed:
            notes.append(f"{failed} of {len(trials)} trials failed")
        if finished and not self._score(task).is_standard:
            notes.append("outside the standard")
        truncated = sum(one.truncated for one in finished)
        if truncated:
            notes.append(f"{truncated / (len(finished) * task.games * len(task.scored_on)):.1%} of the games stalled")
        return "; ".join(notes)


def load_card(folder: str | os.PathLike[str]) -> Card:
    """The card in a folder that `run` wrote."""
    path = Path(folder) / CARD_FILE
    if not path.is_file():
        raise InputError(f"{folder} is not a card's folder: it has no {CARD_FILE}")
    try:
        card = checked(Card, json.loads(decode_text(path.read_bytes())))
        card.scores  # noqa: B018  # Fails now, if its parts do not fit together.
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged, or from a newer release: {error}") from None
    return card


def baselines() -> dict[str, Card]:
    """The shipped cards, by name."""
    cards = [load_card(path.parent) for path in sorted(SHIPPED.glob(f"*/{CARD_FILE}"))]
    return {card.name: card for card in cards}


def scoreboard(cards: Iterable[Card] | Mapping[str, Card]) -> str:
    """A Markdown table of the standard tasks' scores, with the best on `beginner` last. A star marks any outside it."""
    rows = []
    for card in sorted(cards.values() if isinstance(cards, Mapping) else cards, key=_place):
        scores = card.scores
        cells = []
        for name in TASKS:
            is_unable = any(one.cannot_do for one in card.trials.get(name, {}).values())
            own = scores.get(name)
            if own is None:
                cells.append("cannot" if is_unable else "not run")
            elif own.is_standard:
                cells.append(_cell(own))
            else:
                cells.append(f"{_cell(own)}*")
        rows.append([card.name, *cells, "" if card.score is None else f"{card.score:.2f}"])
    return _table(["Learner", *TASKS, "All five"], rows)


def _place(card: Card) -> tuple[float, str]:
    return getattr(card.scores.get("beginner"), "score", 0), card.name


def _cell(score: TaskScore) -> str:
    return f"{score.score:.2f} ({score.interval[0]:.2f} to {score.interval[1]:.2f})"


def _table(headings: list[str], rows: list[list[Any]]) -> str:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    lines = [headings, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
