"""The chances of many positions in one compiled call, which skips the counting where a move told nothing new."""

import numpy as np

from mines_env.plumbing.compiling import compiled, int64, kernel
from mines_env.solver.clues import SAFE, Position, read_position, settle_fully
from mines_env.solver.counting import FULL_BUDGET, count_layouts

SAME_CHANCE = 1e-9
HEIGHT, WIDTH, MINES = range(3)  # Columns of `boards`.

_CACHE_HEAD = 2  # A cache holds a settled position's stride and mines, and then its clues.


def new_caches(count: int, shape: tuple[int, ...]) -> np.ndarray:
    return np.zeros((count, _CACHE_HEAD + (shape[0] + 2) * (shape[1] + 2)), np.int32)


def chances_of(states: np.ndarray, mines: np.ndarray | int, budget: int = FULL_BUDGET) -> tuple[np.ndarray, np.ndarray]:
    """For checked state layers, (n, height, width): their chances, and each one's `Odds.log_layouts`."""
    count, *shape = states.shape
    boards = np.empty((count, 3), np.int64)
    chances = np.empty(states.shape)
    log_layouts = np.empty(count)
    boards[:, :MINES] = shape
    boards[:, MINES] = mines
    rows = (count, shape[0] * shape[1])
    caches = new_caches(1, tuple(shape))
    chosen = np.arange(count, dtype=np.int64)
    fill_rows(states.reshape(rows), boards, chosen, budget, caches, chances.reshape(rows), log_layouts)
    return chances, log_layouts


@compiled
def fill_rows(
    states: np.ndarray,
    boards: np.ndarray,
    chosen: np.ndarray,
    budget: int,
    caches: np.ndarray,
    chances: np.ndarray,
    log_layouts: np.ndarray,
) -> None:
    """Write the `chosen` rows of `chances`, NaN where there are none, and of `log_layouts`.

    With a cache for each row, a position is compared with the last one in that row, whose results are still there.
    With one cache, it is compared with the row before.
    """
    for row in chosen:
        height, width = boards[row, HEIGHT], boards[row, WIDTH]
        state = states[row, : height * width].reshape(height, width)
        own = chances[row]
        position = settle_fully(read_position(state, boards[row, MINES]))
        if not _is_news(position, caches[row % len(caches)]):
            if len(caches) <= row:
                log_layouts[row] = log_layouts[row - 1]
                for cell in range(len(own)):
                    own[cell] = chances[row - 1, cell]
            continue
        odds = count_layouts(position, budget)
        log_layouts[row] = odds.log_layouts
        blank = 0.0 * odds.log_layouts  # NaN if that is infinite.
        for y in range(height):
            source = odds.chances[(y + 1) * position.stride + 1 :]
            target = own[y * width :]
            for x in range(width):
                target[x] = source[x] + abs(blank)


@kernel
def _is_news(position: Position, cache: np.ndarray) -> bool:
    """Whether counting would see another position than the cache's, which then becomes this one.

    A safe cell is the same to it as a number that needs no more mines, so the results are equal to the last bit.
    """
    clues = position.clues
    kept = cache[_CACHE_HEAD:]
    differences = int64(cache[0] != position.stride) + int64(cache[1] != position.mines)
    cache[0] = position.stride
    cache[1] = position.mines
    for spot in range(len(clues)):
        clue = np.int32(0 if clues[spot] == SAFE else clues[spot])
        differences += kept[spot] != clue
        kept[spot] = clue
    return differences > 0
