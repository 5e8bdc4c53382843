"""A network's weights as NumPy arrays, and their file."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mines_agents.network.architecture import Architecture
from mines_agents.network.storage import load_tensors, save_tensors, upgraded_architecture
from mines_env.plumbing.checks import InputError


class Weights(NamedTuple):
    architecture: Architecture
    tensors: dict[str, np.ndarray]  # float32, by their names in PyTorch.


def save_weights(path: Path, weights: Weights) -> None:
    save_tensors(path, weights.tensors, json.dumps(asdict(weights.architecture)))


def load_weights(path: Path) -> Weights:
    tensors, description, version = load_tensors(path)
    try:
        architecture = Architecture(**upgraded_architecture(json.loads(description), version))
    except (TypeError, ValueError):
        architecture = None
    found = {name: tensor.shape for name, tensor in tensors.items() if tensor.dtype == np.float32}
    if architecture is None or found != architecture.weight_shapes():
        raise InputError(f"{path} does not hold the weights of a mines-env network")
    return Weights(architecture, tensors)


def number_table(weights: Weights) -> np.ndarray:
    """The features that a number starts with, in row `9 * count + unopened neighbours`."""
    counts, room = np.divmod(np.arange(81, dtype=np.float32), 9)
    amounts = np.stack([counts / 2, (room - counts) / 2, 2 * counts / np.maximum(room, 1)], axis=1)
    tensors = weights.tensors
    return (
        tensors["number_codes.weight"] + amounts @ tensors["number_amounts.weight"].T + tensors["number_amounts.bias"]
    )
