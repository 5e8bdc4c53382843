"""The graph network in PyTorch, for training and for devices other than the CPU. `architecture` describes it."""

import functools
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mines_agents.networks.base import Network, as_arrays, curved, keep_heap_warm, modules_in, parameters_in
from mines_agents.networks.graph.architecture import (
    LAST_SUM_SCALE,
    LOGIT_SCALE,
    LOGITS_A_VALUE,
    MASKED,
    NORM_EPSILON,
    Architecture,
    Weights,
    save_weights,
)
from mines_agents.networks.graph.inference import Packed, forward, pack
from mines_agents.networks.graph.structure import Graph, Links, build_graph
from mines_agents.networks.names import GRAPH
from mines_agents.networks.outputs import Outputs, barred_cells, promised_starts
from mines_agents.networks.storage import checksum
from mines_agents.plumbing.signals import uninterrupted
from mines_env.config import OPENED_MINE
from mines_env.plumbing.checks import InputError


def graph_on(device: torch.device, states: np.ndarray) -> Graph:
    def moved(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device)

    with uninterrupted():
        counts, places, *links = build_graph(states)
    moved_links = [Links(*map(moved, one)) for one in links]
    return Graph(moved(counts), moved(places), *moved_links)


class _NeighbourSum(torch.autograd.Function):
    """Sum each cell's neighbours. Being neighbours is mutual, so the gradient is the sum the other way."""

    @staticmethod
    def forward(context: Any, features: Tensor, links: Links, reverse: Links) -> Tensor:
        context.back = reverse, links
        return _sum_rows(features, links)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        if torch.is_grad_enabled():  # For a second derivative.
            return _NeighbourSum.apply(gradient, *context.back), None, None
        return _sum_rows(gradient, context.back[0]), None, None


def _sum_rows(rows: Tensor, links: Links) -> Tensor:
    rows = rows.detach().contiguous()
    return torch.embedding_bag(rows, links.neighbours, links.starts, include_last_offset=True)[0]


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
        hidden = (self.own(cells) + self.around(around)).relu_()
        return functional.layer_norm(cells + self.out(hidden), cells.shape[1:], eps=NORM_EPSILON)

    def fused(self) -> Callable[[Tensor, Tensor], Tensor]:
        """The same function in fewer and quicker steps. It calls no layer, so it would miss a hook."""
        bias = self.own.bias
        own = self.own.weight.T
        of_around = self.around.weight.T
        out = self.out.weight.T
        # PyTorch's quick normalisation needs a scale and a shift, so it gets some that change nothing.
        scale = torch.ones_like(bias)
        shift = torch.zeros_like(bias)

        def update(cells: Tensor, around: Tensor) -> Tensor:
            hidden = torch.addmm(bias, cells, own).addmm_(around, of_around).relu_()
            return torch.layer_norm(torch.addmm(cells, hidden, out), bias.shape, scale, shift, NORM_EPSILON)

        return update


def _is_as_built(part: nn.Module) -> bool:
    """PyTorch has no public way to ask for hooks, here or in `is_plain`."""
    is_ours = type(part) in (nn.Linear, _Update, nn.ModuleList, nn.Embedding, MinesweeperNetwork)
    has_hook = part._forward_hooks or part._forward_pre_hooks or part._backward_hooks or part._backward_pre_hooks
    return is_ours and not has_hook and "forward" not in vars(part)


