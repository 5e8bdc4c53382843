"""The points of a learning curve: when one is due, how many games it can afford, and what it plays."""

from typing import Any, NamedTuple, Self

from mines_agents.network.base import Network
from mines_agents.network.module import MinesweeperNetwork
from mines_agents.players.network_agent import NetworkAgent
from mines_agents.run_folders.recipe import CurvePoint
from mines_agents.sb3.curriculum import trainable
from mines_agents.scoring.evaluate import evaluate
from mines_env.config import Configuration

VALIDATION_SEED = 5 * 10**8
POINTS = 10  # After the one at step 0.

_SHARE_OF_THE_BUDGET = 0.05
_FEWEST_GAMES = 20
_MOST_GAMES = 4000
_LARGEST_BOARD = 1024  # Cells. For a larger board, a network is scored on a smaller one of its density.
_EXPERT_CELLS = 480

# A nominal cost, not a measured one, so that a budget in steps gives the same curve on any machine.
_SECONDS_AN_EXPERT_GAME = 0.025  # With 32 channels and 6 rounds.
_SIZE_OF_ANOTHER_NETWORK = 10.0  # As a multiple of that.


class Validation(NamedTuple):
    board: Configuration
    games: int

    @classmethod
    def plan(cls, board: Configuration, player: Any, seconds: float) -> Self:
        """For a `Network`, or a model with a stock policy, that trains for this long."""
        if isinstance(player, Network) and board.cells > _LARGEST_BOARD:
            board = trainable(board)
        size = _SIZE_OF_ANOTHER_NETWORK
        if isinstance(player, MinesweeperNetwork):
            size = player.architecture.channels**2 * player.architecture.rounds / (32**2 * 6)
        area = (board.cells / _EXPERT_CELLS) ** 2  # A larger board has more moves, and each costs more.
        affordable = _SHARE_OF_THE_BUDGET * seconds / (_SECONDS_AN_EXPERT_GAME * size * area)
        games = int(affordable / (POINTS + 1)) // 10 * 10
        return cls(board=board, games=min(max(games, _FEWEST_GAMES), _MOST_GAMES))

    def score(self, player: Any, steps: int, episodes: int | None, seconds: float) -> CurvePoint:
        if isinstance(player, Network):
            player = NetworkAgent(player.weights() if player.is_plain else player)  # Compiled code suits any device.
        result = evaluate(player, self.board, games=self.games, seed=VALIDATION_SEED)
        return CurvePoint(
            steps=steps,
            seconds=round(seconds, 1),
            games=self.games,
            win_rate=round(result.win_rate, 4),
            episodes=episodes,
        )


def is_point_due(earlier_progress: float, progress: float) -> bool:
    """Whether a further tenth of the budget has been completed between these two shares of it."""
    return int(POINTS * progress) > int(POINTS * earlier_progress)
