"""Training by stock Stable-Baselines3 PPO, from reward alone."""

from dataclasses import asdict
from typing import Any, ClassVar

from stable_baselines3.common.logger import Logger

from mines_agents.network.module import MinesweeperNetwork
from mines_agents.sb3.making import make_vec_env
from mines_agents.sb3.mixed_boards import MixedBoards
from mines_agents.sb3.policy import PPO_SETTINGS
from mines_agents.sb3.rollouts import SurprisingSteps
from mines_agents.sb3.transfer import to_sb3
from mines_agents.training.curriculum import slots_for
from mines_agents.training.practice import ONLY_THE_PENALTY
from mines_env.config import Configuration

SETTINGS: dict[str, Any] = PPO_SETTINGS | {
    "learning_rate": 3e-3,
    "n_envs": 256,
    "n_steps": 16,
    "batch_size": 128,
    "kept_share": 0.25,
    "vf_coef": 250.0,
    "early_ent_coef": 0.1,  # Added to `ent_coef` at first, and fading.
    "rewards": ONLY_THE_PENALTY,
}
FOR_FEW_STEPS = {"n_steps": 8, "kept_share": 1.0}  # These learn more a step, and less a second.


class PpoLearner:
    """Each `update` is one rollout and one round of PPO's updates on it."""

    settings: ClassVar = SETTINGS
    shares: ClassVar = ("gamma", "gae_lambda", "kept_share")
    for_few_steps: ClassVar = FOR_FEW_STEPS
    for_fine_tuning: ClassVar = {"learning_rate": 0.1, "early_ent_coef": 0.0}

    def __init__(
        self, network: MinesweeperNetwork, boards: list[Configuration], settings: dict[str, Any], seed: int
    ) -> None:
        settings = dict(settings)
        rewards = settings.pop("rewards")
        slots = slots_for(boards, settings.pop("n_envs"))
        parts = [
            make_vec_env(n_envs=count, **asdict(board), **rewards) for board, count in zip(boards, slots, strict=True)
        ]
        # Runs of format version 1 have neither of these two settings.
        self._entropy = settings["ent_coef"]
        self._early_entropy = settings.pop("early_ent_coef", 0)
        kept_share = settings.pop("kept_share", 1)
        if kept_share < 1:
            settings |= {"rollout_buffer_class": SurprisingSteps, "rollout_buffer_kwargs": {"kept_share": kept_share}}
        self.network = network
        envs = MixedBoards(parts, tell_rule=True)
        self._model = to_sb3(self, envs, **settings, seed=seed % 2**32, device=network.device)
        self._model.set_logger(Logger(folder=None, output_formats=[]))
        self.network = self._model.policy.network  # type: ignore[assignment]
        self.optimizer = self._model.policy.optimizer

    @property
    def figures(self) -> dict[str, float]:
        recent = self._model.ep_success_buffer
        return dict(self._model.logger.name_to_value) | (
            {"rollout/success_rate": sum(recent) / len(recent)} if recent else {}
        )

    def update(self, learning_rate: float, progress: float) -> int:
        steps = self._model.n_steps * self._model.n_envs
        self._model.lr_schedule = lambda _: learning_rate
        self._model.ent_coef = self._entropy + self._early_entropy * (1 - progress) ** 2
        self._model.learn(steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        return steps
