"""The graph network's shape, its weights as NumPy arrays, and what every way of running it shares.

The network is fully convolutional, with one output for each unopened cell, for any board size. Each
convolution is a sum over the neighbours, followed by 1x1 layers. So it is the same under all eight
symmetries of a board, and has few weights to learn. It runs in three steps:

1. Numbers and the frontier take turns to update from each other, for `rounds` rounds.
2. The mines that its own beliefs leave over for the interior are fed back to it.
3. All unopened cells update from each other, for `last_rounds` rounds.

`module` computes that in PyTorch, `inference` in Numba and `export` in ONNX. Tests hold them together.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mines_agents.networks.storage import load_tensors, save_tensors
from mines_agents.old_files.runs import upgraded_architecture
from mines_env.plumbing.checks import InputError, check_boolean, check_choice, check_integer

MASKED = -1e8  # A logit whose probability is exactly zero, and which keeps entropies finite.
SAME_LOGIT = 1e-3  # Cells that are alike differ by less, through rounding. The first of them is played.
LOGIT_SCALE = 3
LOGITS_A_VALUE = 100  # DQN has no logits of its own. A value that is higher by 0.01 counts as one more.
LAST_SUM_SCALE = 0.3
NORM_EPSILON = 1e-5
FIXED_INSET = 2
# A curved value is `CURVE_HEIGHT * sinh(CURVE_SLOPE * output)`. So an output of 1 is still a value of about 1.
CURVE_HEIGHT = 0.03
CURVE_SLOPE = 4
CURVE_END = 16.0  # It keeps the values finite.


@dataclass(frozen=True)
class Architecture:
    """The graph network's shape. `MinesweeperPolicy` takes these fields as a dict, and a recipe records them.

    Attributes:
        channels: Features for each cell.
        rounds: Exchanges between numbers and the frontier. Each widens the view by two cells.
        blocks: Sets of weights, which the rounds take in turn.
        mine_count: Whether the network is told how many mines the board has.
        last_rounds: Exchanges among unopened cells at the end, each with its own weights.
        start: What it does with a first click that is promised a zero. `"learned"`: it is told, and chooses.
            `"fixed"`: it opens (2, 2), as weights of format version 1 do. `"untold"`: it plays as on any board.
        curved_values: Whether its values are finer near 0, as DQN needs to tell a safe cell from a small risk.
    """

    channels: int = 32
    rounds: int = 6
    blocks: int = 2
    mine_count: bool = False
    last_rounds: int = 1
    start: str = "untold"
    curved_values: bool = False

    def __post_init__(self) -> None:
        check_integer("channels", self.channels, 1, 1024)
        check_integer("rounds", self.rounds, 1, 256)
        check_integer("blocks", self.blocks, 1, 256)
        check_integer("last_rounds", self.last_rounds, 1, 256)
        check_choice("start", self.start, ("learned", "fixed", "untold"))
        check_boolean("curved_values", self.curved_values)

    def number_update(self, turn: int) -> str:
        """The name of the weights by which numbers update in a round."""
        return f"number_updates.{turn % self.blocks}"

    def frontier_update(self, turn: int) -> str:
        """The same for the frontier, which also updates once before the rounds, as turn -1."""
        return f"frontier_updates.{(turn + 1) % self.blocks}"

    @property
    def last_updates(self) -> list[str]:
        """The names of the weights of the last rounds."""
        return ["last_update", *(f"further_updates.{turn}" for turn in range(self.last_rounds - 1))]

    @property
    def balance_turn(self) -> int:
        """The round after which the mines left are fed back: early enough to spread along the frontier."""
        return self.rounds - 3

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        """The name and shape of every weight."""
        channels = self.channels
        shapes: dict[str, tuple[int, ...]] = {"number_codes.weight": (81, channels), "elbow_room.weight": (9, channels)}
        layers = {"number_amounts": (channels, 3), "board_facts": (channels, 4), "mine_balance": (channels, 4)}
        layers |= {"heads": (2, channels), "risk": (1, channels)}
        blocks = range(self.blocks)
        for update in (*map(self.number_update, blocks), *map(self.frontier_update, blocks), *self.last_updates):
            layers[f"{update}.own"] = (channels, channels)
            shapes[f"{update}.around.weight"] = (channels, channels)
            shapes[f"{update}.out.weight"] = (channels, channels)
        for name, shape in layers.items():
            shapes[f"{name}.weight"] = shape
            shapes[f"{name}.bias"] = shape[:1]
        return shapes | ({"promise": (channels,)} if self.start == "learned" else {})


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
