"""The network: fully convolutional, with one output for each unopened cell, for any board size.

Each convolution has one 3x3 kernel of equal weights, a sum over the neighbours, followed by 1x1 layers.
So the network is the same under all eight symmetries of a board, and has few weights to learn. Numbers
and the unopened cells beside them take turns to update from each other, for a number of rounds.
"""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mines_agents.network.graph import Links, build_graph
from mines_env._support.checks import check_integer
from mines_env.config import OPENED_MINE, UNOPENED

MASKED = -1e8  # A logit whose probability is exactly zero, and which keeps entropies finite.


@dataclass(frozen=True)
class Architecture:
    """A network's shape.

    Attributes:
        channels: Features for each cell.
        rounds: Exchanges between numbers and unopened cells. Each widens the view by two cells.
        blocks: Sets of weights, which the rounds take in turn.
        mine_count: Whether the network is told how many mines the board has.
    """

    channels: int = 32
    rounds: int = 6
    blocks: int = 2
    mine_count: bool = False

    def __post_init__(self) -> None:
        check_integer("channels", self.channels, 1, 1024)
        check_integer("rounds", self.rounds, 1, 256)
        check_integer("blocks", self.blocks, 1, self.rounds)


class Outputs(NamedTuple):
    """Each is (boards, cells)."""

    logits: Tensor  # The policy. `MASKED` where a cell is not unopened.
    values: Tensor  # What opening the cell is worth; PPO trains it.
    risks: Tensor  # The logit of a mine; imitation trains it.


class _NeighbourSum(torch.autograd.Function):
    """Sum each cell's neighbours. Being neighbours is mutual, so the gradient is the sum the other way."""

    @staticmethod
    def forward(context: Any, features: Tensor, links: Links, reverse: Links) -> Tensor:
        context.reverse = reverse
        return _sum_rows(features, links)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _sum_rows(gradient, context.reverse), None, None


def _sum_rows(rows: Tensor, links: Links) -> Tensor:
    rows = rows.detach().contiguous()
    return functional.embedding_bag(links.neighbours, rows, links.starts, mode="sum", include_last_offset=True)


@functools.cache
def _keep_heap_warm() -> None:
    """Free one large block. glibc then stops returning smaller ones to the system, and faulting them in again."""
    np.empty(30 * 2**20, np.uint8)


