"""SOAP (Vyas and others, 2024): Adam, run in the eigenbasis of each weight matrix's gradient statistics.

The network's square matrices are small and alike, so they are stacked and stepped together, at a
fraction of the cost of a library's loop over parameters. Other parameters get plain Adam.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_VARIANCE_DECAY = 0.99
_STATISTICS_DECAY = 0.98
_STEPS_BETWEEN_BASES = 10


class Soap(torch.optim.Optimizer):
    """Square matrices must share one size. Each group's state is kept under its first parameter."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, eps: float = 1e-8) -> None:
        everything = list(parameters)
        size = max(min(p.shape) for p in everything if p.ndim == 2 and p.shape[0] == p.shape[1])
        groups = [
            {"params": [p for p in everything if (p.shape == (size, size)) == square], "square": square}
            for square in (True, False)
        ]
        super().__init__(groups, {"lr": lr, "eps": eps})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            parameters = group["params"]
            state = self.state[group["params"][0]]
            gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
            gradient = torch.stack(gradients) if group["square"] else torch.cat([g.flatten() for g in gradients])
            if not state:
                state.update(step=torch.zeros(()), mean=torch.zeros_like(gradient), variance=torch.zeros_like(gradient))
            state["step"] += 1
            mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM) / (1 - _MOMENTUM ** state["step"].item())
            if group["square"]:
                left = _basis(state, "left", gradient)
                right = _basis(state, "right", gradient.mT)
                rotated = left.mT @ mean @ right / _spread(state, left.mT @ gradient @ right, group["eps"])
                update = left @ rotated @ right.mT
            else:
                update = mean / _spread(state, gradient, group["eps"])
            for parameter, change in zip(
                parameters, update.flatten().split([p.numel() for p in parameters]), strict=True
            ):
                parameter.sub_(change.view_as(parameter), alpha=group["lr"])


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
        state[basis] = torch.linalg.eigh(state[statistics].cpu().double())[1].flip(-1).float().to(gradient.device)
    else:
        state[statistics].mul_(_STATISTICS_DECAY).add_(gradient @ gradient.mT)
        if state["step"] % _STEPS_BETWEEN_BASES == 0:
            # Scaled and shifted, so that tiny or zero gradients leave the basis as it is.
            scaled = state[statistics] / state[statistics].amax((1, 2), keepdim=True).clamp(min=1e-30)
            state[basis] = torch.linalg.qr((scaled @ state[basis] + 1e-8 * state[basis]).cpu())[0].to(gradient.device)
    return state[basis]
