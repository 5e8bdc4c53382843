"""The network's forward pass without PyTorch, a board at a time, so that its features stay in the cache."""

import math
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from mines_agents.networks.graph.architecture import (
    CURVE_END,
    CURVE_HEIGHT,
    CURVE_SLOPE,
    LAST_SUM_SCALE,
    LOGIT_SCALE,
    MASKED,
    Weights,
    number_table,
)
from mines_agents.networks.graph.layers import (
    Updates,
    Workspace,
    add_row,
    copy_row,
    dot_rows,
    linear,
    new_rows,
    new_workspace,
    update,
)
from mines_agents.networks.graph.simd import LANES
from mines_agents.networks.graph.structure import Graph, build_graph
from mines_agents.networks.outputs import barred_cells, promised_starts
from mines_env.config import OPENED_MINE
from mines_env.plumbing.compiling import compiled, int64, kernel

_LOGIT, _VALUE, _RISK = range(3)
_CELLS_A_CALL = 2**17  # Python sees Ctrl-C only between calls.
# The first rows of the small layers. They share one table, since each array that is passed takes time to compile.
_NUMBERS, _BOARD_FACTS, _MINE_BALANCE, _ELBOW_ROOM, _PROMISE, _HEADS = accumulate((0, 81, 5, 5, 9, 1))


class Packed(NamedTuple):
    """Weights as compiled code wants them: a row for each input, and a last row for a layer's bias."""

    updates: Updates
    table: np.ndarray
    head_biases: tuple[np.float32, ...]
    rounds: int
    balance_turn: int
    mine_count: bool
    curved_values: bool


