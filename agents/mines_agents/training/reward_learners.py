"""A run that learns from reward alone is one call of `learn`, of one of our two algorithms."""

import sys
from collections.abc import Callable
from typing import Any, ClassVar

from stable_baselines3.common.callbacks import BaseCallback

from mines_agents.algorithms.base import Algorithm
from mines_agents.algorithms.dqn import MaskedDQN
from mines_agents.algorithms.ppo import MinesweeperPPO
from mines_agents.algorithms.settings import DQN_SETTINGS, PPO_SETTINGS, defaults_of
from mines_agents.envs.curriculum import N_ENVS, ONLY_THE_PENALTY, PracticeEnv
from mines_agents.networks.base import Network
from mines_agents.policies.base import OPTIMIZER_SETTINGS
from mines_agents.run_folders.methods import METHODS
from mines_agents.run_folders.recipe import Recipe
from mines_agents.training.settings import Report, linear_decay
from mines_env.config import Configuration

_SHARE_TO_REFILL = 0.1


def arguments_of(method: str, settings: dict[str, Any], is_trained: bool) -> dict[str, Any]:
    """A run's settings as the arguments of its algorithm, but for those of its env."""
    arguments = {name: settings[name] for name in METHODS[method].arguments}
    arguments["halved_after"] = settings["halved_after"]
    arguments["schedules"] = settings["schedules"]
    arguments["policy_kwargs"] = {"optimizer_kwargs": {name: settings[name] for name in OPTIMIZER_SETTINGS}}
    if method == "ppo":
        arguments["rollout_size"] = arguments.pop("n_steps") * settings["n_envs"]
        return arguments
    arguments["exploration_final_eps"] = settings["exploration_rate"]
    if is_trained:  # It refills its buffer by its own play.
        arguments["exploration_initial_eps"] = settings["exploration_rate"]
        arguments["learning_starts"] = 0
        arguments["replay_warmup"] = int(_SHARE_TO_REFILL * settings["buffer_size"])
    return arguments


def _settings_of(algorithm: type[Algorithm]) -> dict[str, Any]:
    return {
        **defaults_of(algorithm, *METHODS[algorithm.method].arguments),
        **defaults_of(algorithm, "halved_after", "schedules"),
        **algorithm.optimizer_settings,
        "n_envs": N_ENVS,
        "rewards": ONLY_THE_PENALTY,
        "cool_down": 0.5,
    }


def _for_other_networks(algorithm: type[Algorithm]) -> dict[str, Any]:
    defaults = algorithm.defaults(is_graph=False)
    return {name: defaults[name] for name in (*algorithm.for_other_networks, "schedules")}


class _RewardLearner:
    algorithm: ClassVar[Any]

    def __init__(self, network: Network, recipe: Recipe, boards: list[Configuration], seed: int) -> None:
        settings = recipe.settings
        envs = PracticeEnv(recipe.board or boards[-1], boards, settings["n_envs"], settings["rewards"], tell_rule=True)
        arguments = arguments_of(recipe.method, settings, is_trained=bool(recipe.steps_done or recipe.started_from))
        self._recipe = recipe
        self._settings = settings
        self._model = self.algorithm(
            network, envs, **arguments, seed=seed % 2**32, device=recipe.device, threads=recipe.threads
        )
        self.network: Network = self._model.policy.network
        self.optimizer = self._model.policy.optimizer

    def learn(self, report: Report) -> None:
        """The budget may be in minutes, so the callback ends the call."""
        self._model.count_earlier_updates()
        callback = _RunCallback(report, self._follow_progress)
        self._model.learn(sys.maxsize, callback, log_interval=None, progress_bar=False)

    def _follow_progress(self) -> None:
        """Set what depends on the share of the budget that is spent, which the algorithm does not know."""
        self._model.learning_rate_scale = linear_decay(self._recipe.progress, self._settings["cool_down"])
        self._settings |= {name: getattr(self._model, name) for name in self._model.schedules}  # The recipe's own.


class PpoLearner(_RewardLearner):
    algorithm = MinesweeperPPO
    settings: ClassVar = _settings_of(MinesweeperPPO) | {"n_steps": PPO_SETTINGS["n_steps"], "early_ent_coef": 0.0}
    shares: ClassVar = ("gamma", "gae_lambda", "kept_share", "cool_down", "momentum")
    for_other_networks: ClassVar = _for_other_networks(MinesweeperPPO)

    def _follow_progress(self) -> None:
        super()._follow_progress()
        if self._settings["early_ent_coef"]:
            bonus = self._settings["early_ent_coef"] * (1 - self._recipe.progress) ** 2
            self._model.ent_coef = self._settings["ent_coef"] + bonus


class DqnLearner(_RewardLearner):
    algorithm = MaskedDQN
    settings: ClassVar = _settings_of(MaskedDQN) | {"exploration_rate": DQN_SETTINGS["exploration_final_eps"]}
    shares: ClassVar = ("gamma", "tau", "exploration_rate", "exploring_starts", "cool_down", "momentum")
    for_other_networks: ClassVar = _for_other_networks(MaskedDQN)


class _RunCallback(BaseCallback):
    """Reports before each rollout, which is when the run adds to its curve, saves a checkpoint, or stops."""

    model: Any

    def __init__(self, report: Report, follow_progress: Callable[[], None]) -> None:
        super().__init__()
        self._report = report
        self._follow_progress = follow_progress
        self._steps = 0
        self._episodes = 0
        self._goes_on = True

    def _on_rollout_start(self) -> None:
        model = self.model
        metrics = dict(self.logger.name_to_value)
        if model.ep_success_buffer:
            metrics["rollout/success_rate"] = sum(model.ep_success_buffer) / len(model.ep_success_buffer)
        self._goes_on = self._report(model.num_timesteps - self._steps, model.episodes_done - self._episodes, metrics)
        self._steps = model.num_timesteps
        self._episodes = model.episodes_done
        self._follow_progress()

    def _on_step(self) -> bool:
        return self._goes_on
