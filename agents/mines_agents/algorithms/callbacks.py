"""The callbacks that `learn` adds, with the games of a learning curve, and the check of a user's own callbacks."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from stable_baselines3.common.callbacks import BaseCallback, CallbackList, CheckpointCallback, EvalCallback

from mines_agents.baselines.network_agent import NetworkAgent
from mines_agents.envs.curriculum import trainable
from mines_agents.evaluation.evaluate import evaluate
from mines_agents.networks.base import Network
from mines_agents.networks.graph.module import MinesweeperNetwork
from mines_agents.policies.base import network_that_plays
from mines_agents.run_folders.methods import METHODS
from mines_agents.run_folders.recipe import CurvePoint, status_of
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError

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


class BetweenUpdates(BaseCallback):
    """It acts before each rollout and at the end, when the network has learned from all the steps so far."""

    model: Any

    def _on_rollout_start(self) -> None:
        self._act()

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._act()

    def _act(self) -> None:
        raise NotImplementedError


class CurveCallback(BetweenUpdates):
    """Adds points to `model.curve`. Its budget is all the model's steps, so short calls cost no more than long ones."""

    def _on_training_start(self) -> None:
        model = self.model
        self._budget = max(model.steps_done - model.num_timesteps + self.locals["total_timesteps"], 1)
        self._player = network_that_plays(model) or model
        seconds = self._budget * METHODS[model.method].seconds_a_step
        self._validation = Validation.plan(model.board, self._player, seconds)
        self._clock = time.monotonic()

    def _act(self) -> None:
        model = self.model
        now = time.monotonic()
        model.seconds_done += now - self._clock
        self._clock = now
        if not model.curve or self._is_due(model.curve[-1].steps / self._budget, model.steps_done / self._budget):
            point = self._validation.score(self._player, model.steps_done, model.episodes_done, model.seconds_done)
            model.curve.append(point)

    def _is_due(self, earlier_progress: float, progress: float) -> bool:
        return is_point_due(earlier_progress, progress) and progress - earlier_progress >= 0.5 / POINTS


class ProgressCallback(BetweenUpdates):
    def __init__(self, update: Callable[[float, str], None]) -> None:
        super().__init__()
        self._update = update

    def _on_training_start(self) -> None:
        self._first = self.model.num_timesteps
        self._steps = max(self.locals["total_timesteps"] - self._first, 1)

    def _act(self) -> None:
        share = min((self.model.num_timesteps - self._first) / self._steps, 1.0)
        self._update(share, status_of(self.model.steps_done, self.model.curve))


class RolloutWatch(BaseCallback):
    """Knows whether `learn` ended within a rollout. The env is then one step ahead of the model."""

    is_within_rollout = False

    def _on_rollout_start(self) -> None:
        self.is_within_rollout = True

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        self.is_within_rollout = False


def require_firing(callback: Any, calls: int, n_envs: int) -> None:
    """Refuse a callback that waits for more calls than `learn` will make."""
    if isinstance(callback, CallbackList):
        for one in callback.callbacks:
            require_firing(one, calls, n_envs)
    elif isinstance(callback, CheckpointCallback):
        _require_frequency(callback, "save_freq", calls, n_envs)
    elif isinstance(callback, EvalCallback):
        _require_frequency(callback, "eval_freq", calls, n_envs)


def _require_frequency(callback: BaseCallback, name: str, calls: int, n_envs: int) -> None:
    frequency = getattr(callback, name)
    if frequency <= 0 or frequency - callback.n_calls % frequency <= calls:
        return
    better = min(max(frequency // n_envs, 1), calls)
    raise InputError(
        f"{type(callback).__name__} would never fire. Its {name}={frequency} counts calls, a call is one step of all "
        f"{n_envs} envs, and this learn makes {calls:,} calls. "
        f"Give {name}={better}, which is every {better * n_envs:,} steps"
    )
