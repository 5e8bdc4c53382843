"""Which boards a run trains on. Small, dense boards teach the most a second, and it carries over."""

from dataclasses import replace

from mines_agents.run_folders.methods import METHODS, Drill
from mines_agents.run_folders.recipe import Stage
from mines_env.config import Configuration

_LARGEST_SIDE = 32


def default_curriculum(method: str, board: Configuration, from_scratch: bool) -> list[Stage]:
    """The run's board beside some drills, after a warm-up if the method has one and starts from scratch."""
    target = _trainable(board)
    if board.cells <= 36:
        return [Stage(1.0, [target])]
    drills = _boards(METHODS[method].drills)
    warm_up = _boards(METHODS[method].warm_up)
    main = Stage(1.0, list(dict.fromkeys([*drills, target])))
    return [Stage(0.1, warm_up), main] if from_scratch and warm_up else [main]


def slots_for(boards: list[Configuration], slots: int) -> list[int]:
    """Share out a batch so that each kind of board costs about as much to learn from as any other."""
    weights = [1 / board.cells for board in boards]
    shares = [1 + int((slots - len(boards)) * weight / sum(weights)) for weight in weights]
    shares[weights.index(max(weights))] += slots - sum(shares)
    return shares


def _boards(sizes: tuple[Drill, ...]) -> list[Configuration]:
    return [
        Configuration(width=width, height=height, mines=mines, first_click=rule) for width, height, mines, rule in sizes
    ]


def _trainable(board: Configuration) -> Configuration:
    """A very large board is stood in for by a smaller one of its density."""
    if max(board.shape) <= _LARGEST_SIDE:
        return board
    width = min(board.width, _LARGEST_SIDE)
    height = min(board.height, _LARGEST_SIDE)
    mines = min(round(board.mines * width * height / board.cells), width * height - 9)
    return replace(board, width=width, height=height, mines=mines)
