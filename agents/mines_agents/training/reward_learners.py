"""A run that learns from reward alone is one call of `learn`, of one of our two algorithms."""

import sys
from collections.abc import Callable
from typing import Any, ClassVar

from stable_baselines3.common.callbacks import BaseCallback

from mines_agents.algorithms.base import Algorithm
from mines_agents.algorithms.dqn import MaskedDQN
from mines_agents.algorithms.ppo import MinesweeperPPO
from mines_agents.algorithms.settings import DQN_SETTINGS, PPO_SETTINGS, defaults_of
from mines_agents.network.base import Network
from mines_agents.old_files.runs import settings_of
from mines_agents.run_folders.recipe import Recipe
from mines_agents.sb3.network_policy import OPTIMIZER_SETTINGS
from mines_agents.sb3.practice_env import N_ENVS, ONLY_THE_PENALTY, PracticeEnv
from mines_agents.training.settings import Report, cooled
from mines_env.config import Configuration

_OF_A_RUN = {
    "halved_after": Algorithm.halved_after_for_graph,
    **OPTIMIZER_SETTINGS,
    "n_envs": N_ENVS,
    "rewards": ONLY_THE_PENALTY,
    "cool_down": 0.0,
}
_OF_PPO = PPO_SETTINGS | defaults_of(MinesweeperPPO, "learning_rate", "batch_size", "kept_share")
_OF_DQN = {name: value for name, value in DQN_SETTINGS.items() if not name.startswith(("exploration", "train_freq"))}
_SHARE_TO_REFILL = 0.1


class _RewardLearner:
    def __init__(
        self, algorithm: Any, network: Network, recipe: Recipe, boards: list[Configuration], seed: int, **arguments: Any
    ) -> None:
        settings = settings_of(recipe)
        envs = PracticeEnv(recipe.board, boards, settings["n_envs"], settings["rewards"], tell_rule=True)
        self._recipe = recipe
        self._settings = settings
        self._model = algorithm(
            network,
            envs,
            halved_after=settings["halved_after"],
            policy_kwargs={"optimizer_kwargs": {name: settings[name] for name in OPTIMIZER_SETTINGS}},
            seed=seed % 2**32,
            device=recipe.device,
            threads=recipe.threads,
            **arguments,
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
        self._model.learning_rate_scale = cooled(self._recipe.progress, self._settings["cool_down"])


class PpoLearner(_RewardLearner):
    settings: ClassVar = _OF_PPO | _OF_A_RUN | {"early_ent_coef": 0.0}
    shares: ClassVar = ("gamma", "gae_lambda", "kept_share", "cool_down", "momentum")
    for_fine_tuning: ClassVar = {"learning_rate": 0.1, "ent_coef": 0.1, "weight_decay": 0.0}
    for_other_networks: ClassVar = {"halved_after": MinesweeperPPO.halved_after_for_others}

    def __init__(self, network: Network, recipe: Recipe, boards: list[Configuration], seed: int) -> None:
        settings = settings_of(recipe)
        super().__init__(MinesweeperPPO, network, recipe, boards, seed, **{name: settings[name] for name in _OF_PPO})

    def _follow_progress(self) -> None:
        super()._follow_progress()
        bonus = self._settings["early_ent_coef"] * (1 - self._recipe.progress) ** 2
        self._model.ent_coef = self._settings["ent_coef"] + bonus


class DqnLearner(_RewardLearner):
    """A checkpoint holds no replay buffer, so a network that has learned before refills it by its own play.

    It learns less often until a tenth is full. It would otherwise learn from the first moves of games, again and again.
    """

    settings: ClassVar = _OF_DQN | _OF_A_RUN | {"exploration_rate": DQN_SETTINGS["exploration_final_eps"]}
    shares: ClassVar = ("gamma", "tau", "exploration_rate", "exploring_starts", "cool_down", "momentum")
    for_fine_tuning: ClassVar = {"learning_rate": 0.1, "weight_decay": 0.0}
    for_other_networks: ClassVar = {"halved_after": MaskedDQN.halved_after_for_others}

    def __init__(self, network: Network, recipe: Recipe, boards: list[Configuration], seed: int) -> None:
        settings = settings_of(recipe)
        arguments = {name: settings[name] for name in _OF_DQN}
        arguments["exploration_initial_eps"] = settings["exploration_rate"]
        arguments["exploration_final_eps"] = settings["exploration_rate"]
        self._refills = bool(recipe.steps_done or recipe.started_from)
        if self._refills:
            arguments["learning_starts"] = 0  # Until then it would play at random.
        super().__init__(MaskedDQN, network, recipe, boards, seed, **arguments)

    def _follow_progress(self) -> None:
        super()._follow_progress()
        model = self._model
        if self._refills:
            refilled = (model.num_timesteps + model.n_envs) / (_SHARE_TO_REFILL * model.buffer_size)
            model.replay_ratio = min(refilled, 1.0) * self._settings["replay_ratio"]


class _RunCallback(BaseCallback):
    """Reports before each rollout, which is when the run adds to its curve, saves a checkpoint, or stops."""

    def __init__(self, report: Report, follow_progress: Callable[[], None]) -> None:
        super().__init__()
        self._report = report
        self._follow_progress = follow_progress
        self._reported_steps = 0
        self._goes_on = True

    def _on_rollout_start(self) -> None:
        metrics = dict(self.logger.name_to_value)
        recent = self.model.ep_success_buffer
        if recent:
            metrics["rollout/success_rate"] = sum(recent) / len(recent)
        self._goes_on = self._report(self.num_timesteps - self._reported_steps, metrics)
        self._reported_steps = self.num_timesteps
        self._follow_progress()

    def _on_step(self) -> bool:
        return self._goes_on
