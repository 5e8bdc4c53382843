"""Positions from an agent's games, with their exact risks as labels."""

from collections.abc import Callable
from contextlib import nullcontext
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mines_agents.baselines.loading import agent_of
from mines_agents.evaluation.evaluate import evaluate
from mines_agents.evaluation.results import Evaluation
from mines_agents.plumbing.messages import counted
from mines_agents.plumbing.progress import progress_bar
from mines_env.config import UNOPENED, Configuration, config_of
from mines_env.engine.boards import MAX_BATCH_CELLS, NO_MOVE
from mines_env.engine.randomness import derive_seeds
from mines_env.game import new_boards
from mines_env.plumbing.checks import InputError, check_integer, check_seed
from mines_env.solver.chances import chances_of
from mines_env.solver.deduction import grade_positions

MOST_CELLS = 64 * 64

_POSITIONS_STREAM = 0x9051
_WORK_A_ROUND = 2 * 10**7  # A game's positions take about the square of its cells.
_MOST_GAMES_A_ROUND = 1000
_GAMES_IN_VAIN = 5000


class Positions(NamedTuple):
    """What `make_positions` returns. Each game's positions lie together, in order.

    Attributes:
        states: The state layers, uint8 (n, height, width).
        risks: Each cell's exact chance of a mine, float32 (n, height, width). Opened cells have 0.
        grades: How much thought it takes to find a safe cell, as for puzzles: int64 (n,), from 1 to 5.
        games: The number of each position's game, int64 (n,). Split by it, since a game's positions are alike.
        actions: The move that the agent made there, `y * width + x`: int64 (n,).
        won: Whether the agent went on to win that game: bool (n,).
    """

    states: np.ndarray
    risks: np.ndarray
    grades: np.ndarray
    games: np.ndarray
    actions: np.ndarray
    won: np.ndarray


def make_positions(
    config: Configuration | str,
    n: int = 100_000,
    seed: int = 0,
    *,
    agent: Any = "greedy",
    progress: bool | Callable[[int], None] = True,
) -> Positions:
    """Every position that an agent meets after its first click, in as many games as it takes.

    The rare positions that are past the solver's budget are left out.

    Args:
        config: The board, of at most 4,096 cells, or a level's name or id.
        n: How many to make: at most 2**30 cells in all.
        seed: The same seed gives the same arrays. It is hashed, so that the games are not those of an evaluation.
        agent: Whatever `evaluate` takes.
        progress: Whether to show a progress bar, or a function to call with the number made so far.
    """
    config = config_of(config)
    check_integer("the cells of config", config.cells, 1, MOST_CELLS)
    n = check_integer("n", n, 1, MAX_BATCH_CELLS // config.cells)
    first_seed = int(derive_seeds(check_seed(seed), _POSITIONS_STREAM)[0]) // 2  # Leaves room to count up.
    player = agent_of(agent)
    layers = (n, *config.shape)
    data = Positions(
        states=np.empty(layers, np.uint8),
        risks=np.empty(layers, np.float32),
        grades=np.empty(n, np.int64),
        games=np.empty(n, np.int64),
        actions=np.empty(n, np.int64),
        won=np.empty(n, bool),
    )
    made = 0
    played = 0
    fruitful = 0
    most_games = min(max(_WORK_A_ROUND // config.cells**2, 1), _MOST_GAMES_A_ROUND)
    with progress_bar("Positions") if progress is True else nullcontext() as update:
        while made < n:
            if played - fruitful >= _GAMES_IN_VAIN:
                raise InputError(f"on {config}, the games end with the first click, so they give no positions")
            games = min(most_games, 10 + played)
            new = _labelled(evaluate(player, config, games, first_seed + played), config)
            count = min(len(new.states), n - made)
            for rows, more in zip(data, new._replace(games=played + new.games), strict=True):
                rows[made : made + count] = more[:count]
            made = made + count
            played = played + games
            fruitful = played if count else fruitful
            if update:
                update(made / n, f"{counted(made, 'position')}")
            elif callable(progress):
                progress(made)
    return data


def _positions_of(result: Evaluation, config: Configuration) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The states that the moves led to in running games, game by game, and the game and the next move of each."""
    boards = new_boards(config, result.games)
    everyone = np.arange(result.games)
    boards.seed(result.seeds)
    boards.start()
    moves = np.full((max(len(game.moves) for game in result.records) + 1, result.games), NO_MOVE, np.int64)
    for game, record in enumerate(result.records):
        moves[: len(record.moves), game] = record.moves
    states = []
    games = []
    actions = []
    for cells, next_cells in pairwise(moves):
        opens = (cells != NO_MOVE) & (boards.states[everyone, cells] == UNOPENED)
        boards.open(cells)
        games.append(np.flatnonzero(opens & (next_cells != NO_MOVE)))
        actions.append(next_cells[games[-1]])
        states.append(boards.state_layers()[games[-1]])
    order = np.argsort(np.concatenate(games), kind="stable")
    return np.concatenate(states)[order], np.concatenate(games)[order], np.concatenate(actions)[order]


def _labelled(result: Evaluation, config: Configuration) -> Positions:
    states, games, actions = _positions_of(result, config)
    risks, log_layouts = chances_of(states, config.mines)
    grades = np.empty(len(states), np.int64)
    grade_positions(states, config.mines, grades)
    is_counted = np.isfinite(log_layouts) & (grades > 0)
    positions = Positions(
        states=states, risks=risks, grades=grades, games=games, actions=actions, won=result.won[games]
    )
    return Positions(*(field[is_counted] for field in positions))
