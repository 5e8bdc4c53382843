"""Plots of the benchmark's cards. Each fills a figure with panels."""

import math
from collections.abc import Iterable, Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mines_agents.evaluation.scores import ScoreCard, TaskScore, named_cards, score_text, task_names
from mines_agents.plots.axes import add_legend, distinct_colours, new_axes
from mines_agents.plots.curves import draw_seeds, seed_of, steps_axes
from mines_env.plumbing.checks import InputError

Cards = ScoreCard | Iterable[ScoreCard] | Mapping[str, ScoreCard]

_MOST_COLUMNS = 4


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
    names = [named[number][0] for number in drawn]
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


def _draw_profile(ax: Axes, card: ScoreCard, tasks: list[str], colour: str) -> None:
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


def _with_scores(cards: Cards) -> list[tuple[str, ScoreCard]]:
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
