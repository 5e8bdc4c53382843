"""PPO with defaults that suit the game, which learns mostly from the steps that teach something."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.type_aliases import MaybeCallback, RolloutBufferSamples, Schedule
from stable_baselines3.common.utils import explained_variance
from torch import Tensor

from mines_agents.algorithms.base import Algorithm, Points
from mines_agents.algorithms.buffers import PrioritizedDictRolloutBuffer, PrioritizedRolloutBuffer
from mines_agents.policies.plain_observations import is_plain, predict_plain
from mines_agents.policies.ppo import MinesweeperPolicy
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError, check_finite, check_integer

ROLLOUT_SIZE = 4096
_FIRST_CLICK_WEIGHT = 4.0


class MinesweeperPPO(Algorithm, PPO):
    """`PPO` that needs no settings. It takes all the arguments of `PPO`, and these mean more or are new.

    Args:
        policy: `"graph"`, `"conv"`, a class or function that makes a module of your own, a module to copy, or any
            policy of `PPO`.
        env: A level's id or name, or a `Configuration`, for which it makes its own batch. Or an env or a `VecEnv`,
            which it uses as it is.
        learning_rate: A number is the rate at the start, and falls with the updates. A function is used as in `PPO`.
            By default it is 0.008. A module that already plays well is trained further instead, as in `to_sb3`.
        n_steps: The steps of each env in a rollout. If you give it, it takes the place of `rollout_size`.
        rollout_buffer_class: With a class of your own, it learns from every step.
        device: By default `"cpu"` for the graph network, and `"auto"` for any other.
        rollout_size: The steps of all the envs together in a rollout.
        kept_share: The least share of a rollout that it learns from. It prefers the steps with a large advantage.
        halved_after: The number of updates after which the rate is a half. After twice as many it is a third, and so on
            down to a twentieth. By default 200 for the graph network, and 400 for any other. `math.inf` holds the rate.
        schedules: For `batch_size`, `gamma`, `gae_lambda` and `ent_coef`: pairs of a count of updates and a value.
            By default, each of those that you leave out has its usual schedule. One that you give is held.
        n_envs: The number of boards in a batch that it makes; 256 by default.
        boards: The boards that such a batch has beside the model's own, in place of the usual small ones.
        rewards: Changes to the rewards of such a batch, as the environment's keywords.
        threads: PyTorch's threads during `learn`. None leaves them alone.

    Attributes:
        board: The `Configuration` that it trains for, or None if its env did not tell.
        curve: Its win rates on validation games, if it made its own batch.
    """

    method = "ppo"
    network_policy = MinesweeperPolicy
    for_graph_network: ClassVar = {
        "learning_rate": 8e-3,
        "halved_after": 200,
        "batch_size": [[4000, 128], [20_000, 512]],
        "gamma": [[2500, 0.6], [15_000, 0.9]],
        "gae_lambda": [[4000, 0.15], [20_000, 0.3]],
        "ent_coef": [[400, 0.15], [2500, 0.07], [20_000, 0.04]],
    }
    for_other_networks: ClassVar = {"halved_after": 400}  # They have more weights to learn.

    def __init__(
        self,
        policy: Any,
        env: Any,
        learning_rate: float | Schedule | None = None,
        n_steps: int | None = None,
        batch_size: int | None = None,
        n_epochs: int = 1,
        gamma: float | None = None,
        gae_lambda: float | None = None,
        clip_range: float | Schedule = 0.2,
        clip_range_vf: float | Schedule | None = None,
        normalize_advantage: bool = True,
        ent_coef: float | None = None,
        vf_coef: float = 150.0,
        max_grad_norm: float = 1.0,
        use_sde: bool = False,
        sde_sample_freq: int = -1,
        rollout_buffer_class: type[RolloutBuffer] | None = None,
        rollout_buffer_kwargs: dict[str, Any] | None = None,
        target_kl: float | None = None,
        stats_window_size: int = 100,
        tensorboard_log: str | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: torch.device | str | None = None,
        _init_setup_model: bool = True,
        *,
        rollout_size: int = ROLLOUT_SIZE,
        kept_share: float = 0.15,
        halved_after: float | None = None,
        schedules: Mapping[str, Points] | None = None,
        n_envs: int | None = None,
        boards: Sequence[Configuration | str] | None = None,
        rewards: dict[str, float] | None = None,
        threads: int | None = 1,
    ) -> None:
        if use_sde:
            raise InputError("use_sde is for continuous actions, and a cell is not one")
        self.kept_share = kept_share
        self.rollout_size = rollout_size if n_steps is None else None
        super().__init__(
            policy,
            env,
            {"halved_after": halved_after},
            learning_rate=learning_rate,
            n_steps=(batch_size or ROLLOUT_SIZE) if n_steps is None else n_steps,  # Until `_setup_model` has the envs.
            batch_size=batch_size,
            n_epochs=n_epochs,
            gamma=gamma,
            gae_lambda=gae_lambda,
            clip_range=clip_range,
            clip_range_vf=clip_range_vf,
            normalize_advantage=normalize_advantage,
            ent_coef=ent_coef,
            vf_coef=vf_coef,
            max_grad_norm=max_grad_norm,
            sde_sample_freq=sde_sample_freq,
            rollout_buffer_class=rollout_buffer_class,
            rollout_buffer_kwargs=rollout_buffer_kwargs,
            target_kl=target_kl,
            stats_window_size=stats_window_size,
            tensorboard_log=tensorboard_log,
            policy_kwargs=policy_kwargs,
            verbose=verbose,
            seed=seed,
            device=device,
            _init_setup_model=_init_setup_model,
            schedules=schedules,
            n_envs=n_envs,
            boards=boards,
            rewards=rewards,
            threads=threads,
        )

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 1,
        tb_log_name: str = "PPO",
        reset_num_timesteps: bool = True,
        progress_bar: bool = True,
    ) -> Self:
        """Train for this many steps, rounded up to whole rollouts. The arguments are as in `PPO`."""
        with self._learning(total_timesteps, callback, reset_num_timesteps, progress_bar) as callbacks:
            return super().learn(total_timesteps, callbacks, log_interval, tb_log_name, reset_num_timesteps)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        """The action for one observation, or those for a batch, and `state`. It takes its board's plain ones too."""
        if is_plain(observation, self.observation_space):
            return predict_plain(partial(PPO.predict, self), self, observation, deterministic), state
        return super().predict(observation, state, episode_start, deterministic)

    def train(self) -> None:
        """Learn from the last rollout. `learn` calls it."""
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        history = []
        for samples, weights in self._batches():
            loss, metrics = self._loss(samples, weights)
            history.append(metrics)
            if self.target_kl is not None and metrics["approx_kl"] > 1.5 * self.target_kl:
                break
            self._descend(loss)
        for name in history[0]:
            self.logger.record(f"train/{name}", np.mean([metrics[name] for metrics in history]))
        explained = explained_variance(self.rollout_buffer.values.ravel(), self.rollout_buffer.returns.ravel())
        self.logger.record("train/explained_variance", explained)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self._follow_schedules()
        self.rollout_buffer.gamma = self.gamma
        self.rollout_buffer.gae_lambda = self.gae_lambda

    def _batches(self) -> Iterator[tuple[RolloutBufferSamples, Tensor | float]]:
        buffer = self.rollout_buffer
        if not buffer.generator_ready:  # Once for each rollout.
            _amplify_first_clicks(buffer)
        for _ in range(self.n_epochs):
            if isinstance(buffer, PrioritizedRolloutBuffer) and self.kept_share < 1:
                yield from buffer.weighted_batches(self.batch_size, self.kept_share)
            else:
                yield from ((samples, 1.0) for samples in buffer.get(self.batch_size))

    def _loss(self, samples: RolloutBufferSamples, weights: Tensor | float) -> tuple[Tensor, dict[str, float]]:
        """PPO's clipped loss. The weights of the steps go into the advantages, and into the error of the values."""
        actions = samples.actions
        if isinstance(self.action_space, spaces.Discrete):
            actions = actions.long().flatten()
        values, log_probs, entropies = self.policy.evaluate_actions(samples.observations, actions)

        advantages = weights * samples.advantages
        if self.normalize_advantage and len(advantages) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        clip_range = self.clip_range(self._current_progress_remaining)  # type: ignore[operator]
        self.logger.record("train/clip_range", clip_range)
        log_ratios = log_probs - samples.old_log_prob
        ratios = log_ratios.exp()
        clipped = ratios.clamp(1 - clip_range, 1 + clip_range)
        policy_loss = -torch.minimum(advantages * ratios, advantages * clipped).mean()

        values = values.flatten()
        if self.clip_range_vf is not None:
            reach = self.clip_range_vf(self._current_progress_remaining)  # type: ignore[operator]
            values = values.clamp(samples.old_values - reach, samples.old_values + reach)
            self.logger.record("train/clip_range_vf", reach)
        value_loss = (weights * (samples.returns - values).square()).mean()

        entropy_loss = log_probs.mean() if entropies is None else -entropies.mean()
        loss = policy_loss + self.ent_coef * entropy_loss + self.vf_coef * value_loss
        with torch.no_grad():
            return loss, {
                "loss": loss.item(),
                "policy_gradient_loss": policy_loss.item(),
                "value_loss": value_loss.item(),
                "entropy_loss": entropy_loss.item(),
                "approx_kl": (ratios - 1 - log_ratios).mean().item(),
                "clip_fraction": (ratios != clipped).float().mean().item(),
            }

    def _setup_model(self) -> None:
        if not 0 < check_finite("kept_share", self.kept_share) <= 1:
            raise InputError(f"kept_share must be above 0 and at most 1, got {self.kept_share}")
        check_integer("n_epochs", self.n_epochs, 1)
        if self.rollout_size is not None:
            self.n_steps = max(check_integer("rollout_size", self.rollout_size, 2) // self.n_envs, 1)
        if self.rollout_buffer_class is None:
            is_dict = isinstance(self.observation_space, spaces.Dict)
            self.rollout_buffer_class = PrioritizedDictRolloutBuffer if is_dict else PrioritizedRolloutBuffer
        super()._setup_model()

    @classmethod
    def _implied_by(cls, changes: dict[str, Any]) -> dict[str, Any]:
        if "n_steps" not in changes:
            return {}
        return {"rollout_size": ROLLOUT_SIZE if changes["n_steps"] is None else None}

    def _calls_in(self, steps: int) -> int:
        return math.ceil(steps / (self.n_steps * self.n_envs)) * self.n_steps


def _amplify_first_clicks(buffer: RolloutBuffer) -> None:
    """Every game depends on its first click. If that earns no reward of its own, the other moves would drown it."""
    is_first = buffer.episode_starts > 0
    if not buffer.rewards[is_first].any():
        buffer.advantages[is_first] *= _FIRST_CLICK_WEIGHT
