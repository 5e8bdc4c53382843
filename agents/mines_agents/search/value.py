"""The fitted value of a position: the chance to win it, if 50/50s cost nothing.

A small network values each region, and their chances multiply. `python -m benchmarks.value` fits it.
"""

import functools
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from mines_agents.search.features import describe
from mines_env.plumbing.compiling import compiled, kernel
from mines_env.solver.clues import Position
from mines_env.solver.counting import Odds

WEIGHTS = Path(__file__).with_name("value.safetensors")
# The boards that it was fitted on. Elsewhere it is not used.
WIDTHS = (6, 30)
HEIGHTS = (6, 24)
DENSITIES = (0.1, 0.25)


class ValueNetwork(NamedTuple):
    """The network's layers, each float64 (inputs + 1, outputs) with the biases last."""

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray


NO_NETWORK = ValueNetwork(*np.empty((3, 0, 0)))


def value_network_for(shape: tuple[int, ...], mines: int) -> ValueNetwork:
    """The shipped network if it knows such boards, either way round, or else `NO_NETWORK`."""
    short, long = sorted(shape)
    is_known_size = HEIGHTS[0] <= short <= HEIGHTS[1] and long <= WIDTHS[1]
    return (
        load_value_network() if is_known_size and DENSITIES[0] <= mines / (short * long) <= DENSITIES[1] else NO_NETWORK
    )


@functools.cache
def load_value_network(path: Path = WEIGHTS) -> ValueNetwork:
    return ValueNetwork(**{name: layer.astype(np.float64) for name, layer in load_file(path).items()})


@compiled
def fitted_value(position: Position, odds: Odds, network: ValueNetwork) -> float:
    first = np.empty(network.first.shape[1])
    second = np.empty(network.second.shape[1])
    last = np.empty(1)
    rows = describe(position, odds)
    value = 1.0
    for region in range(len(rows)):
        _apply(network.first, rows[region], first)
        _activate(first)
        _apply(network.second, first, second)
        _activate(second)
        _apply(network.last, second, last)
        value /= 1 + math.exp(-last[0])
    return value


@kernel
def _apply(layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """Summed in a fixed order, unlike a library's product, so that a move is the same on any machine."""
    for column in range(len(outputs)):
        outputs[column] = layer[len(inputs), column]
    for row in range(len(inputs)):
        given = inputs[row]
        for column in range(len(outputs)):
            outputs[column] += given * layer[row, column]


@kernel
def _activate(values: np.ndarray) -> None:
    for index in range(len(values)):
        values[index] /= 1 + math.exp(-values[index])  # SiLU.
