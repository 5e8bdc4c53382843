"""Learning curves, and the plots of the benchmark's cards."""

import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from mines_agents.evaluation.intervals import mean_interval
from mines_agents.evaluation.scores import AnyCard, Cards, TaskScore, named_cards, score_text, task_names
from mines_agents.plots.axes import add_legend, distinct_colours, line_axes, new_axes
from mines_agents.run_folders.recipe import load_recipe
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError, check_choice

_MOST_NAMES_INSIDE = 4  # A longer legend would hide curves.
_MOST_COLUMNS = 4


class Seed(NamedTuple):
    steps: np.ndarray
    rates: np.ndarray
    games: float  # At each point; infinite where that is not known.
    board: Configuration | None


def plot_learning_curves(runs: Mapping[str, Iterable[Any]], ax: Axes | None = None, *, against: str = "steps") -> Axes:
    """Win rate against steps. Each name has its runs: thin lines for the seeds, and a thick one for their mean.

    A run is a model of our algorithms, a folder that `mines train` wrote, or a list of (steps, win rate).
    With two runs or more, a band gives Student's 95% interval of the mean. Models and folders share their
    validation games, so their band has the luck of those games too. The runs of one name must be for one board.
    With `against="episodes"`, it is against the games played in training.
    """
    check_choice("against", against, ("steps", "episodes"))
    curves = {}
    for name, given in runs.items():
        is_one_run = isinstance(given, str | os.PathLike) or hasattr(given, "curve")
        curves[name] = [seed_of(run, against=against) for run in ([given] if is_one_run else given)]
    if not curves or not all(curves.values()):
        raise InputError("runs must give each of its names at least one run")
    for name, seeds in curves.items():
        boards = list(dict.fromkeys(curve.board for curve in seeds if curve.board))
        if len(boards) > 1:
            listed = " and ".join(f"{board} ({board.first_click})" for board in boards)
            raise InputError(f"the runs of {name!r} are for different boards, {listed}: give each board its own name")
    ax = steps_axes(ax)
    if against == "episodes":
        ax.set_xlabel("Games played in training")
    colours = distinct_colours(len(curves))
    lines = [draw_seeds(ax, seeds, colour) for seeds, colour in zip(curves.values(), colours, strict=True)]
    ax.set_xlim(left=0)
    if len(curves) <= _MOST_NAMES_INSIDE:
        add_legend(ax, lines, curves)
    else:
        add_legend(ax, lines, curves, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def steps_axes(ax: Axes | None) -> Axes:
    ax = line_axes(ax, "Training steps")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    return ax


def draw_seeds(ax: Axes, seeds: list[Seed], colour: str) -> Line2D:
    """It returns the line of their mean."""
    for curve in seeds:
        ax.plot(curve.steps, curve.rates, color=colour, alpha=0.35, linewidth=1)
    shared = np.unique(np.concatenate([curve.steps for curve in seeds]))
    first = max(curve.steps[0] for curve in seeds)
    last = min(curve.steps[-1] for curve in seeds)
    shared = shared[(shared >= first) & (shared <= last)]
    aligned = np.array([np.interp(shared, curve.steps, curve.rates) for curve in seeds])
    [line] = ax.plot(shared, aligned.mean(axis=0), color=colour, linewidth=2)
    if len(seeds) > 1 and len(shared):
        games = min(curve.games for curve in seeds)
        lows, highs = np.transpose([mean_interval(rates, games) for rates in aligned.T])
        ax.fill_between(shared, lows, highs, color=colour, alpha=0.15, linewidth=0)
    return line


def seed_of(run: Any, games: float = math.inf, against: str = "steps") -> Seed:
    trained = load_recipe(run) if isinstance(run, str | os.PathLike) else run
    if hasattr(trained, "curve"):
        points = [(getattr(point, against), point.win_rate) for point in trained.curve]
        if any(count is None for count, _ in points):
            raise InputError(f"the run {run!r} did not count its games: leave against out")
        games = min((point.games for point in trained.curve), default=games)
    else:
        points = sorted(map(tuple, run))
    if not points:
        raise InputError(
            f"the run {run!r} has no learning curve yet. A model has one once it has learned, if it was given a "
            "board and not an env"
        )
    steps, rates = np.transpose(points)
    return Seed(steps=steps, rates=rates, games=games, board=getattr(trained, "board", None))


def plot_card_curves(cards: Cards, figure: Figure | None = None) -> Figure:
    """A panel for each task, with the learning curves of every card. A mapping names the cards.

    A thin line is one seed, and a thick line is their mean. Its band is a 95% interval, over both seeds and games.
    """
    named = _with_scores(cards)
    tasks = [task for task in task_names(card for _, card in named) if any(task in card.curves for _, card in named)]
    figure, panels = _panels(figure, len(tasks), height=3.0)
    colours = distinct_colours(len(named))
    lines = {}
    for ax, task in zip(panels, tasks, strict=True):
        steps_axes(ax)
        for number, (_, card) in enumerate(named):
            if task in card.curves:
                seeds = [seed_of(curve, card.curve_games[task]) for curve in card.curves[task]]
                lines[number] = draw_seeds(ax, seeds, colours[number])
        ax.set_xlim(left=0)
        ax.set_title(_task_title(named[0][1].scores[task]) if len(named) == 1 else task, fontsize=10)
    drawn = sorted(lines)
    labels = [name if card.is_standard or len(named) == 1 else f"{name}, outside the standard" for name, card in named]
    names = [labels[number] for number in drawn]
    add_legend(figure, [lines[number] for number in drawn], names, loc="outside lower center", ncols=2 * len(tasks))
    return figure


def plot_profiles(cards: Cards, figure: Figure | None = None) -> Figure:
    """A panel for each card, with a bar for its score on each task, and its 95% interval. A mapping names the cards.

    A hatched bar is outside the standard.
    """
    named = _with_scores(cards)
    tasks = task_names(card for _, card in named)
    figure, panels = _panels(figure, len(named), height=1.0 + 0.25 * len(tasks))
    for ax, (name, card), colour in zip(panels, named, distinct_colours(len(named)), strict=True):
        _draw_profile(new_axes(ax), card, tasks, colour)
        overall = "" if card.score is None else f": {score_text(card.score, card.interval)}"
        # A long title grows to the left, where the tasks' names leave it room.
        ax.set_title(name + overall, fontsize=10, parse_math=False, x=1, horizontalalignment="right")
    widest = max(ax.get_xlim()[1] for ax in panels)
    for ax in panels:
        ax.set_xlim(0, widest)
    return figure


def _draw_profile(ax: Axes, card: AnyCard, tasks: list[str], colour: str) -> None:
    scores = card.scores
    for row, task in enumerate(tasks):
        if task not in scores:
            gap = card.gaps.get(task, "not run")
            ax.annotate(gap, (0, row), (4, 0), textcoords="offset points", va="center", color="grey")
            continue
        own = scores[task]
        whiskers = None if own.interval is None else np.abs(np.subtract(own.interval, own.score))[:, None]
        ax.barh(row, own.score, 0.6, xerr=whiskers, color=colour, capsize=2, hatch="" if own.is_standard else "//")
    ax.axvline(1, color="grey", linewidth=1)
    ax.set_yticks(range(len(tasks)), tasks)
    ax.set(xlabel="Score, where 1 is the solver", ylim=(len(tasks) - 0.5, -0.5))


def _task_title(score: TaskScore) -> str:
    title = f"{score.task}: {score_text(score.score, score.interval)}"
    return title if score.is_standard else f"{title}\noutside the standard"


def _with_scores(cards: Cards) -> list[tuple[str, AnyCard]]:
    named = named_cards(cards)
    if not any(card.scores for _, card in named):
        raise InputError("cards must hold at least one finished trial, got none")
    return named


def _panels(figure: Figure | None, count: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = min(count, _MOST_COLUMNS)
    rows = math.ceil(count / columns)
    if figure is None:
        figure = plt.figure(layout="constrained")
    figure.set_size_inches(1 + 3 * columns, 0.3 + height * rows)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
