"""Plots of evaluations."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from mines_agents.evaluation.intervals import Interval
from mines_agents.evaluation.results import LOSS_CLASSES, Evaluation
from mines_agents.evaluation.scores import TaskScore
from mines_agents.evaluation.statistics import Aggregate, compare
from mines_agents.plots.axes import COLOURS, add_legend, distinct_colours, line_axes, new_axes
from mines_env.plumbing.checks import InputError

Rated = Evaluation | Aggregate | TaskScore

_LOSS_COLOURS = dict(zip(LOSS_CLASSES, ("#D55E00", "#E69F00", "#56B4E9", "#000000", "#999999"), strict=True))


def plot_win_rates(results: Rated | Iterable[Rated] | Mapping[str, Rated], ax: Axes | None = None) -> Axes:
    """A bar for each result, aggregate or `TaskScore`, with its 95% interval. A mapping names the bars."""
    listed = _listed(results.values() if isinstance(results, Mapping) else results)
    ax = _bar_axes(ax, listed, "Games won (95% interval)", list(results) if isinstance(results, Mapping) else None)
    rates = np.array([result.win_rate for result in listed])
    lows, highs = np.transpose([_win_rate_interval(result) for result in listed])
    ax.barh(range(len(listed)), rates, 0.6, xerr=[rates - lows, highs - rates], color=COLOURS[4], capsize=3)
    for row, (rate, high) in enumerate(zip(rates, np.fmax(rates, highs), strict=True)):
        ax.annotate(f"{rate:.1%}", (high, row), (5, 0), textcoords="offset points", va="center", annotation_clip=False)
    ax.set(xlim=(0, 1.14), xticks=np.linspace(0, 1, 5))
    return ax


def _win_rate_interval(result: Rated) -> Interval:
    if not isinstance(result, TaskScore):
        return result.interval
    return result.win_rate_interval or (np.nan, np.nan)  # One seed has none, and so gets no whiskers.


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
    ax = line_axes(ax, "Mine density")
    if baseline is not None:
        ax.set_ylabel(f"Games won, minus {baseline}", parse_math=False)
        ax.axhline(0, color="grey", linewidth=1)
        ax.autoscale(axis="y")
    lines = []
    for points, colour, marker in zip(by_agent.values(), distinct_colours(len(by_agent)), cycle("os^Dv")):
        densities, rates, lows, highs = np.transpose(sorted(points))
        lines += ax.plot(densities, rates, color=colour, marker=marker, markersize=4)
        ax.fill_between(densities, lows, highs, color=colour, alpha=0.15, linewidth=0)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    add_legend(ax, lines, by_agent)
    return ax


def _how_it_starts(result: Evaluation) -> str:
    return result.board_name.rpartition(", ")[2]


def _listed(results: Any) -> list[Any]:
    listed = [results] if isinstance(results, Rated) else list(results)
    if not listed:
        raise InputError("results must hold at least one evaluation, got none")
    return listed


def _bar_axes(ax: Axes | None, results: list[Any], label: str, names: list[str] | None = None) -> Axes:
    ax = new_axes(ax, 1.2 + 0.4 * len(results))
    boards = {result.board_name for result in results if isinstance(result, Evaluation)}

    def name(number: int, result: Rated) -> str:
        if isinstance(result, TaskScore):
            return f"{result.learner} ({result.task})"
        if isinstance(result, Aggregate):
            return f"Arm {number} ({result.runs} runs)"
        return result.agent if len(boards) == 1 else f"{result.agent} ({result.board_name})"

    labels = names or [name(number, result) for number, result in enumerate(results, 1)]
    ax.set_yticks(range(len(results)), labels, parse_math=False)
    ax.set(xlabel=label, ylim=(len(results) - 0.5, -0.5), title=boards.pop() if len(boards) == 1 else "")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="x", alpha=0.3)
    return ax
