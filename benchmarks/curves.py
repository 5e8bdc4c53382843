"""Draws the learning curves of the shipped score cards, for the benchmark's page."""

from pathlib import Path

from matplotlib.figure import Figure

from mines_agents import benchmark, plots

CHART = Path("docs/images/benchmark.png")

if __name__ == "__main__":
    # Those that can do the most tasks come first, so that each keeps its colour in every panel.
    cards = sorted(benchmark.baselines().values(), key=lambda card: -len(card.curves))
    figure = Figure(figsize=(11, 6), layout="constrained")
    for place, task in enumerate(benchmark.TASKS, 1):
        curves = {card.name: card.curves[task] for card in cards if task in card.curves}
        axes = plots.plot_learning_curves(curves, figure.add_subplot(2, 3, place))
        axes.set_title(task)
        axes.get_legend().set_visible(False)
    names = [card.name for card in cards]
    figure.legend(figure.axes[0].get_legend().legend_handles, names, loc=(0.78, 0.2), frameon=False)
    figure.savefig(CHART, dpi=90)
