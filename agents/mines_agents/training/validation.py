"""A run's learning curve: how many points and games it can afford, and one point."""

from typing import NamedTuple

from mines_agents.network.agent import NetworkAgent
from mines_agents.network.base import Network
from mines_agents.network.names import GRAPH
from mines_agents.run_folders.methods import METHODS
from mines_agents.run_folders.recipe import CurvePoint, Recipe
from mines_agents.scoring.evaluate import evaluate
from mines_env.config import Configuration

VALIDATION_SEED = 5 * 10**8

_SHARE_OF_THE_BUDGET = 0.06
_MOST_POINTS = 8
_FEWEST_GAMES = 500
_MOST_GAMES = 4000
_LARGEST_BOARD = 1024  # Cells. A run for a larger board is scored on the smaller one that it trains on.
_EXPERT_CELLS = 480

# A nominal cost, not a measured one, so that a budget in steps gives the same curve on any machine.
_SECONDS_AN_EXPERT_GAME = 0.025  # With 32 channels and 6 rounds.
_SIZE_OF_ANOTHER_NETWORK = 10.0  # As a multiple of that.


class Validation(NamedTuple):
    board: Configuration
    games: int
    points: int  # After the one at step 0.

    def score(self, recipe: Recipe, network: Network) -> CurvePoint:
        agent = NetworkAgent(
            network.weights() if network.is_plain else network
        )  # Compiled code is quick on any device.
        result = evaluate(agent, self.board, games=self.games, seed=VALIDATION_SEED)
        return CurvePoint(
            steps=recipe.steps_done,
            seconds=round(recipe.seconds_done, 1),
            games=self.games,
            win_rate=round(result.win_rate, 4),
        )


def plan_validation(recipe: Recipe) -> Validation:
    """A short run gets fewer points, and not noisier ones."""
    board = recipe.board
    if board.cells > _LARGEST_BOARD:
        board = recipe.curriculum[-1].boards[-1]
    seconds = recipe.steps * METHODS[recipe.method].seconds_a_step if recipe.steps else 60 * (recipe.minutes or 0)
    size = _SIZE_OF_ANOTHER_NETWORK
    if recipe.network == GRAPH:
        size = recipe.architecture["channels"] ** 2 * recipe.architecture["rounds"] / (32**2 * 6)
    area = (board.cells / _EXPERT_CELLS) ** 2  # A larger board has more moves, and each costs more.
    affordable = int(_SHARE_OF_THE_BUDGET * seconds / (_SECONDS_AN_EXPERT_GAME * size * area))
    fewest = max(1, int(_FEWEST_GAMES / max(area, 1)))
    games = min(max(affordable // _MOST_POINTS // 100 * 100, fewest), _MOST_GAMES)
    return Validation(board=board, games=games, points=min(max(affordable // games, 1), _MOST_POINTS))
