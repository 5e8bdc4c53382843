"""Any module from planes to two numbers a cell, as a `Network`."""

import copy
import itertools
import json
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mines_agents.networks.base import Network, as_arrays, curved, evaluating, keep_heap_warm
from mines_agents.networks.graph.architecture import LOGITS_A_VALUE, MASKED
from mines_agents.networks.names import PROBE, name_of
from mines_agents.networks.outputs import Outputs
from mines_agents.networks.planes import planes_of, random_views
from mines_agents.networks.storage import checksum, save_tensors
from mines_env.config import OPENED_MINE, UNOPENED
from mines_env.engine.observations import PLANES
from mines_env.plumbing.checks import InputError

_LONGEST_TRIED_SIDE = 32
_PROBE_TOLERANCE = 1e-3  # As a share of the largest output. Other processors round differently.
_PROBE_TOLERANCE_OF_HALF_PRECISION = 3e-2


class PlanesNetwork(Network):
    """Gives a module its planes, and masks its outputs.

    Attributes:
        make: The class or function that made the module.
        module: What it made.
        mine_count: Whether it is told how many mines a board has. One that trained without the count plays without it.
        curved_values: As in `Architecture`.
        padded_to: The height and width to which boards were padded in training, if they were. A deep module can tell
            padding from the end of its planes, so smaller boards are padded in play too.
    """

    mine_count: Tensor
    padded_to: Tensor

    def __init__(
        self,
        make: Callable[[], nn.Module],
        mine_count: bool = True,
        curved_values: bool = False,
        module: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.make = make
        self.curved_values = curved_values
        self.name = name_of(make)
        self.module = make() if module is None else module
        self._shape: tuple[int, ...] | None = None  # A size that the module has taken.
        self._is_half_precision = False
        if not isinstance(self.module, nn.Module):
            raise TypeError(f"network must make a torch.nn.Module, and {self.name} made {self.module!r}")
        if not list(self.module.parameters()):
            raise InputError(f"network has nothing to learn: {self.name} has no parameters")
        self.register_buffer("mine_count", torch.tensor(mine_count))
        self.register_buffer("padded_to", torch.zeros(2, dtype=torch.int64))

    @property
    def fields(self) -> dict[str, Any]:
        return {"curved_values": self.curved_values}

    def try_on(self, shape: tuple[int, int]) -> None:
        """Refuse a module that is wrong for this shape of board now, and not at its first move."""
        with torch.no_grad(), evaluating(self):
            self(np.full((3, *shape), UNOPENED, np.uint8), None)

    def stored_tensors(self) -> dict[str, Tensor]:
        shape = self._shape or self._needed_shape() or (9, 9)
        return self.state_dict() | {PROBE: self._probe(shape)}

    def require_outputs(self, stored: Tensor) -> None:
        """Refuse a module that has the stored weights, and computes something else with them."""
        found = self._probe(stored.shape[1:])
        tolerance = _PROBE_TOLERANCE_OF_HALF_PRECISION if self._is_half_precision else _PROBE_TOLERANCE
        if not torch.allclose(found, stored, rtol=0, atol=tolerance * stored.abs().max().item(), equal_nan=True):
            raise InputError(
                f"network {self.name} is not the one that was stored: the weights fit, but its outputs for a fixed "
                "board differ. Give the class as it was in training"
            )

    def weights_hash(self) -> str:
        return checksum(as_arrays(self.state_dict()))

    def save(self, path: Path) -> None:
        save_tensors(path, as_arrays(self.stored_tensors()), json.dumps({"network": self.name}))

    def forward(self, states: np.ndarray, mines: np.ndarray | int | None, promises_zero: Any = False) -> Outputs:
        keep_heap_warm()
        states = np.asarray(states, np.uint8)
        sizes = _sizes_of(states)
        counts = np.broadcast_to(mines if self.mine_count and mines is not None else 0, len(states))
        call = self._at_own_sizes if getattr(self.module, "takes_any_size", False) else self._padded
        logits, values = call(states, sizes, counts).flatten(2).unbind(1)
        if self.plays_values:
            logits = LOGITS_A_VALUE * values
        if self.curved_values:
            values = curved(values)
        opened = torch.from_numpy(states != UNOPENED).flatten(1).to(self.device)
        outputs = Outputs(logits=logits.masked_fill(opened, MASKED), values=values, risks=values)
        return outputs.without(self.untrained)

    @torch.no_grad()
    def _probe(self, shape: tuple[int, ...]) -> Tensor:
        """The outputs for a fixed pattern of codes, (2, height, width). They are from the CPU, which rounds least."""
        network = self if self.device.type == "cpu" else copy.deepcopy(self).cpu()
        cells = np.arange(math.prod(shape))
        states = (cells**2 % 13 % 7).astype(np.uint8).reshape(1, *shape)
        with evaluating(network):
            return network._numbers(torch.from_numpy(planes_of(states, len(cells) // 32)))[0]

    def _needed_shape(self) -> tuple[int, ...] | None:
        """A height and width that the module takes, if there is one. A dense layer takes only one."""
        sides = range(1, _LONGEST_TRIED_SIDE + 1)
        squarest_first = sorted(itertools.product(sides, sides), key=max)
        return next(filter(self._takes, [(9, 9), *squarest_first]), None)

    @torch.no_grad()
    def _takes(self, shape: tuple[int, ...]) -> bool:
        with evaluating(self), suppress(RuntimeError, ValueError):
            numbers = self._call(torch.zeros(2, PLANES, *shape, device=self.device))
            return getattr(numbers, "shape", None) == (2, 2, *shape)
        return False

    def _call(self, planes: Tensor) -> Any:
        return self.module(planes.to(next(self.module.parameters()).dtype))

    @property
    def _is_learning(self) -> bool:
        return self.training and torch.is_grad_enabled()

    def _at_own_sizes(self, states: np.ndarray, sizes: np.ndarray, mines: np.ndarray) -> Tensor:
        if (sizes == states.shape[1:]).all():
            return self._turned(states, sizes, mines)
        boards = []
        parts = []
        for height, width in np.unique(sizes, axis=0).tolist():
            alike = np.flatnonzero((sizes == (height, width)).all(axis=1))
            numbers = self._turned(states[alike, :height, :width], sizes[alike], mines[alike])
            boards.append(alike)
            parts.append(functional.pad(numbers, (0, states.shape[2] - width, 0, states.shape[1] - height)))
        order = torch.from_numpy(np.concatenate(boards).argsort()).to(self.device)
        return torch.cat(parts).index_select(0, order)

    def _padded(self, states: np.ndarray, sizes: np.ndarray, mines: np.ndarray) -> Tensor:
        height, width = states.shape[1:]
        if self._is_learning and (sizes != (height, width)).any():
            self.padded_to.copy_(torch.tensor([height, width]))
        least_height, least_width = self.padded_to.tolist()
        margins = [(0, 0), (0, max(least_height - height, 0)), (0, max(least_width - width, 0))]
        return self._turned(np.pad(states, margins, constant_values=OPENED_MINE), sizes, mines)[:, :, :height, :width]

    def _turned(self, states: np.ndarray, sizes: np.ndarray, mines: np.ndarray) -> Tensor:
        """The module's numbers. If it learns from turned boards, they are turned back."""
        if not (self.turns_boards and self._is_learning):
            return self._numbers(torch.from_numpy(planes_of(states, mines)).to(self.device))
        sources = random_views(sizes, states.shape[1:])
        turned = np.take_along_axis(states.reshape(sources.shape), sources, axis=1).reshape(states.shape)
        numbers = self._numbers(torch.from_numpy(planes_of(turned, mines)).to(self.device)).flatten(2)
        places = torch.from_numpy(sources).to(self.device)[:, None].expand_as(numbers)
        return torch.empty_like(numbers).scatter(2, places, numbers).unflatten(2, states.shape[1:])

    def _numbers(self, planes: Tensor) -> Tensor:
        boards, _, height, width = planes.shape
        wanted = f"(n, 2, height, width), which is {(boards, 2, height, width)} for planes of {tuple(planes.shape)}"
        try:
            numbers = self._call(planes)
        except RuntimeError as error:
            needed = None if self._takes((height, width)) else self._needed_shape()
            if needed is not None:
                raise InputError(
                    f"network {self.name} needs a board of {needed[1]}x{needed[0]}, and this one is {width}x{height}"
                ) from error
            error.add_note(f"{self.name} gets planes (n, {PLANES}, height, width), and must return {wanted}")
            raise
        if not isinstance(numbers, Tensor):
            raise InputError(f"network must return one tensor of {wanted}. {self.name} gave a {type(numbers).__name__}")
        if numbers.shape != (boards, 2, height, width):
            raise InputError(f"network must return the shape {wanted}. {self.name} gave {tuple(numbers.shape)}")
        self._shape = (height, width)
        self._is_half_precision = numbers.element_size() == 2
        return numbers.float()


def _sizes_of(states: np.ndarray) -> np.ndarray:
    """The height and width of each board within its padding, (n, 2)."""
    is_padding = states == OPENED_MINE
    rows_below = is_padding.all(axis=2)[:, ::-1].argmin(axis=1)
    columns_beside = is_padding.all(axis=1)[:, ::-1].argmin(axis=1)
    return np.subtract(states.shape[1:], np.column_stack([rows_below, columns_beside]))
