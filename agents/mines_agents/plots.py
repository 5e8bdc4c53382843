"""Plots of results. Each function draws on `ax`, or on a new figure, and returns the axes."""

import math
import os
from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, PercentFormatter

from mines_agents.evaluation.intervals import mean_interval
from mines_agents.evaluation.results import LOSS_CLASSES, Evaluation
from mines_agents.evaluation.statistics import Aggregate, compare
from mines_agents.run_folders.recipe import load_recipe
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
_LOSS_COLOURS = dict(zip(LOSS_CLASSES, ("#D55E00", "#E69F00", "#56B4E9", "#000000", "#999999"), strict=True))


def plot_win_rates(
    results: Iterable[Evaluation | Aggregate] | Mapping[str, Evaluation | Aggregate], ax: Axes | None = None
) -> Axes:
    """A bar for each result or aggregate, with its 95% interval. A mapping names the bars."""
    listed = _listed(results.values() if isinstance(results, Mapping) else results)
    ax = _bar_axes(ax, listed, "Games won (95% interval)", list(results) if isinstance(results, Mapping) else None)
    rates = np.array([result.win_rate for result in listed])
    lows, highs = np.transpose([result.interval for result in listed])
    ax.barh(range(len(listed)), rates, 0.6, xerr=[rates - lows, highs - rates], color=_COLOURS[4], capsize=3)
    for row, (rate, high) in enumerate(zip(rates, highs, strict=True)):
        ax.annotate(f"{rate:.1%}", (high, row), (5, 0), textcoords="offset points", va="center", annotation_clip=False)
    ax.set(xlim=(0, 1.14), xticks=np.linspace(0, 1, 5))
    return ax


def plot_loss_classes(results: Iterable[Evaluation], ax: Axes | None = None) -> Axes:
    """The share of games lost in each class, stacked. The results must be diagnosed."""
    listed = _listed(results)
    losses = [{name: count / result.games for name, count in result.losses.items()} for result in listed]
    ax = _bar_axes(ax, listed, "Games lost")
    left = np.zeros(len(listed))
    for name, colour in _LOSS_COLOURS.items():
        shares = np.array([own[name] for own in losses])
        if shares.any():
            ax.barh(range(len(listed)), shares, 0.6, left, color=colour, label=name)
        left = left + shares
    if left.any():
        ax.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def plot_density_curves(results: Iterable[Evaluation], ax: Axes | None = None, *, baseline: str | None = None) -> Axes:
    """Win rate against mine density, with its 95% interval as a band: a line for each agent, size and rule.

    Args:
        results: Evaluations on boards of several densities.
        ax: Where to draw.
        baseline: The name of one of the agents. The others are then drawn as paired differences from it.
    """
    listed = _listed(results)
    references = {result.config: result for result in listed if result.agent == baseline}
    sizes = {result.config.shape for result in listed if result.config}
    rules = {_how_it_starts(result) for result in listed}
    by_agent: dict[str, list[tuple[float, ...]]] = {}
    drawn = set()
    for result in listed:
        if result.config is None:
            raise InputError(f"the games of {result.agent!r} have no single mine density")
        if baseline is not None and result.config not in references:
            raise InputError(f"baseline {baseline!r} has no result on {result.config}")
        words = [result.agent]
        if len(sizes) > 1:
            words.append(f"{result.config.width}x{result.config.height}")
        if len(rules) > 1:
            words.append(_how_it_starts(result))
        line = ", ".join(words)
        if (line, result.config) in drawn:
            raise InputError(f"{result.agent!r} has two results on {result.config}: tell them apart with named()")
        drawn.add((line, result.config))
        if result.agent != baseline:
            value, interval = (
                compare(result, references[result.config]) if references else (result.win_rate, result.interval)
            )
            by_agent.setdefault(line, []).append((result.config.mines / result.config.cells, value, *interval))
    ax = _line_axes(ax, "Mine density")
    if baseline is not None:
        ax.set_ylabel(f"Games won, minus {baseline}", parse_math=False)
        ax.axhline(0, color="grey", linewidth=1)
        ax.autoscale(axis="y")
    lines = []
    for points, colour, marker in zip(by_agent.values(), cycle(_COLOURS), cycle("os^Dv")):
        densities, rates, lows, highs = np.transpose(sorted(points))
        lines += ax.plot(densities, rates, color=colour, marker=marker, markersize=4)
        ax.fill_between(densities, lows, highs, color=colour, alpha=0.15, linewidth=0)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return _with_legend(ax, lines, by_agent)


def _how_it_starts(result: Evaluation) -> str:
    return result.board_name.rpartition(", ")[2]


