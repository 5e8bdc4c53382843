"""A run's metrics as TensorBoard events."""

import time
from pathlib import Path

from mines_agents.run_folders.recipe import Recipe
from mines_env.plumbing.checks import needs_extra

with needs_extra("tensorboard", "logging to TensorBoard"):
    import tensorboard  # noqa: F401  # PyTorch's own error would not name our extra.
    from torch.utils.tensorboard import SummaryWriter

FOLDER = "tensorboard"
_SECONDS_BETWEEN_ENTRIES = 1


class TensorBoardLog:
    def __init__(self, run_folder: Path, recipe: Recipe) -> None:
        # Events of a replaced run, or from after the checkpoint that this one resumes, are dropped.
        self._writer = SummaryWriter(str(run_folder / FOLDER), purge_step=recipe.steps_done)
        self._points = 0
        self._due = 0.0

    def add(self, recipe: Recipe, metrics: dict[str, float]) -> None:
        for point in recipe.curve[self._points :]:
            self._writer.add_scalar("validation/win_rate", point.win_rate, point.steps)
        self._points = len(recipe.curve)
        if metrics and time.monotonic() >= self._due:
            self._due = time.monotonic() + _SECONDS_BETWEEN_ENTRIES
            for name, value in metrics.items():
                self._writer.add_scalar(name, value, recipe.steps_done)

    def close(self) -> None:
        self._writer.close()
