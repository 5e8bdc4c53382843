"""Plots of results. Each function draws on the `ax` or `figure` that it is given, or on a new one, and returns it."""

from mines_agents.plots.curves import plot_card_curves, plot_learning_curves, plot_profiles
from mines_agents.plots.results import plot_density_curves, plot_loss_classes, plot_win_rates

__all__ = [
    "plot_card_curves",
    "plot_density_curves",
    "plot_learning_curves",
    "plot_loss_classes",
    "plot_profiles",
    "plot_win_rates",
]
