"""A run folder while training writes to it.

The checkpoint holds everything needed to go on, in one file that is replaced atomically. The weights,
recipe and curve beside it are written from the same state, so a kill at any moment loses at most
the time since the last checkpoint.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import torch
from torch import Tensor

from mines_agents.network.base import Network, as_arrays
from mines_agents.network.storage import load_tensors, save_tensors
from mines_agents.run_folders.recipe import CHECKPOINT_FILE, CURVE_FILE, RECIPE_FILE, WEIGHTS_FILE, Recipe, load_recipe
from mines_env.plumbing.atomic import check_writable, delete_partials_of, lock_beside, write_atomically
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.outputs import Kind, beginning_with, check_output, has_content, opened_by

_RUN_FILES = {
    CHECKPOINT_FILE: Kind("a run's checkpoint", opened_by(load_tensors)),
    WEIGHTS_FILE: Kind("a run's weights", opened_by(load_tensors)),
    RECIPE_FILE: Kind("a run's recipe", opened_by(lambda path: load_recipe(path.parent))),
    CURVE_FILE: Kind("a run's curve", beginning_with(rb"steps,seconds,")),
}


def check_new_run(folder: Path, overwrite: bool) -> None:
    """Refuse to replace a run without `overwrite`, and a user's own file of the same name even with it."""
    holds_run = any(has_content(folder / name) and kind.recognises(folder / name) for name, kind in _RUN_FILES.items())
    if not holds_run:
        for name, kind in _RUN_FILES.items():
            check_output(folder / name, kind)
    elif not overwrite:
        raise InputError(
            f"{folder} already holds a run: go on with --resume, replace it with --overwrite, or pick another"
        )


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other trainers out of it."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a run needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    check_writable(folder / CHECKPOINT_FILE)
    try:
        lock = filelock.FileLock(lock_beside(folder / CHECKPOINT_FILE)).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another process is training in {folder}") from None
    with lock:
        for name in _RUN_FILES:
            delete_partials_of(folder / name)
        yield


def save_run(
    folder: Path, recipe: Recipe, network: Network, optimizer: torch.optim.Optimizer, is_last: bool
) -> list[str]:
    """Write the run's files, and return the names of those that another program holds open, and that are stale.

    If this save `is_last`, weights that cannot take their file's place are written beside it.
    """
    tensors = {f"network/{name}": tensor for name, tensor in network.tensors().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    writers: dict[str, Callable[[Path], None]] = {
        CHECKPOINT_FILE: lambda path: save_tensors(path, as_arrays(tensors), recipe.to_json()),
        WEIGHTS_FILE: network.save,
        CURVE_FILE: lambda path: write_atomically(path, recipe.curve_csv().encode()),
        RECIPE_FILE: lambda path: write_atomically(path, recipe.to_json().encode()),
    }
    held = []
    for name, write in writers.items():
        try:
            write(folder / name)
        except PermissionError:  # What Windows raises for a file that is open elsewhere.
            held.append(name)
            if name in (CHECKPOINT_FILE, WEIGHTS_FILE) and is_last:
                write(folder / f"latest-{name}")
    return held


def load_checkpoint(folder: Path) -> tuple[Recipe, dict[str, Tensor], dict[int, dict[str, Tensor]]]:
    """The recipe, the network's weights and the optimizer's state."""
    path = folder / CHECKPOINT_FILE
    if not path.is_file():
        raise InputError(f"there is no run to resume in {folder}: it has no {CHECKPOINT_FILE}")
    tensors, description, _ = load_tensors(path)
    weights: dict[str, Tensor] = {}
    optimizer_state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for name, tensor in tensors.items():
        match name.split("/"):
            case ["network", *parameter]:
                weights["/".join(parameter)] = torch.from_numpy(tensor)
            case ["optimizer", index, entry]:
                optimizer_state[int(index)][entry] = torch.from_numpy(tensor)
    return Recipe.from_json(description, path), weights, dict(optimizer_state)
