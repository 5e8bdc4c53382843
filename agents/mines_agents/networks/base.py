"""What policies, learners and agents ask of a network, and where PyTorch computes it."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mines_agents.networks.graph.architecture import CURVE_END, CURVE_HEIGHT, CURVE_SLOPE, Weights
from mines_agents.networks.outputs import Outputs
from mines_env.plumbing.checks import InputError


def check_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise InputError(f"device {name!r} is not available ({reason}); 'cpu' always is") from None
    return device


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@functools.cache
def keep_heap_warm() -> None:
    """Free one large block. glibc then stops returning smaller ones to the system, and faulting them in again."""
    np.empty(30 * 2**20, np.uint8)


class Network(nn.Module):
    """Gives outputs for every cell of a batch of boards.

    Attributes:
        name: `"graph"`, `"conv"`, or `module:name`.
        untrained: `"values"` or `"risks"`, if training left that output as noise. It is then None. To train it
            yourself, set this to None.
        plays_values: Whether its logits are made from its values, as DQN needs.
        turns_boards: Whether it learns from each board turned and mirrored at random. The graph network is the same in
            every such view, and takes no notice.
    """

    name: str
    untrained: str | None = None
    plays_values = False
    turns_boards = False

    def forward(self, states: np.ndarray, mines: np.ndarray | int | None, promises_zero: Any = False) -> Outputs:
        """The outputs for uint8 (boards, height, width) state layers.

        `mines` and `promises_zero`, as in `Configuration`, are one for all the boards or one for each.
        """
        raise NotImplementedError

    def infer(self, states: np.ndarray, mines: np.ndarray | int | None, promises_zero: Any = False) -> Outputs:
        """The same as a call, by the quickest way that the network has."""
        return self(states, mines, promises_zero)

    @property
    def fields(self) -> dict[str, Any]:
        """Its `architecture`, as a recipe or `policy_kwargs` has it."""
        raise NotImplementedError

    def weights(self) -> Weights:
        """The present weights, which play without PyTorch. On the CPU they share the module's memory."""
        raise InputError(f"only the graph network can be run without PyTorch, and this one is {self.name}")

    def tensors(self) -> dict[str, Tensor]:
        """The parameters and buffers, for another network of its kind to load."""
        return self.state_dict()

    def stored_tensors(self) -> dict[str, Tensor]:
        """The same for a file, with whatever else proves later that a network is this one."""
        return self.tensors()

    def weights_hash(self) -> str:
        """The SHA-256 of all that it has learned, or nothing while a hook may change its play."""
        raise NotImplementedError

    def save(self, path: Path) -> None:
        """Write the weights file of a run folder."""
        raise NotImplementedError

    @property
    def is_plain(self) -> bool:
        """Whether our compiled code can compute it from its weights alone."""
        return False

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @torch.no_grad()
    def arrays(self, states: np.ndarray, mines: int, promises_zero: bool) -> Outputs:
        """The outputs in evaluation mode, as NumPy arrays of float32."""
        with evaluating(self):
            outputs = self.infer(states, mines, promises_zero)
        return Outputs(*(None if one is None else one.float().cpu().numpy() for one in outputs))


def curved(outputs: Tensor) -> Tensor:
    """The gradient passes as if there were no curve. A squared error then weighs most where outcomes vary least."""
    fixed = outputs.detach()
    return CURVE_HEIGHT * (CURVE_SLOPE * fixed).clamp(-CURVE_END, CURVE_END).sinh() + (outputs - fixed)


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Evaluation mode for a while. Each part then has the mode that it had."""
    in_training = [part for part in modules_in(module) if part.training]
    if in_training:
        module.eval()
    try:
        yield
    finally:
        for part in in_training:
            part.training = True


def modules_in(module: nn.Module) -> list[nn.Module]:
    """What `module.modules()` yields, which is several times too slow to be asked for at every move."""
    parts = [module]
    for part in parts:
        if part._modules:
            parts += [child for child in part._modules.values() if child is not None]
    return parts


def parameters_in(module: nn.Module) -> list[Tensor]:
    """The same for `module.parameters()`."""
    return [one for part in modules_in(module) for one in part._parameters.values() if one is not None]


def as_arrays(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: widened(tensor).numpy(force=True) for name, tensor in tensors.items()}


def widened(tensor: Tensor) -> Tensor:
    """float32 in place of half precision, which NumPy and PyTorch's factorisations lack."""
    return tensor.float() if tensor.dtype in (torch.bfloat16, torch.float16) else tensor
