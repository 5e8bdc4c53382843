"""What the learners that are models of Stable-Baselines3 share."""

from typing import Any

from stable_baselines3.common.logger import Logger

from mines_agents.network.base import Network
from mines_agents.run_folders.recipe import Recipe
from mines_agents.sb3.rates import SettlingRate
from mines_agents.sb3.settings import OPTIMIZER_SETTINGS
from mines_agents.sb3.transfer import model_with
from mines_agents.training.practice import env_of_run
from mines_agents.training.settings import cooled
from mines_env.config import Configuration


def stored_rate(rate: SettlingRate) -> dict[str, Any]:
    return {"learning_rate": rate.rate, "halved_after": rate.halved_after}


class RewardLearner:
    """`arguments` are those of the algorithm, but for the learning rate and the optimizer's, which `settings` give."""

    def __init__(
        self,
        algorithm: Any,
        policy: type,
        arguments: dict[str, Any],
        settings: dict[str, Any],
        network: Network,
        recipe: Recipe,
        boards: list[Configuration],
        seed: int,
    ) -> None:
        rate = settings["learning_rate"]
        arguments = arguments | {
            "learning_rate": SettlingRate(rate, settings["halved_after"]) if settings["halved_after"] else rate,
            "policy_kwargs": {"optimizer_kwargs": {name: settings[name] for name in OPTIMIZER_SETTINGS}},
            "seed": seed % 2**32,
            "device": network.device,
        }
        self._settings = settings
        self._model = model_with(network, algorithm, policy, env_of_run(recipe, boards), arguments)
        self._model.set_logger(Logger(folder=None, output_formats=[]))
        self._rate = self._model.lr_schedule
        self.network: Network = self._model.policy.network
        self.optimizer = self._model.policy.optimizer

    @property
    def figures(self) -> dict[str, float]:
        figures = dict(self._model.logger.name_to_value)
        recent = self._model.ep_success_buffer
        if recent:
            figures["rollout/success_rate"] = sum(recent) / len(recent)
        return figures

    def _learn(self, steps: int, progress: float) -> int:
        factor = cooled(progress, self._settings["cool_down"])
        self._model.lr_schedule = lambda remaining: self._rate(remaining) * factor
        self._model.learn(steps, reset_num_timesteps=False, log_interval=None)
        return steps
