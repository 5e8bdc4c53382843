"""The look that all plots share."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
# Paul Tol's wine, olive and indigo, and a grey. They let a learner stand beside all the baselines.
_MORE_COLOURS = ("#882255", "#999933", "#332288", "#999999")


def distinct_colours(count: int) -> list[str]:
    chosen = COLOURS + _MORE_COLOURS
    if count <= len(chosen):
        return list(chosen[:count])
    rainbow = colormaps["turbo"].resampled(count)
    return [to_hex(rainbow(place)) for place in range(count)]


def new_axes(ax: Axes | None, height: float = 3.6) -> Axes:
    ax = plt.subplots(figsize=(6.4, height), layout="constrained")[1] if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def line_axes(ax: Axes | None, label: str) -> Axes:
    ax = new_axes(ax)
    ax.set(xlabel=label, ylabel="Games won", ylim=(-0.02, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.3)
    return ax


def add_legend(holder: Axes | Figure, lines: list[Any], names: Iterable[str], **placing: Any) -> None:
    # Names are set afterwards: a legend would drop one that starts with "_", and typeset one with "$".
    legend = holder.legend(lines, ["-"] * len(lines), frameon=False, **placing)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
