"""SOAP (Vyas and others, 2024): Adam, run in the eigenbasis of each weight matrix's gradient statistics.

Matrices of one shape are stacked and stepped together, at a fraction of the cost of a library's loop over parameters.
Other parameters get plain Adam.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from mines_agents.networks.base import widened
from mines_agents.networks.outputs import diverged

_VARIANCE_DECAY = 0.99
_STATISTICS_DECAY = 0.98
_STEPS_BETWEEN_BASES = 10
_LONGEST_SIDE = 1024  # The basis of a longer one costs more than it gives.


class Soap(torch.optim.Optimizer):
    """It takes any module's parameters, or groups of them as PyTorch's optimizers do.

    Each group is split into its matrices of each shape, and the rest. The state of a part is kept under its first
    parameter. A parameter that does not require a gradient stays as it is. `weight_decay` is as in AdamW.

    The graph network does best if only its largest square matrices count as such. With `every_matrix` all do, and a
    convolution's kernel is a matrix with a row for each output.
    """

    def __init__(
        self,
        parameters: Iterable[Any],
        lr: float,
        eps: float = 1e-8,
        momentum: float = 0.9,
        weight_decay: float = 0.0,
        every_matrix: bool = False,
    ) -> None:
        numbers = {"lr": lr, "eps": eps, "momentum": momentum, "weight_decay": weight_decay}
        super().__init__(parameters, numbers | {"every_matrix": every_matrix})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:  # Saved models of version 0.3 lack these.
            group.setdefault("momentum", 0.9)
            group.setdefault("weight_decay", 0.0)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        super().add_param_group(param_group)
        group = self.param_groups.pop()
        group.pop("param_names", None)
        shapes = _matrix_shapes(group["params"], group["every_matrix"])
        for shape in shapes:
            matrices = [one for one in group["params"] if one.shape == shape]
            self.param_groups.append(group | {"params": matrices, "square": True})
        rest = [one for one in group["params"] if one.shape not in shapes]
        if rest:
            self.param_groups.append(group | {"params": rest, "square": False})

    def step(self, closure: Any = None) -> Any:
        loss = None if closure is None else closure()
        with torch.no_grad():
            for group in self.param_groups:
                self._step_group(group)
        return loss

    def _step_group(self, group: dict[str, Any]) -> None:
        parameters = group["params"]
        changes = self._update_of(group).flatten().split([one.numel() for one in parameters])
        for parameter, change in zip(parameters, changes, strict=True):
            if parameter.requires_grad:
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.sub_(change.view_as(parameter), alpha=group["lr"])

    def _update_of(self, group: dict[str, Any]) -> Tensor:
        gradients = [torch.zeros_like(one) if one.grad is None else one.grad for one in group["params"]]
        gradients = list(map(widened, gradients))
        if group["square"]:
            gradient = torch.stack(gradients).flatten(2)
        else:
            gradient = torch.cat([one.flatten() for one in gradients])
        state = self.state[group["params"][0]]
        if not state:
            state.update(step=torch.zeros(()), mean=torch.zeros_like(gradient), variance=torch.zeros_like(gradient))
        if state["mean"].dtype != gradient.dtype:  # Loading gives a state the type of its parameter.
            state.update({name: widened(tensor) for name, tensor in state.items()})
        state["step"] += 1
        momentum = group["momentum"]
        mean = state["mean"].lerp_(gradient, 1 - momentum) / (1 - momentum ** state["step"].item())
        if not group["square"]:
            return mean / _spread(state, gradient, group["eps"])
        left = _basis(state, "left", gradient)
        right = _basis(state, "right", gradient.mT)
        rotated = left.mT @ mean @ right / _spread(state, left.mT @ gradient @ right, group["eps"])
        return left @ rotated @ right.mT


def descend(optimizer: torch.optim.Optimizer, loss: Tensor, max_grad_norm: float) -> None:
    """Take one step, with a clipped gradient."""
    optimizer.zero_grad()
    loss.backward()
    parameters = [one for group in optimizer.param_groups for one in group["params"]]
    if not torch.nn.utils.clip_grad_norm_(parameters, max_grad_norm).isfinite():
        raise diverged("gradients")
    optimizer.step()


def updates_of(optimizer: torch.optim.Optimizer) -> int:
    """How many steps an optimizer of Adam's kind has taken."""
    return max((int(state.get("step", 0)) for state in optimizer.state.values()), default=0)


def _matrix_shapes(parameters: list[Tensor], every_matrix: bool) -> list[tuple[int, ...]]:
    shapes = list(dict.fromkeys(tuple(one.shape) for one in parameters if one.ndim >= 2))
    if every_matrix:
        return [shape for shape in shapes if max(shape[0], math.prod(shape[1:])) <= _LONGEST_SIDE]
    squares = [shape for shape in shapes if shape == (shape[0], shape[0])]
    return [max(squares)] if squares else []


def _spread(state: dict[str, Tensor], gradient: Tensor, eps: float) -> Tensor:
    variance = state["variance"].lerp_(gradient.square(), 1 - _VARIANCE_DECAY)
    return (variance / (1 - _VARIANCE_DECAY ** state["step"].item())).sqrt() + eps


def _basis(state: dict[str, Tensor], side: str, gradient: Tensor) -> Tensor:
    """Eigenvectors of the running `gradient @ gradient.T`, kept fresh by an occasional power iteration."""
    statistics = f"{side}_statistics"
    basis = f"{side}_basis"
    if statistics not in state:
        state[statistics] = gradient @ gradient.mT
        # Both factorisations run on the CPU, since Apple's MPS lacks them and float64.
        state[basis] = torch.linalg.eigh(state[statistics].cpu().double())[1].flip(-1).to(gradient)
    else:
        state[statistics].mul_(_STATISTICS_DECAY).add_(gradient @ gradient.mT)
        if state["step"] % _STEPS_BETWEEN_BASES == 0:
            # Scaled and shifted, so that tiny or zero gradients leave the basis as it is.
            scaled = state[statistics] / state[statistics].amax((1, 2), keepdim=True).clamp(min=1e-30)
            state[basis] = torch.linalg.qr((scaled @ state[basis] + 1e-8 * state[basis]).cpu())[0].to(gradient.device)
    return state[basis]
