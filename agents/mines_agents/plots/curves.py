"""Learning curves."""

import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from mines_agents.evaluation.intervals import mean_interval
from mines_agents.plots.axes import add_legend, distinct_colours, line_axes
from mines_agents.run_folders.recipe import load_recipe
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError, check_choice

_MOST_NAMES_INSIDE = 4  # A longer legend would hide curves.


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
