"""Training by stock Stable-Baselines3 PPO, from reward alone."""

from typing import Any, ClassVar

from stable_baselines3.common.logger import Logger

from mines_agents.network.module import MinesweeperNetwork
from mines_agents.run_folders.recipe import Recipe
from mines_agents.sb3.rates import SettlingRate
from mines_agents.sb3.rollouts import SurprisingSteps
from mines_agents.sb3.settings import OPTIMIZER_SETTINGS, PPO_SETTINGS
from mines_agents.sb3.transfer import to_sb3
from mines_agents.training.practice import KEPT_SHARE, N_ENVS, ONLY_THE_PENALTY, env_of_run
from mines_agents.training.settings import USUAL_COOL_DOWN, cooled
from mines_env.config import Configuration

# The recipe of `make_practice_env` and `PRACTICE_SETTINGS`, as numbers that a run folder can hold.
SETTINGS: dict[str, Any] = PPO_SETTINGS | {
    "learning_rate": PPO_SETTINGS["learning_rate"].rate,
    "halved_after": PPO_SETTINGS["learning_rate"].halved_after,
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


class PpoLearner:
    """Each `update` is one rollout and one round of PPO's updates on it."""

    settings: ClassVar = SETTINGS
    shares: ClassVar = ("gamma", "gae_lambda", "kept_share", "cool_down", "momentum")
    for_fine_tuning: ClassVar = {"learning_rate": 0.1, "ent_coef": 0.1, "weight_decay": 0.0}

    def __init__(self, network: MinesweeperNetwork, recipe: Recipe, boards: list[Configuration], seed: int) -> None:
        self._settings = _IN_OLDER_RUNS | recipe.settings
        settings = self._settings
        arguments = {name: settings[name] for name in PPO_SETTINGS}
        arguments["policy_kwargs"] = {"optimizer_kwargs": {name: settings[name] for name in OPTIMIZER_SETTINGS}}
        if settings["halved_after"]:
            arguments["learning_rate"] = SettlingRate(settings["learning_rate"], settings["halved_after"])
        if settings["kept_share"] < 1:
            arguments["rollout_buffer_class"] = SurprisingSteps
            arguments["rollout_buffer_kwargs"] = {"kept_share": settings["kept_share"]}
        envs = env_of_run(recipe, boards)
        self.network = network
        self._model = to_sb3(self, envs, **arguments, seed=seed % 2**32, device=network.device)
        self._model.set_logger(Logger(folder=None, output_formats=[]))
        self._rate = self._model.lr_schedule
        self.network = self._model.policy.network  # type: ignore[assignment]
        self.optimizer = self._model.policy.optimizer

    @property
    def figures(self) -> dict[str, float]:
        figures = dict(self._model.logger.name_to_value)
        recent = self._model.ep_success_buffer
        if recent:
            figures["rollout/success_rate"] = sum(recent) / len(recent)
        return figures

    def update(self, steps_done: int, progress: float) -> int:
        settings = self._settings
        rate = self._rate(1 - progress) * cooled(progress, settings["cool_down"])
        self._model.lr_schedule = lambda _: rate
        self._model.ent_coef = settings["ent_coef"] + settings["early_ent_coef"] * (1 - progress) ** 2
        steps = self._model.n_steps * self._model.n_envs
        self._model.learn(steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        return steps
