"""Which boards a run trains on. Small, dense boards teach the most a second, and it carries over."""

from dataclasses import replace

from mines_agents.training.recipe import Stage
from mines_env.config import Configuration

_WARM_UP = ((6, 6, 6, "safe"), (7, 7, 10, "safe"))
# Some drills promise the first click a zero. A network so learns both ways to start, and meets fewer blind guesses.
_DRILLS = {
    "ppo": ((8, 8, 13, "safe"), (8, 8, 14, "opening"), (10, 10, 23, "opening")),
    "imitation": ((8, 8, 13, "safe"), (10, 10, 21, "safe"), (14, 14, 42, "opening")),
}
_LARGEST_SIDE = 32


def default_curriculum(method: str, board: Configuration, from_scratch: bool) -> list[Stage]:
    """The run's board beside some drills, after a warm-up on the smallest boards for PPO from scratch."""
    target = _trainable(board)
    if board.cells <= 36:
        return [Stage(1.0, [target])]
    main = Stage(1.0, list(dict.fromkeys([*_boards(_DRILLS[method]), target])))
    return [Stage(0.1, _boards(_WARM_UP)), main] if from_scratch and method == "ppo" else [main]


def slots_for(boards: list[Configuration], slots: int) -> list[int]:
    """Share out a batch so that each kind of board costs about as much to learn from as any other."""
    weights = [1 / board.cells for board in boards]
    shares = [1 + int((slots - len(boards)) * weight / sum(weights)) for weight in weights]
    shares[weights.index(max(weights))] += slots - sum(shares)
    return shares


def _boards(sizes: tuple[tuple[int, int, int, str], ...]) -> list[Configuration]:
    return [
        Configuration(width=width, height=height, mines=mines, first_click=rule) for width, height, mines, rule in sizes
    ]


def _trainable(board: Configuration) -> Configuration:
    """A very large board is stood in for by a smaller one of its density."""
    if max(board.shape) <= _LARGEST_SIDE:
        return board
    width, height = min(board.width, _LARGEST_SIDE), min(board.height, _LARGEST_SIDE)
    mines = min(round(board.mines * width * height / board.cells), width * height - 9)
    return replace(board, width=width, height=height, mines=mines)
