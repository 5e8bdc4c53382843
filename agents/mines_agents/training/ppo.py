"""Training by stock Stable-Baselines3 PPO, from reward alone."""

from typing import Any, ClassVar

from stable_baselines3 import PPO

from mines_agents.network.base import Network
from mines_agents.run_folders.recipe import Recipe
from mines_agents.sb3.policy import MinesweeperPolicy
from mines_agents.sb3.rollouts import SurprisingSteps
from mines_agents.sb3.settings import OPTIMIZER_SETTINGS, PPO_SETTINGS
from mines_agents.training.from_reward import RewardLearner, stored_rate
from mines_agents.training.practice import KEPT_SHARE, N_ENVS, ONLY_THE_PENALTY
from mines_agents.training.settings import USUAL_COOL_DOWN
from mines_env.config import Configuration

# The recipe of `make_practice_env` and `PRACTICE_SETTINGS`, as numbers that a run folder can hold.
SETTINGS: dict[str, Any] = PPO_SETTINGS | {
    **stored_rate(PPO_SETTINGS["learning_rate"]),
    **OPTIMIZER_SETTINGS,
    "n_envs": N_ENVS,
    "kept_share": KEPT_SHARE,
    "rewards": ONLY_THE_PENALTY,
    # These two need to know the budget, and serve runs of hours.
    "cool_down": 0.0,
    "early_ent_coef": 0.0,
}
# What a run had that was stored before one of these was a setting.
_IN_OLDER_RUNS: dict[str, Any] = {
    "halved_after": None,
    "cool_down": USUAL_COOL_DOWN,
    "early_ent_coef": 0.0,
    "kept_share": 1.0,
    "momentum": 0.9,
    "weight_decay": 0.0,
}


class PpoLearner(RewardLearner):
    """Each `update` is one rollout and one round of PPO's updates on it."""

    settings: ClassVar = SETTINGS
    shares: ClassVar = ("gamma", "gae_lambda", "kept_share", "cool_down", "momentum")
    for_fine_tuning: ClassVar = {"learning_rate": 0.1, "ent_coef": 0.1, "weight_decay": 0.0}
    for_other_networks: ClassVar = {"halved_after": PPO_SETTINGS["learning_rate"].halved_for_others}

    def __init__(self, network: Network, recipe: Recipe, boards: list[Configuration], seed: int) -> None:
        settings = _IN_OLDER_RUNS | recipe.settings
        arguments = {name: settings[name] for name in PPO_SETTINGS}
        if settings["kept_share"] < 1:
            arguments["rollout_buffer_class"] = SurprisingSteps
            arguments["rollout_buffer_kwargs"] = {"kept_share": settings["kept_share"]}
        super().__init__(PPO, MinesweeperPolicy, arguments, settings, network, recipe, boards, seed)

    def update(self, steps_done: int, progress: float) -> int:
        settings = self._settings
        self._model.ent_coef = settings["ent_coef"] + settings["early_ent_coef"] * (1 - progress) ** 2
        return self._learn(self._model.n_steps * self._model.n_envs, progress)
