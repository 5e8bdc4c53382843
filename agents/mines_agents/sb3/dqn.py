"""Stable-Baselines3's DQN, kept to the unopened cells."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.type_aliases import PyTorchObs, ReplayBufferSamples
from stable_baselines3.common.utils import obs_as_tensor
from torch import Tensor
from torch.nn import functional

from mines_agents.network.architecture import LOGITS_A_VALUE, MASKED
from mines_agents.network.base import as_arrays
from mines_agents.sb3 import first_clicks
from mines_agents.sb3.masks import ASK_FOR_MASKS, UnopenedCells
from mines_agents.sb3.network_policy import best_cells, only_allowed
from mines_agents.sb3.observations import was_normalised
from mines_agents.sb3.practice_env import PracticeSpace
from mines_agents.sb3.q_policy import MinesweeperQPolicy
from mines_agents.sb3.replay import Drawn, SurprisingReplay
from mines_env.plumbing.checks import InputError, check_finite

_STEPS_WITH_CHECKED_MASKS = 50


class MaskedDQN(DQN):
    """`DQN` with double Q-learning, which never takes an opened cell: not to explore, in a target, or in `predict`.

    It takes `MinesweeperQPolicy` or a stock policy, and all the arguments of `DQN`.

    Args:
        policy: As in `DQN`.
        env: As in `DQN`.
        *arguments: Those of `DQN`.
        replay_ratio: How many stored steps it learns from for each step that it plays, with any number of boards.
            It takes the place of `gradient_steps`.
        exploring_starts: The share of games in training whose first click is random. A game has only one first click,
            so the usual exploration tries too few of them to find the best. With the buffer of `DQN_SETTINGS`, first
            clicks then also weigh more, and are mostly compared with each other.
        find_masks: For observations of your own: a function from a batch of them to bool (n, actions), which is True
            where a cell is unopened. Ours need none, also if they are flattened or behind `VecNormalize`.
        **keywords: Those of `DQN`.
    """

    def __init__(
        self,
        policy: Any,
        env: Any,
        *arguments: Any,
        replay_ratio: float | None = None,
        exploring_starts: float = 0.0,
        find_masks: Callable[[Any], np.ndarray] | None = None,
        **keywords: Any,
    ) -> None:
        if replay_ratio is not None and check_finite("replay_ratio", replay_ratio) <= 0:
            raise InputError(f"replay_ratio must be above 0, got {replay_ratio}")
        if replay_ratio is not None and "gradient_steps" in keywords:
            raise InputError(
                "gradient_steps and replay_ratio say the same: give replay_ratio=None, or only change that"
            )
        if not 0 <= check_finite("exploring_starts", exploring_starts) <= 1:
            raise InputError(f"exploring_starts must be from 0 to 1, got {exploring_starts}")
        self.replay_ratio = replay_ratio
        self.exploring_starts = exploring_starts
        self.find_masks = find_masks
        self._samples_owed = 0.0
        self._first_click_levels = first_clicks.FirstClickLevels()
        super().__init__(policy, env, *arguments, **keywords)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """The action for one observation, or those for a batch, and `state` as it came.

        Unless it is `deterministic`, it explores as it does in training. `action_masks` are never needed.
        """
        if deterministic and isinstance(self.policy, MinesweeperQPolicy):  # It breaks ties as its agent does.
            return self.policy.predict(observation, state, episode_start, True, action_masks)
        space = self.observation_space
        if isinstance(space, PracticeSpace) and not isinstance(observation, dict | tuple):
            predict = functools.partial(MaskedDQN.predict, self)
            return space.predict_plain(predict, observation, deterministic, action_masks), state
        observed, is_batch = self.policy.obs_to_tensor(observation)
        masks = self._masks_of_seen(observed) if action_masks is None else action_masks
        actions = self._moves(self._values_at(observed, masks), 0.0 if deterministic else self.exploration_rate)
        return (actions if is_batch else actions.squeeze(0)), state

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        """Learn from the replay buffer. `learn` calls it."""
        if self.replay_ratio is not None:
            gradient_steps = int(self._samples_owed // batch_size)
            self._samples_owed %= batch_size
        if gradient_steps == 0:
            return
        self._update_learning_rate(self.policy.optimizer)
        losses = [self._descend(loss) for loss in self._losses(gradient_steps, batch_size)]
        self._n_updates += gradient_steps
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/loss", np.mean(losses))

    def _setup_model(self) -> None:
        self._masks_in  # noqa: B018  # It refuses observations that it cannot read.
        super()._setup_model()

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_masks_in", "_first_click_levels"]

    @functools.cached_property
    def _masks_in(self) -> Callable[[Any], np.ndarray]:
        """It reads observations as they are before any `VecNormalize`."""
        return self.find_masks or UnopenedCells(self.observation_space, int(self.action_space.n))  # type: ignore[attr-defined]

    def _masks_of_seen(self, observed: PyTorchObs) -> np.ndarray:
        observations = _as_arrays(observed)
        normaliser = self.get_vec_normalize_env()
        if normaliser is not None:
            return self._masks_in(normaliser.unnormalize_obs(observations))
        if self.find_masks is None and was_normalised(self):
            raise InputError("this model was trained behind VecNormalize: load it with that env, or give action_masks")
        return self._masks_in(observations)

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> tuple[Any, Any]:
        is_normalised = self._vec_normalize_env is not None
        masks = self._masks_in(self._last_original_obs if is_normalised else self._last_obs)
        if self._n_calls < _STEPS_WITH_CHECKED_MASKS:
            self._check_masks(masks)
        values = self._values_at(self.policy.obs_to_tensor(self._last_obs)[0], masks)  # type: ignore[arg-type]
        actions = self._moves(values, 1.0 if self.num_timesteps < learning_starts else self._chances_to_explore())
        if isinstance(self.replay_buffer, SurprisingReplay):
            numbers = values.cpu().numpy()
            self.replay_buffer.note_values(numbers.max(axis=1), numbers[np.arange(n_envs), actions], self.gamma)
        self._samples_owed += n_envs * (self.replay_ratio or 0) * (self.num_timesteps >= learning_starts)
        return actions, actions

    def _chances_to_explore(self) -> np.ndarray:
        buffer: Any = self.replay_buffer
        is_new_game = buffer.dones[buffer.pos - 1]
        return np.maximum(self.exploration_rate, self.exploring_starts * is_new_game)

    def _check_masks(self, masks: np.ndarray) -> None:
        """A wrapper can keep the space of our observations, and change their meaning."""
        envs: Any = self.env
        wanted = (self.n_envs, int(envs.action_space.n))
        if np.shape(masks) != wanted:
            raise InputError(f"find_masks must return bool (n, actions), which is {wanted} here, got {np.shape(masks)}")
        is_comparable = self.find_masks is None and envs.has_attr("action_masks")
        if is_comparable and (masks != np.array(envs.env_method("action_masks"), bool)).any():
            raise InputError(f"a wrapper has changed which cells look unopened: {ASK_FOR_MASKS}")

    @torch.no_grad()
    def _values_at(self, observed: PyTorchObs, masks: Any) -> Tensor:
        self.policy.set_training_mode(False)
        return only_allowed(self.q_net(observed), masks)

    def _moves(self, values: Tensor, exploration_rate: float | np.ndarray) -> np.ndarray:
        """Each board explores by its own chance. The legacy generator is the one that SB3 seeds."""
        actions = best_cells(LOGITS_A_VALUE * values).cpu().numpy()
        if np.any(exploration_rate):
            exploring = np.flatnonzero(np.random.random(len(actions)) < exploration_rate)  # noqa: NPY002
            is_allowed = (values > MASKED).cpu().numpy()[exploring]
            actions[exploring] = (is_allowed + np.random.random(is_allowed.shape)).argmax(axis=1)  # noqa: NPY002
        return actions

    def _losses(self, count: int, batch_size: int) -> Iterator[Tensor]:
        buffer: Any = self.replay_buffer
        if isinstance(buffer, SurprisingReplay):
            return map(self._weighted_loss, buffer.weighted_batches(count, batch_size))
        return (_huber(self._errors(buffer.sample(batch_size))).mean() for _ in range(count))

    def _weighted_loss(self, drawn: Drawn) -> Tensor:
        buffer: Any = self.replay_buffer
        errors = self._errors(drawn.samples)
        numbers = errors.detach().cpu().numpy()
        left_out = np.zeros_like(numbers)
        importance = np.ones_like(numbers)
        if self.exploring_starts:
            first = drawn.is_first
            cells = np.count_nonzero(self._masks_in(_as_arrays(drawn.samples.observations)), axis=1)
            left_out[first] = self._first_click_levels.left_out(cells[first], numbers[first], drawn.weights[first])
            importance[first] = first_clicks.WEIGHT
        buffer.note_errors(drawn.steps, importance * (numbers - left_out))
        losses = _huber(errors - buffer.to_torch(left_out))
        return (buffer.to_torch(importance * drawn.weights) * losses).mean()

    def _errors(self, stored: ReplayBufferSamples) -> Tensor:
        """Each move's value minus its target, (n,)."""
        next_masks = self._masks_in(_as_arrays(stored.next_observations))
        samples = self._normalised(stored)
        targets = self._targets(samples, next_masks)
        self.policy.set_training_mode(True)
        values = self.q_net(samples.observations).gather(1, samples.actions.long())
        return (values - targets)[:, 0]

    def _descend(self, loss: Tensor) -> float:
        self.policy.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.q_net.parameters(), self.max_grad_norm)
        self.policy.optimizer.step()
        return loss.item()

    @torch.no_grad()
    def _targets(self, samples: ReplayBufferSamples, next_masks: np.ndarray) -> Tensor:
        """The learning network chooses the next move, and the target network says what it is worth."""
        next_moves = self._values_at(samples.next_observations, next_masks).argmax(dim=1, keepdim=True)
        next_values = self.q_net_target(samples.next_observations).gather(1, next_moves)
        discounts = self.gamma if samples.discounts is None else samples.discounts
        return samples.rewards + (1 - samples.dones) * discounts * next_values

    def _normalised(self, samples: ReplayBufferSamples) -> ReplayBufferSamples:
        normaliser = self._vec_normalize_env
        if normaliser is None:
            return samples

        def scaled(observed: PyTorchObs) -> Any:
            return obs_as_tensor(normaliser.normalize_obs(_as_arrays(observed)), self.device)

        return samples._replace(
            observations=scaled(samples.observations),
            next_observations=scaled(samples.next_observations),
            rewards=obs_as_tensor(normaliser.normalize_reward(_as_arrays(samples.rewards)), self.device),  # type: ignore[arg-type]
        )


def _huber(errors: Tensor) -> Tensor:
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none")


def _as_arrays(observed: PyTorchObs) -> Any:
    return as_arrays(observed) if isinstance(observed, dict) else observed.cpu().numpy()
