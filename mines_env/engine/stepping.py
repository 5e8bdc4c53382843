"""The compiled step: a move's reward and end flags, and the arrays that the player gets back."""

from typing import Any

import numpy as np

from mines_env.config import LOST, OPENED_0, OPENED_8, PLAYING, WON
from mines_env.engine.boards import NO_MOVE
from mines_env.engine.observations import observe
from mines_env.engine.rules import open_cell, start_game
from mines_env.plumbing.compiling import at, fixed_types, inlined, int64, kernel

# What compiled code needs to know of a task.
_SETTINGS = np.dtype(
    [
        ("reveal_reward", np.float64),
        ("safe_reward", np.float64),
        ("blind_reward", np.float64),
        ("win_reward", np.float64),
        ("mine_reward", np.float64),
        ("repeat_reward", np.float64),
        ("max_steps", np.int64),
        ("max_episode_steps", np.int64),
        ("mines", np.int64),
    ]
)
SETTINGS = np.dtype((np.record, _SETTINGS))

# Boards are stepped and then observed in blocks that fit the processor's first cache.
_BLOCK_CELLS = 8192


@inlined
def is_over(game: Any) -> bool:
    return game.status != PLAYING or game.truncated


@inlined
def flat_reward(game: Any, state: np.ndarray, task: Any, cell: int) -> float:
    """What a move will earn if it opens something and the game goes on. A blind move has no open neighbour."""
    if task.blind_reward == task.safe_reward or cell == NO_MOVE:
        return task.safe_reward
    y, x = divmod(int64(cell), int64(game.width))
    for row in range(max(y - 1, 0), min(y + 2, int64(game.height))):
        for column in range(max(x - 1, 0), min(x + 2, int64(game.width))):
            if OPENED_0 <= state[at(row * game.width + column)] <= OPENED_8:
                return task.safe_reward
    return task.blind_reward


@inlined
def play(
    game: Any, state: np.ndarray, hidden: np.ndarray, scratch: np.ndarray, task: Any, cell: int, flat: float
) -> float:
    """Make a move in a running game, and return its reward. `NO_MOVE` is a move that opens nothing."""
    opened = 0 if cell == NO_MOVE else open_cell(game, state, hidden, scratch, cell)
    game.moves += 1
    game.truncated = game.moves >= task.max_episode_steps or (game.moves >= task.max_steps and game.status == PLAYING)
    if game.status == LOST:
        return task.mine_reward
    if opened == 0:
        return task.repeat_reward
    reward = task.reveal_reward * (opened / (len(state) - game.mine_count))
    return reward + (task.win_reward if game.status == WON else flat)


@fixed_types
@kernel
def step_single(
    games: np.ndarray,
    states: np.ndarray,
    hidden: np.ndarray,
    scratch: np.ndarray,
    settings: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    cell: int,
) -> tuple[float, int, bool, bool]:
    """Step a batch of one. Return the reward, status, truncation, and whether the game was already over."""
    game = games[0]
    size = int64(game.width) * int64(game.height)
    state = states[0, :size]
    was_over = is_over(game)
    flat = flat_reward(game, state, settings[0], cell)
    reward = 0.0 if was_over else play(game, state, hidden[0, :size], scratch, settings[0], cell, flat)
    observe(states, observations, masks)
    return float(reward), int64(game.status), bool(game.truncated), bool(was_over)


@fixed_types
@kernel
def step_batch(
    games: np.ndarray,
    states: np.ndarray,
    hidden: np.ndarray,
    cells: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    won: np.ndarray,
    scratch: np.ndarray,
    settings: np.ndarray,
    restart: bool,
) -> int:
    """Step every board, and return how many were already over. Those start anew if `restart` is set."""
    task = settings[0]
    # The flat rewards come first. Inside the main loop, they would slow every step by a tenth.
    for slot in range(len(games)):
        rewards[slot] = task.safe_reward
    if task.blind_reward != task.safe_reward:
        for slot in range(len(games)):
            rewards[slot] = flat_reward(games[slot], states[slot], task, cells[slot])
    were_over = 0
    block = max(1, _BLOCK_CELLS // states.shape[1])
    for first in range(0, len(games), block):
        last = min(first + block, len(games))
        for slot in range(at(first), at(last)):
            game = games[slot]
            if is_over(game):
                were_over += 1
                rewards[slot] = 0.0
                if restart:
                    start_game(game, states[slot], hidden[slot], scratch, task.mines)
            else:
                rewards[slot] = play(game, states[slot], hidden[slot], scratch, task, cells[slot], rewards[slot])
            terminated[slot] = game.status != PLAYING
            truncated[slot] = game.truncated
            won[slot] = game.status == WON
        observe(states[first:last], observations[first:last], masks[first:last])
    return were_over


@fixed_types
@kernel
def take_endings(
    finished: np.ndarray,
    blank: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    final_observations: np.ndarray,
    final_masks: np.ndarray,
) -> None:
    """Move the outputs of the finished boards aside, and show the `blank` state in their place.

    `final_observations` has a row for each finished board. `final_masks` has one for every board.
    """
    row = 0
    for slot in range(len(finished)):
        final_mask = final_masks[slot]
        if not finished[slot]:
            for cell in range(len(final_mask)):
                final_mask[cell] = 0
            continue
        _copy(masks[slot], final_mask)
        for plane in range(observations.shape[1]):
            _copy(observations[slot, plane], final_observations[row, plane])
        observe(blank, observations[slot : slot + 1], masks[slot : slot + 1])
        row += 1


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@fixed_types
@kernel
def first_off_board(cells: np.ndarray, board_cells: int) -> int:
    """The first slot whose action is off the board, or -1."""
    for slot in range(len(cells)):
        if np.uint64(cells[slot]) >= np.uint64(board_cells):
            return slot
    return -1