class MinesweeperNetwork(Network):
    """The graph network of the given `Architecture`, with random weights."""

    name = GRAPH
    _packed_for: tuple[Any, Packed] | None = None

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
        self.further_updates = nn.ModuleList(_Update(channels) for _ in range(architecture.last_rounds - 1))
        if architecture.start == "learned":
            self.promise = nn.Parameter(torch.zeros(channels))  # Until it is trained, it changes no start.
        self.number_codes.weight.data *= 0.3
        self.elbow_room.weight.data.zero_()  # A random liking for edges or corners would take long to unlearn.
        self.heads.weight.data *= 0.1
        # What it has not learned of the balance would mislead on larger boards.
        for part in self.mine_balance.parameters():
            part.data.zero_()

    @property
    def fields(self) -> dict[str, Any]:
        return asdict(self.architecture)

    def tensors(self) -> dict[str, Tensor]:
        """If it plays its values, the logits' weights say so. Compiled code and ONNX then play it as any other."""
        tensors = {name: parameter.detach() for name, parameter in self.named_parameters()}
        if self.plays_values:
            for name in ("heads.weight", "heads.bias"):
                of_values = tensors[name][1]
                tensors[name] = torch.stack([of_values * (LOGITS_A_VALUE / LOGIT_SCALE), of_values])
        return tensors

    def weights(self) -> Weights:
        return Weights(self.architecture, as_arrays(self.tensors()))

    def weights_hash(self) -> str:
        return checksum(self.weights().tensors) if self.is_plain else ""

    def save(self, path: Path) -> None:
        save_weights(path, self.weights())

    def packed(self) -> Packed:
        """The weights as compiled code wants them. Packing is slow, so it waits for a change."""
        # The numbers are compared, since an edit of `.data` leaves no other trace.
        parameters = parameters_in(self)
        numbers = [one.numpy(force=True).tobytes() for one in parameters]
        known = self._packed_for
        present = (numbers, self.architecture, self.plays_values)
        if known is None or known[0] != present:
            known = (present, pack(self.weights()))
            self._packed_for = known
        return known[1]

    @property
    def _dtype(self) -> torch.dtype:
        return next(self.parameters()).dtype

    @property
    def is_plain(self) -> bool:
        """Whether its weights alone say what it computes: it has no hook, no changed part, and float32."""
        everywhere = nn.modules.module._has_any_global_hook()
        return (
            not (everywhere or torch.is_autocast_enabled("cpu"))
            and all(map(_is_as_built, modules_in(self)))
            and self._dtype == torch.float32
        )

    def forward(self, states: np.ndarray, mines: np.ndarray | int | None, promises_zero: Any = False) -> Outputs:
        return self._forward(self._checked(states, mines), mines, promises_zero).without(self.untrained)

    def infer(self, states: np.ndarray, mines: np.ndarray | int | None, promises_zero: Any = False) -> Outputs:
        """The same as a call. Compiled code, which is faster, stands in where that can make no difference."""
        if torch.is_grad_enabled() or not self.is_plain or self.device.type != "cpu":
            return self(states, mines, promises_zero)
        outputs = forward(self.packed(), self._checked(states, mines), mines, promises_zero, self.architecture.start)
        return Outputs(*torch.from_numpy(outputs).unbind(1)).without(self.untrained)

    def _checked(self, states: np.ndarray, mines: Any) -> np.ndarray:
        if self.architecture.mine_count and mines is None:
            raise InputError("this network needs the mine count: see MinesInObservation, or pass mines=")
        return np.require(states, np.uint8, ["C", "W"])

    def _forward(self, states: np.ndarray, mines: Any, promises_zero: Any) -> Outputs:
        keep_heap_warm()
        promised = promised_starts(states, promises_zero)
        shape = self.architecture
        device = self.device
        layer = functools.cache(self._fused_update) if self.is_plain else self.get_submodule
        graph = graph_on(device, states)
        gather = graph.number_to_frontier
        scatter = graph.frontier_to_number
        among = graph.unopened_to_unopened
        flat_states = states.reshape(len(states), -1)
        board_of = graph.places // flat_states.shape[1]
        frontier_size = len(scatter.starts) - 1
        frontier_boards = board_of[:frontier_size]
        totals = self._totals(flat_states, mines, board_of, frontier_size)

        numbers = self._embed_numbers(graph.counts, gather.starts.diff())
        unopened = self._embed_boards(*totals).index_select(0, board_of)
        around = _NeighbourSum.apply(numbers, scatter, gather)
        frontier = layer(shape.frontier_update(-1))(unopened[:frontier_size], around)
        for turn in range(shape.rounds):
            numbers = layer(shape.number_update(turn))(numbers, _NeighbourSum.apply(frontier, gather, scatter))
            frontier = layer(shape.frontier_update(turn))(frontier, _NeighbourSum.apply(numbers, scatter, gather))
            if turn == shape.balance_turn:
                frontier = frontier + self._balance(frontier, frontier_boards, totals).index_select(0, frontier_boards)

        by_board = self._balance(frontier, frontier_boards, totals)
        if shape.start == "learned":
            by_board = by_board + torch.from_numpy(promised).to(device)[:, None] * self.promise
        cells = torch.cat([frontier, unopened[frontier_size:]]) + by_board.index_select(0, board_of)
        cells = cells + self.elbow_room(among.starts.diff())
        for name in shape.last_updates:
            cells = layer(name)(cells, _NeighbourSum.apply(cells, among, among) * LAST_SUM_SCALE)
        logits, values = self.heads(cells).unbind(1)
        logits = LOGITS_A_VALUE * values if self.plays_values else LOGIT_SCALE * logits
        if shape.curved_values:
            values = curved(values)
        outputs = torch.stack([logits, values, self.risk(cells)[:, 0]])
        layers = outputs.new_zeros(3, states.size).index_copy_(1, graph.places, outputs)
        logits, values, risks = layers.view(3, len(states), -1)
        barred = torch.from_numpy(barred_cells(states, promised, shape.start)).to(device)
        return Outputs(logits=logits.masked_fill(barred, MASKED), values=values, risks=risks)

    def _fused_update(self, name: str) -> Any:
        return self.get_submodule(name).fused()  # type: ignore[operator]

    def _totals(self, flat_states: np.ndarray, mines: Any, board_of: Tensor, frontier_size: int) -> Tensor:
        """For each board: its mines, cells, unopened cells, and those of them off the frontier."""
        boards = len(flat_states)
        known = np.empty((2, boards), np.float32)
        known[0] = mines if self.architecture.mine_count else 0
        known[1] = np.count_nonzero(flat_states != OPENED_MINE, axis=1)
        unopened = [torch.bincount(part, minlength=boards) for part in (board_of, board_of[frontier_size:])]
        return torch.cat([torch.from_numpy(known).to(board_of.device), torch.stack(unopened)]).to(self._dtype)

    def _embed_numbers(self, counts: Tensor, room: Tensor) -> Tensor:
        amounts = torch.stack([counts / 2, (room - counts) / 2, 2 * counts / room], dim=1)
        return self.number_codes(9 * counts + room) + self.number_amounts(amounts.to(self._dtype))

    def _embed_boards(self, mines: Tensor, cells: Tensor, unopened: Tensor, interior: Tensor) -> Tensor:
        safe_left = (unopened - mines).clamp(min=0)
        inputs = [
            5 * mines / cells.clamp(min=1) - 1,
            mines / unopened.clamp(min=1),
            2 / (1 + safe_left),
            1 / (1 + interior),
        ]
        return self.board_facts(torch.stack(inputs, dim=1))

    def _balance(self, frontier: Tensor, frontier_boards: Tensor, totals: Tensor) -> Tensor:
        """Features of the mines that the network's present beliefs leave over for the interior."""
        mines = totals[0]
        interior = totals[3]
        if not self.architecture.mine_count:
            return frontier.new_zeros(len(mines), frontier.shape[1])
        # In place, because on MPS the other form returns uninitialised memory for an empty frontier.
        left = mines.clone().index_add_(0, frontier_boards, -self.risk(frontier)[:, 0].sigmoid().to(mines.dtype))
        density = (left / (1 + interior)).clamp(-1, 2)
        inputs = [2 * density, torch.tanh(left / 2), torch.tanh((interior - left) / 2), 1 / (1 + interior)]
        return self.mine_balance(torch.stack(inputs, dim=1))