def pack(weights: Weights) -> Packed:
    shape, tensors = weights
    channels = shape.channels
    width = -(-shape.channels // LANES) * LANES

    def rows(*parts: np.ndarray) -> np.ndarray:
        joined = np.vstack(parts)
        padded = np.zeros((len(joined), width), np.float32)
        padded[:, :channels] = joined
        return padded

    def matrices(names: list[str], part: str) -> np.ndarray:
        padded = np.zeros((len(names), width, width), np.float32)
        padded[:, :channels, :channels] = [tensors[f"{name}.{part}.weight"].T for name in names]
        return padded

    turns = [name for turn in range(shape.rounds) for name in (shape.number_update(turn), shape.frontier_update(turn))]
    names = [shape.frontier_update(-1), *turns, *shape.last_updates]
    inner = np.concatenate([matrices(names, "own"), matrices(names, "around")], axis=1)
    inner[-shape.last_rounds :, width:] *= LAST_SUM_SCALE
    biases = rows(*(tensors[f"{name}.own.bias"] for name in names))
    return Packed(
        updates=Updates(
            inner=_aligned(inner),
            biases=biases,
            outer=_aligned(matrices(names, "out")),
            used=rows(np.ones(channels)),
            channels=channels,
            columns=tuple(range(0, width, LANES)),
        ),
        table=rows(
            number_table(weights),
            *(tensors["board_facts.weight"].T, tensors["board_facts.bias"]),
            *(tensors["mine_balance.weight"].T, tensors["mine_balance.bias"]),
            tensors["elbow_room.weight"],
            tensors.get("promise", np.zeros(channels)),
            *(tensors["heads.weight"], tensors["risk.weight"]),
        ),
        head_biases=(*tensors["heads.bias"], *tensors["risk.bias"]),
        rounds=shape.rounds,
        balance_turn=shape.balance_turn,
        mine_count=shape.mine_count,
        curved_values=shape.curved_values,
    )


def _aligned(array: np.ndarray) -> np.ndarray:
    """A copy in which no lanes straddle two lines of the cache."""
    memory = np.empty(array.size + LANES, np.float32)
    aligned = memory[-memory.ctypes.data // 4 % LANES :][: array.size].reshape(array.shape)
    aligned[:] = array
    return aligned


def forward(network: Packed, states: np.ndarray, mines: Any, promises_zero: Any, start: str) -> np.ndarray:
    """Logits, values and risks, as float32 (boards, 3, cells), for checked state layers."""
    promised = promised_starts(states, promises_zero)
    count = len(states)
    cells = math.prod(states.shape[1:])
    codes = states.reshape(count, cells)
    counts = np.broadcast_to(mines if network.mine_count else 0, count).astype(np.int64)
    outputs = np.zeros((count, 3, cells), np.float32)
    areas = (codes != OPENED_MINE).sum(axis=1)  # Without padding.
    size = max(1, _CELLS_A_CALL // cells)
    for first in range(0, count, size):
        part = slice(first, first + size)
        _forward_boards(network, states[part], areas[part], counts[part], promised[part], outputs[part])
    np.copyto(outputs[:, _LOGIT], MASKED, where=barred_cells(states, promised, start))
    return outputs


@compiled
def _forward_boards(
    network: Packed, states: np.ndarray, areas: np.ndarray, mines: np.ndarray, promised: np.ndarray, outputs: np.ndarray
) -> None:
    _, _, cells = outputs.shape
    _, width = network.table.shape
    numbers = new_rows(cells, width)
    unopened = new_rows(cells, width)
    work = new_workspace(cells, width)
    for board in range(len(states)):
        graph = build_graph(states[board : board + 1], True)
        _embed(network.table, graph, areas[board], mines[board], numbers, unopened, work.hidden)
        _think(network, graph, mines[board], promised[board], numbers, unopened, work)
        for row, place in enumerate(graph.places):
            for head, bias in enumerate(network.head_biases):
                outputs[board, head, place] = dot_rows(unopened, row, network.table, _HEADS + head) + bias
            outputs[board, _LOGIT, place] *= np.float32(LOGIT_SCALE)
            if network.curved_values:
                steep = min(max(CURVE_SLOPE * float(outputs[board, _VALUE, place]), -CURVE_END), CURVE_END)
                growth = math.exp(steep)
                outputs[board, _VALUE, place] = CURVE_HEIGHT * (growth - 1 / growth) / 2


@kernel
def _embed(
    table: np.ndarray, graph: Graph, area: int, mines: int, numbers: np.ndarray, unopened: np.ndarray, spare: np.ndarray
) -> None:
    starts = graph.number_to_frontier.starts
    for row, count in enumerate(graph.counts):
        copy_row(numbers, row, table, int64(_NUMBERS + 9 * count + starts[row + 1] - starts[row]))
    hidden = len(graph.places)
    interior = hidden - (len(graph.frontier_to_number.starts) - 1)
    inputs = (
        5 * mines / max(area, 1) - 1,
        mines / max(hidden, 1),
        2 / (1 + max(hidden - mines, 0)),
        1 / (1 + interior),
    )
    linear(table, int64(_BOARD_FACTS), inputs, spare)
    for row in range(hidden):
        copy_row(unopened, row, spare, int64(0))


@kernel
def _think(
    network: Packed,
    graph: Graph,
    mines: int,
    promised: bool,
    numbers: np.ndarray,
    unopened: np.ndarray,
    work: Workspace,
) -> None:
    gather = graph.number_to_frontier
    scatter = graph.frontier_to_number
    among = graph.unopened_to_unopened
    updates = network.updates
    table = network.table
    risk_bias = network.head_biases[_RISK]
    frontier = len(scatter.starts) - 1
    hidden = len(graph.places)
    last = 2 * network.rounds
    for step in range(last + 1):  # Each call is compiled anew, so one serves both halves of a round.
        cells, others, links = (numbers, unopened, gather) if step % 2 else (unopened, numbers, scatter)
        update(cells, others, links, updates, step, work)
        if network.mine_count and (step == last or 0 < step == 2 * network.balance_turn + 2):
            _balance(table, risk_bias, mines, unopened, frontier, hidden - frontier, work.hidden)
            for row in range(hidden if step == last else frontier):
                add_row(unopened, row, work.hidden, int64(0))
    for row in range(hidden):
        add_row(unopened, row, table, int64(_ELBOW_ROOM + among.starts[row + 1] - among.starts[row]))
        if promised:
            add_row(unopened, row, table, int64(_PROMISE))
    for step in range(last + 1, len(updates.biases)):
        update(unopened, unopened, among, updates, step, work)


@kernel
def _balance(
    table: np.ndarray, risk_bias: Any, mines: int, unopened: np.ndarray, frontier: int, interior: int, out: np.ndarray
) -> None:
    """Write a row that tells of the mines that the network's present beliefs leave over for the interior."""
    left = float(mines)
    for row in range(frontier):
        left -= 1 / (1 + math.exp(-dot_rows(unopened, row, table, int64(_HEADS + _RISK)) - risk_bias))
    density = min(max(left / (1 + interior), -1.0), 2.0)
    inputs = (2 * density, math.tanh(left / 2), math.tanh((interior - left) / 2), 1 / (1 + interior))
    linear(table, int64(_MINE_BALANCE), inputs, out)
