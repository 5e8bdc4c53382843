"""Which boards a run trains on. Small, dense boards teach the most a second, and it carries over."""

from collections.abc import Sequence
from dataclasses import replace

from mines_agents.network.names import GRAPH
from mines_agents.run_folders.methods import METHODS, Drill
from mines_env.config import Configuration

_LARGEST_SIDE = 32
_MOST_CELLS_WITHOUT_DRILLS = 36


def with_drills(method: str, board: Configuration) -> list[Configuration]:
    """The method's drills, and last the board. A small board is its own drill."""
    if board.cells <= _MOST_CELLS_WITHOUT_DRILLS:
        return [board]
    drills = [_board_of(drill, board) for drill in METHODS[method].drills]
    return [*(drill for drill in drills if drill != board), board]


def fits_into(board: Configuration, other: Configuration) -> bool:
    return board.width <= other.width and board.height <= other.height


def curriculum_within(method: str, board: Configuration) -> list[Configuration]:
    """Those of the same that fit into the board, so that it needs no padding."""
    return [one for one in with_drills(method, board) if fits_into(one, board)]


def default_curriculum(method: str, board: Configuration, network: str = GRAPH) -> list[Configuration]:
    """The boards of a run. Only the graph network is sure to take larger boards than its own."""
    if method == "imitation" and network == GRAPH:
        return with_drills(method, trainable(board))
    return curriculum_within(method, trainable(board))


def slots_for(boards: Sequence[Configuration], slots: int, halved: Configuration | None = None) -> list[int]:
    """Share out a batch so that each kind of board costs about as much to learn from as any other."""
    weights = [(0.5 if board == halved else 1) / board.cells for board in boards]
    shares = [1 + int((slots - len(boards)) * weight / sum(weights)) for weight in weights]
    shares[weights.index(max(weights))] += slots - sum(shares)
    return shares


def _board_of(drill: Drill, beside: Configuration) -> Configuration:
    rule = "opening" if beside.promises_zero else beside.first_click
    return Configuration(
        width=drill.width, height=drill.height, mines=drill.mines, first_click=drill.first_click or rule
    )


def trainable(board: Configuration) -> Configuration:
    """A very large board is stood in for by a smaller one of its density."""
    if max(board.shape) <= _LARGEST_SIDE:
        return board
    width = min(board.width, _LARGEST_SIDE)
    height = min(board.height, _LARGEST_SIDE)
    mines = min(round(board.mines * width * height / board.cells), width * height - 9)
    return replace(board, width=width, height=height, mines=mines)
