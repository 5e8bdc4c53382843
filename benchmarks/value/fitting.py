"""Fit a network to the equations of `games`, by temporal differences."""

import numpy as np
import torch
from torch import nn

from benchmarks.value.games import Batch
from mines_agents.search.features import FEATURES
from mines_agents.search.value import ValueNetwork

_WIDTHS = (64, 32)
_LEARNING_RATE = 0.002
_LEVEL = 0
_RANKING = 1
_ANCHOR = 0.05  # The weight of the ranking output's level in its loss.


class Network(nn.Module):
    """Two values of a position. One gets the level right, and stands on the right of the equations.

    The other is what look-ahead uses, and is fitted to the differences between rival guesses. An error that they all
    share does it no harm, and so cannot bend it.
    """

    def __init__(self, sample: Batch) -> None:
        super().__init__()
        rows = torch.from_numpy(sample.left_rows).float()
        self.mean = nn.Buffer(rows.mean(0))
        self.spread = nn.Buffer(rows.std(0) + 0.01)
        first, second = _WIDTHS
        self.layers = nn.Sequential(
            nn.Linear(FEATURES, first), nn.SiLU(), nn.Linear(first, second), nn.SiLU(), nn.Linear(second, 2)
        )

    def forward(self, rows: torch.Tensor, owners: torch.Tensor, positions: int) -> torch.Tensor:
        logs = nn.functional.logsigmoid(self.layers((rows.float() - self.mean) / self.spread))
        return _sum_by(logs, owners, positions).exp()

    @torch.no_grad()
    def network(self, output: int = _RANKING) -> ValueNetwork:
        first, second, last = (torch.vstack([layer.weight.T, layer.bias]) for layer in self.layers[::2])
        first[:-1] /= self.spread[:, None]
        first[-1] -= self.mean @ first[:-1]
        layers = (first, second, last[:, [output]])
        return ValueNetwork(*(np.ascontiguousarray(layer.numpy(), np.float64) for layer in layers))


def fit(network: Network, batches: list[Batch], steps: int) -> np.ndarray:
    """Return the root of each output's mean squared error, over the last steps."""
    optimizer = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, steps, pct_start=0.05)
    errors = []
    for index in torch.randint(len(batches), (steps,)).tolist():
        level, ranking, anchor = losses(network, batches[index])
        optimizer.zero_grad()
        (level + ranking + _ANCHOR * anchor).backward()
        optimizer.step()
        schedule.step()
        errors.append((level.item(), ranking.item()))
    return np.sqrt(np.mean(errors[-steps // 10 :], axis=0))


def losses(network: Network, arrays: Batch) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    batch = Batch(*map(torch.from_numpy, arrays))
    count = len(arrays.families)
    with torch.no_grad():
        values = network(batch.right_rows, batch.right_owners, len(batch.weights))[:, _LEVEL]
        targets = _sum_by(batch.weights * values, batch.equations, count)
    errors = network(batch.left_rows, batch.left_owners, count) - targets[:, None]
    ranking = errors[:, _RANKING]
    families = int(arrays.families.max()) + 1
    sizes = torch.bincount(batch.families).clamp(min=1)
    shared = (_sum_by(ranking, batch.families, families) / sizes)[batch.families]
    return errors[:, _LEVEL].square().mean(), (ranking - shared).square().mean(), ranking.square().mean()


def _sum_by(values: torch.Tensor, groups: torch.Tensor, count: int) -> torch.Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add(0, groups, values)
