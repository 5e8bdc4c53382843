"""What imitation minimises. Each argument is (boards, cells)."""

from torch import Tensor
from torch.nn import functional

from mines_agents.network.architecture import MASKED


def move_loss(logits: Tensor, right_moves: Tensor) -> Tensor:
    """Minus the log of the probability of any right move."""
    return (logits.logsumexp(dim=1) - logits.masked_fill(~right_moves, MASKED).logsumexp(dim=1)).mean()


def each_safe_loss(logits: Tensor, safe: Tensor) -> Tensor:
    """The move's loss if each safe cell were the only one. Without it, a cell that is never urgent is overlooked."""
    others = logits.masked_fill(safe, MASKED).logsumexp(dim=1, keepdim=True)
    return ((functional.softplus(others - logits) * safe).sum(dim=1) / safe.sum(dim=1).clamp(min=1)).mean()


def regret_loss(logits: Tensor, regrets: Tensor) -> Tensor:
    """The expected regret of a choice among the weighed guesses. A near tie then costs little, and a bad guess much."""
    return (logits.masked_fill(regrets.isnan(), MASKED).softmax(dim=1) * regrets.nan_to_num()).sum(dim=1).mean()


def risk_loss(predicted: Tensor, risks: Tensor) -> Tensor:
    known = ~risks.isnan()
    return functional.binary_cross_entropy_with_logits(predicted[known], risks[known], reduction="sum") / max(
        1, int(known.sum())
    )
