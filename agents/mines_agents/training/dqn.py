"""Training by `MaskedDQN`, from reward alone."""

from typing import Any, ClassVar

from mines_agents.network.base import Network
from mines_agents.run_folders.recipe import Recipe
from mines_agents.sb3.dqn import MaskedDQN
from mines_agents.sb3.q_policy import MinesweeperQPolicy
from mines_agents.sb3.settings import DQN_SETTINGS, OPTIMIZER_SETTINGS
from mines_agents.training.from_reward import RewardLearner, stored_rate
from mines_agents.training.practice import N_ENVS, ONLY_THE_PENALTY
from mines_env.config import Configuration

_OF_THE_MODEL = (
    "batch_size",
    "replay_ratio",
    "buffer_size",
    "learning_starts",
    "gamma",
    "target_update_interval",
    "tau",
    "exploring_starts",
    "max_grad_norm",
)
# `DQN_SETTINGS`, as numbers that a run folder can hold.
SETTINGS: dict[str, Any] = {
    **{name: DQN_SETTINGS[name] for name in _OF_THE_MODEL},
    **stored_rate(DQN_SETTINGS["learning_rate"]),
    **OPTIMIZER_SETTINGS,
    "exploration_rate": DQN_SETTINGS["exploration_final_eps"],
    "n_envs": N_ENVS,
    "rewards": ONLY_THE_PENALTY,
    "cool_down": 0.0,
}
_MOVES_AN_UPDATE = 4
_SHARE_TO_REFILL = 0.1


class DqnLearner(RewardLearner):
    """Each `update` is a few moves on every board, and what DQN learns after each.

    A checkpoint holds no replay buffer. So a network that has learned before refills it by its own play, and learns
    less often until a tenth is full. It would otherwise learn from the first moves of games, again and again.
    """

    settings: ClassVar = SETTINGS
    shares: ClassVar = ("gamma", "tau", "exploration_rate", "exploring_starts", "cool_down", "momentum")
    for_fine_tuning: ClassVar = {"learning_rate": 0.1, "weight_decay": 0.0}
    for_other_networks: ClassVar = {"halved_after": DQN_SETTINGS["learning_rate"].halved_for_others}

    def __init__(self, network: Network, recipe: Recipe, boards: list[Configuration], seed: int) -> None:
        settings = recipe.settings
        arguments = DQN_SETTINGS | {name: settings[name] for name in _OF_THE_MODEL}
        arguments["exploration_initial_eps"] = settings["exploration_rate"]
        arguments["exploration_final_eps"] = settings["exploration_rate"]
        is_trained = bool(recipe.steps_done or recipe.started_from)
        self._steps_to_refill = int(_SHARE_TO_REFILL * settings["buffer_size"]) if is_trained else 0
        if is_trained:
            arguments["learning_starts"] = 0  # Until then it would play at random.
        super().__init__(MaskedDQN, MinesweeperQPolicy, arguments, settings, network, recipe, boards, seed)

    def update(self, steps_done: int, progress: float) -> int:
        model = self._model
        steps = _MOVES_AN_UPDATE * model.n_envs
        refilled = min(1.0, (model.num_timesteps + steps) / max(self._steps_to_refill, 1))
        model.replay_ratio = refilled * self._settings["replay_ratio"]
        return self._learn(steps, progress)