def plot_learning_curves(runs: Mapping[str, Iterable[Any]], ax: Axes | None = None) -> Axes:
    """Win rate against steps. Each name has its runs: thin lines for the seeds, and a thick one for their mean.

    A run is a folder that `mines train` wrote, or a list of (steps, win rate).
    With two runs or more, a band gives Student's 95% interval of the mean. Folders share their validation games,
    so their band has the luck of those games too. The folders of one name must be for one board.
    """
    curves = {}
    for name, given in runs.items():
        is_one_folder = isinstance(given, str | os.PathLike)
        curves[name] = [_curve(given)] if is_one_folder else [_curve(run) for run in given]
    if not curves or not all(curves.values()):
        raise InputError("runs must give each of its names at least one run")
    for name, seeds in curves.items():
        boards = list(dict.fromkeys(curve.board for curve in seeds if curve.board))
        if len(boards) > 1:
            listed = " and ".join(f"{board} ({board.first_click})" for board in boards)
            raise InputError(f"the runs of {name!r} are for different boards, {listed}: give each board its own name")
    ax = _line_axes(ax, "Training steps")
    lines = []
    for seeds, colour in zip(curves.values(), cycle(_COLOURS)):
        for curve in seeds:
            ax.plot(curve.steps, curve.rates, color=colour, alpha=0.35, linewidth=1)
        shared = np.unique(np.concatenate([curve.steps for curve in seeds]))
        first = max(curve.steps[0] for curve in seeds)
        last = min(curve.steps[-1] for curve in seeds)
        shared = shared[(shared >= first) & (shared <= last)]
        aligned = np.array([np.interp(shared, curve.steps, curve.rates) for curve in seeds])
        lines += ax.plot(shared, aligned.mean(axis=0), color=colour, linewidth=2)
        if len(seeds) > 1 and len(shared):
            games = min(curve.games for curve in seeds)
            lows, highs = np.transpose([mean_interval(rates, games) for rates in aligned.T])
            ax.fill_between(shared, lows, highs, color=colour, alpha=0.15, linewidth=0)
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.set_xlim(left=0)
    return _with_legend(ax, lines, curves)


class _Curve(NamedTuple):
    steps: np.ndarray
    rates: np.ndarray
    games: float  # At each point; infinite where that is not known.
    board: Configuration | None


def _curve(run: Any) -> _Curve:
    recipe = load_recipe(run) if isinstance(run, str | os.PathLike) else None
    points = [(point.steps, point.win_rate) for point in recipe.curve] if recipe else sorted(map(tuple, run))
    if not points:
        raise InputError(f"the run {run!r} has no learning curve yet")
    steps, rates = np.transpose(points)
    if recipe is None:
        return _Curve(steps=steps, rates=rates, games=math.inf, board=None)
    return _Curve(steps=steps, rates=rates, games=min(point.games for point in recipe.curve), board=recipe.board)


def _listed(results: Any) -> list[Any]:
    listed = [results] if isinstance(results, Evaluation | Aggregate) else list(results)
    if not listed:
        raise InputError("results must hold at least one evaluation, got none")
    return listed


def _axes(ax: Axes | None, height: float) -> Axes:
    ax = plt.subplots(figsize=(6.4, height), layout="constrained")[1] if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def _bar_axes(ax: Axes | None, results: list[Any], label: str, names: list[str] | None = None) -> Axes:
    ax = _axes(ax, 1.2 + 0.4 * len(results))
    boards = {result.board_name for result in results if isinstance(result, Evaluation)}

    def name(number: int, result: Evaluation | Aggregate) -> str:
        if isinstance(result, Aggregate):
            return f"Arm {number} ({result.runs} runs)"
        return result.agent if len(boards) == 1 else f"{result.agent} ({result.board_name})"

    labels = names or [name(number, result) for number, result in enumerate(results, 1)]
    ax.set_yticks(range(len(results)), labels, parse_math=False)
    ax.set(xlabel=label, ylim=(len(results) - 0.5, -0.5), title=boards.pop() if len(boards) == 1 else "")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="x", alpha=0.3)
    return ax


def _line_axes(ax: Axes | None, label: str) -> Axes:
    ax = _axes(ax, 3.6)
    ax.set(xlabel=label, ylabel="Games won", ylim=(-0.02, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.3)
    return ax


def _with_legend(ax: Axes, lines: list[Any], names: Iterable[str]) -> Axes:
    # Names are set afterwards: a legend would drop one that starts with "_", and typeset one with "$".
    legend = ax.legend(lines, ["-"] * len(lines), frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
    return ax