class _Update(nn.Module):
    """A residual update of each cell from itself and the sum of its neighbours."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.own = nn.Linear(channels, channels)
        self.around = nn.Linear(channels, channels, bias=False)
        self.out = nn.Linear(channels, channels, bias=False)
        self.around.weight.data *= 0.5
        self.out.weight.data *= 0.5

    def forward(self, cells: Tensor, around: Tensor) -> Tensor:
        hidden = self.own(cells).addmm_(around, self.around.weight.T).relu_()
        return _normalised(torch.addmm(cells, hidden, self.out.weight.T))


def _normalised(rows: Tensor) -> Tensor:
    if rows.requires_grad:
        return functional.layer_norm(rows, rows.shape[1:])
    # The same in place, which is about three times faster on rows this short.
    average = rows.new_full((rows.shape[1], 1), 1 / rows.shape[1])
    rows -= rows @ average
    return rows.mul_((rows.square() @ average).add_(1e-5).rsqrt_())


class MinesweeperNetwork(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        channels = architecture.channels
        self.number_codes = nn.Embedding(9 * 9, channels)
        self.number_amounts = nn.Linear(3, channels)
        self.board_facts = nn.Linear(4, channels)
        self.number_updates = nn.ModuleList(_Update(channels) for _ in range(architecture.blocks))
        self.frontier_updates = nn.ModuleList(_Update(channels) for _ in range(architecture.blocks))
        self.mine_balance = nn.Linear(4, channels)
        self.elbow_room = nn.Embedding(9, channels)
        self.last_update = _Update(channels)
        self.heads = nn.Linear(channels, 2)
        self.risk = nn.Linear(channels, 1)
        self.number_codes.weight.data *= 0.3
        self.elbow_room.weight.data *= 0.3
        self.heads.weight.data *= 0.1

    def forward(self, states: np.ndarray, mines: np.ndarray | int | None) -> Outputs:
        """Judge uint8 (boards, height, width) state layers, whose boards hold `mines` mines."""
        _keep_heap_warm()
        device = self.risk.weight.device
        graph = build_graph(states, device)
        gather, scatter, among = (graph.number_to_frontier, graph.frontier_to_number, graph.unopened_to_unopened)
        flat_states = states.reshape(len(states), -1)
        board_of = graph.places // flat_states.shape[1]
        frontier_size = len(scatter.starts) - 1
        frontier_boards = board_of[:frontier_size]
        totals = self._totals(flat_states, mines, board_of, frontier_size)

        numbers = self._embed_numbers(graph.counts, gather.starts.diff())
        unopened = self._embed_boards(*totals).index_select(0, board_of)
        frontier = self.frontier_updates[0](unopened[:frontier_size], _NeighbourSum.apply(numbers, scatter, gather))
        rounds, blocks = self.architecture.rounds, self.architecture.blocks
        for turn in range(rounds):
            numbers = self.number_updates[turn % blocks](numbers, _NeighbourSum.apply(frontier, gather, scatter))
            around = _NeighbourSum.apply(numbers, scatter, gather)
            frontier = self.frontier_updates[(turn + 1) % blocks](frontier, around)
            if turn == rounds - 3:  # Early enough for the balance to spread along the frontier.
                frontier = frontier + self._balance(frontier, frontier_boards, totals).index_select(0, frontier_boards)

        cells = torch.cat([frontier, unopened[frontier_size:]]) + self.elbow_room(among.starts.diff())
        cells = cells + self._balance(frontier, frontier_boards, totals).index_select(0, board_of)
        cells = self.last_update(cells, _NeighbourSum.apply(cells, among, among) * 0.3)
        outputs = torch.cat([self.heads(cells), self.risk(cells)], dim=1).T
        logits, values, risks = (
            outputs.new_zeros(3, states.size).index_copy(1, graph.places, outputs).view(3, len(states), -1)
        )
        opened = torch.from_numpy(flat_states != UNOPENED).to(device)
        return Outputs((3 * logits).masked_fill(opened, MASKED), values, risks)

    def _totals(self, flat_states: np.ndarray, mines: Any, board_of: Tensor, frontier_size: int) -> Tensor:
        """For each board: its mines, cells, unopened cells, and those of them off the frontier."""
        if self.architecture.mine_count and mines is None:
            raise ValueError("this network needs the mine count: see MinesInObservation, or pass mines=")
        boards = len(flat_states)
        known = np.empty((2, boards), np.float32)
        known[0] = mines if self.architecture.mine_count else 0
        known[1] = np.count_nonzero(flat_states != OPENED_MINE, axis=1)
        unopened = [torch.bincount(part, minlength=boards) for part in (board_of, board_of[frontier_size:])]
        return torch.cat([torch.from_numpy(known).to(board_of.device), torch.stack(unopened)])

    def _embed_numbers(self, counts: Tensor, room: Tensor) -> Tensor:
        amounts = torch.stack([counts / 2, (room - counts) / 2, 2 * counts / room], dim=1)
        return self.number_codes(9 * counts + room) + self.number_amounts(amounts)

    def _embed_boards(self, mines: Tensor, cells: Tensor, unopened: Tensor, interior: Tensor) -> Tensor:
        safe_left = (unopened - mines).clamp(min=0)
        facts = [
            5 * mines / cells.clamp(min=1) - 1,
            mines / unopened.clamp(min=1),
            2 / (1 + safe_left),
            1 / (1 + interior),
        ]
        return self.board_facts(torch.stack(facts, dim=1))

    def _balance(self, frontier: Tensor, frontier_boards: Tensor, totals: Tensor) -> Tensor:
        """Features of the mines that the network's present beliefs leave over for the interior."""
        mines, interior = totals[0], totals[3]
        if not self.architecture.mine_count:
            return frontier.new_zeros(len(mines), frontier.shape[1])
        left = mines.index_add(0, frontier_boards, -self.risk(frontier)[:, 0].sigmoid())
        density = (left / (1 + interior)).clamp(-1, 2)
        facts = [2 * density, torch.tanh(left / 2), torch.tanh((interior - left) / 2), 1 / (1 + interior)]
        return self.mine_balance(torch.stack(facts, dim=1))
