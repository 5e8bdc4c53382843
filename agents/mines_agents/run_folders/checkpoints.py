"""A run folder while training writes to it.

The checkpoint holds everything needed to go on, in one file that is replaced atomically. The weights,
recipe and curve beside it are written from the same state, so a kill at any moment loses at most
the time since the last checkpoint.
"""

from collections import defaultdict
from pathlib import Path

import torch
from torch import Tensor

from mines_agents.networks.base import Network, as_arrays
from mines_agents.networks.storage import load_tensors, save_tensors
from mines_agents.run_folders.folders import Writer, writers_of
from mines_agents.run_folders.recipe import CHECKPOINT_FILE, WEIGHTS_FILE, Recipe
from mines_env.plumbing.checks import InputError


def save_run(
    folder: Path, recipe: Recipe, network: Network, optimizer: torch.optim.Optimizer, is_last: bool
) -> list[str]:
    """Write the run's files, and return the names of those that another program holds open, and that are stale.

    If this save `is_last`, weights that cannot take their file's place are written beside it.
    """
    tensors = {f"network/{name}": tensor for name, tensor in network.stored_tensors().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    writers: dict[str, Writer] = {
        CHECKPOINT_FILE: lambda path: save_tensors(path, as_arrays(tensors), recipe.to_json()),
        **writers_of(recipe, network.save),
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
