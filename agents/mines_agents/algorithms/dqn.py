"""Stable-Baselines3's DQN, kept to the unopened cells, with defaults that suit the game."""

import functools
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import NStepReplayBuffer, ReplayBuffer
from stable_baselines3.common.type_aliases import (
    MaybeCallback,
    PyTorchObs,
    ReplayBufferSamples,
    Schedule,
    TrainFrequencyUnit,
)
from stable_baselines3.common.utils import obs_as_tensor
from torch import Tensor
from torch.nn import functional

from mines_agents.algorithms.base import Algorithm, Points
from mines_agents.algorithms.buffers import (
    Drawn,
    PrioritizedDictReplayBuffer,
    PrioritizedReplayBuffer,
    cut_off_games,
    require_memory,
)
from mines_agents.algorithms.first_clicks import FirstClickLevels
from mines_agents.algorithms.masks import MaskCheck, UnopenedCells
from mines_agents.envs.observations import was_normalised
from mines_agents.networks.base import as_arrays
from mines_agents.networks.graph.architecture import LOGITS_A_VALUE, MASKED
from mines_agents.networks.outputs import require_finite
from mines_agents.old_files.models import upgrade_replay_buffer
from mines_agents.policies.base import OPTIMIZER_SETTINGS, best_cells, only_allowed, sample_cells
from mines_agents.policies.dqn import MinesweeperQPolicy
from mines_agents.policies.plain_observations import is_plain, predict_plain
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError, check_finite, check_integer

# On a large board, a new network's own moves are nearly all far from any number, and it may never learn to read one.
# Without small boards beside it, its exploration must lead it there.
_MOST_CELLS_OF_A_SMALL_BOARD = 100
_EARLY_RANDOM_SHARE = 0.5
_EARLY_RANDOM_STEPS = 12_000


class MaskedDQN(Algorithm, DQN):
    """Double DQN that needs no settings, and never takes an opened cell: not to explore, in a target, or in `predict`.

    It takes all the arguments of `DQN`. `policy`, `env`, `learning_rate`, `device`, `halved_after`, `n_envs`, `boards`,
    `rewards` and `threads` are as in `MinesweeperPPO`, and so are the attributes `board` and `curve`.

    Args:
        gradient_steps: If you give it, it takes the place of `replay_ratio`.
        replay_buffer_class: By default the replay is prioritized. `ReplayBuffer` and `DictReplayBuffer` draw evenly.
        exploration_initial_eps: By default it is `exploration_final_eps`, and a new network that has only large boards
            explores more, so that it finds the numbers.
        replay_ratio: How many stored steps it learns from for each step that it plays, with any number of boards.
        replay_warmup: The steps over which the replay ratio rises from 0. A trained network with an empty buffer
            would otherwise learn from the first moves of games, again and again.
        exploration_temperature: In training, a cell whose value is lower by this much is e times less likely,
            except as a first click. At 0, it plays the highest value whenever it does not choose at random.
        exploring_starts: The share of games in training whose first click is random. A game has only one first click,
            so the usual exploration tries too few of them to find the best. By default 0.3 for the graph network, and
            0.5 for any other.
        first_click_weight: With exploring starts and prioritized replay, first clicks are mostly compared with each
            other. Their differences are small, so they weigh this much more than other moves.
        find_masks: For observations of your own: a function from a batch of them to bool (n, actions), which is True
            where a cell is unopened. Ours need none, also if they are flattened or behind `VecNormalize`.
        schedules: As in `MinesweeperPPO`, for `batch_size`, `gamma`, `replay_ratio` and `first_click_weight`.
    """

    method = "dqn"
    network_policy = MinesweeperQPolicy
    # It learns from each step several times, so it must forget more of their luck.
    optimizer_settings: ClassVar = OPTIMIZER_SETTINGS | {"weight_decay": 0.2}
    for_graph_network: ClassVar = {
        "learning_rate": 1.1e-2,
        "halved_after": 200,
        "batch_size": [[6000, 256], [30_000, 1024]],
        "gamma": [[700, 0.5], [1500, 0.65], [6000, 0.65], [20_000, 0.8]],
        "replay_ratio": [[400, 2.0], [800, 0.25]],
        "first_click_weight": [[500, 10.0], [900, 2.0]],
        "exploring_starts": 0.3,
    }
    # They have more weights to learn, and their values are noisier.
    for_other_networks: ClassVar = {
        "learning_rate": 8e-3,
        "batch_size": [[10_000, 256], [30_000, 384]],
        "gamma": 0.5,
        "replay_ratio": [[2200, 2.0], [2600, 0.35]],
        "first_click_weight": 15.0,
        "exploring_starts": 0.5,
    }

    replay_ratio: Any
    exploring_starts: float
    first_click_weight: float

    def __init__(
        self,
        policy: Any,
        env: Any,
        learning_rate: float | Schedule | None = None,
        buffer_size: int = 200_000,
        learning_starts: int = 512,
        batch_size: int | None = None,
        tau: float = 0.1,
        gamma: float | None = None,
        train_freq: int | tuple[int, str] = 1,
        gradient_steps: int | None = None,
        replay_buffer_class: type[ReplayBuffer] | None = None,
        replay_buffer_kwargs: dict[str, Any] | None = None,
        optimize_memory_usage: bool = False,
        n_steps: int = 1,
        target_update_interval: int = 1024,
        exploration_fraction: float = 0.1,
        exploration_initial_eps: float | None = None,
        exploration_final_eps: float = 0.002,
        max_grad_norm: float = 0.01,
        stats_window_size: int = 100,
        tensorboard_log: str | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: torch.device | str | None = None,
        _init_setup_model: bool = True,
        *,
        replay_ratio: float | None = None,
        replay_warmup: int = 0,
        exploration_temperature: float = 0.015,
        exploring_starts: float | None = None,
        first_click_weight: float | None = None,
        find_masks: Callable[[Any], np.ndarray] | None = None,
        halved_after: float | None = None,
        schedules: Mapping[str, Points] | None = None,
        n_envs: int | None = None,
        boards: Sequence[Configuration | str] | None = None,
        rewards: dict[str, float] | None = None,
        threads: int | None = 1,
    ) -> None:
        if gradient_steps is not None and replay_ratio not in (None, self.defaults()["replay_ratio"]):
            raise InputError("gradient_steps and replay_ratio say the same: give only one of them")
        own = {
            "halved_after": halved_after,
            "replay_ratio": replay_ratio,
            "exploring_starts": exploring_starts,
            "first_click_weight": first_click_weight,
        }
        self.exploration_temperature = exploration_temperature
        self.replay_warmup = check_integer("replay_warmup", replay_warmup, 0)
        self.find_masks = find_masks
        self._samples_owed = 0.0
        self._first_click_levels = FirstClickLevels()
        self._seeks_numbers = False
        initial_eps = exploration_final_eps if exploration_initial_eps is None else exploration_initial_eps
        super().__init__(
            policy,
            env,
            own,
            learning_rate=learning_rate,
            buffer_size=buffer_size,
            learning_starts=learning_starts,
            batch_size=batch_size,
            tau=tau,
            gamma=gamma,
            train_freq=train_freq,
            gradient_steps=gradient_steps,
            replay_buffer_class=replay_buffer_class,
            replay_buffer_kwargs=replay_buffer_kwargs,
            optimize_memory_usage=optimize_memory_usage,
            n_steps=n_steps,
            target_update_interval=target_update_interval,
            exploration_fraction=exploration_fraction,
            exploration_initial_eps=initial_eps,
            exploration_final_eps=exploration_final_eps,
            max_grad_norm=max_grad_norm,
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
        if exploration_initial_eps is None and self.started_from is None and self.env is not None:
            sizes = [board.cells for board in self.boards] or [self.action_space.n]  # type: ignore[attr-defined]
            self._seeks_numbers = bool(min(sizes) > _MOST_CELLS_OF_A_SMALL_BOARD)

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int | None = 250,
        tb_log_name: str = "DQN",
        reset_num_timesteps: bool = True,
        progress_bar: bool = True,
    ) -> Self:
        """Train for this many steps. The arguments are as in `DQN`, where `log_interval` counts games."""
        with self._learning(total_timesteps, callback, reset_num_timesteps, progress_bar) as callbacks:
            envs: Any = self.env
            buffer: Any = self.replay_buffer
            frequency: Any = self.train_freq
            if reset_num_timesteps or self._last_obs is None:
                cut_off_games(buffer)
            if self.find_masks is None:
                callbacks.insert(0, MaskCheck(self._masks_in))
            total_timesteps, callback = self._setup_learn(total_timesteps, callbacks, reset_num_timesteps, tb_log_name)
            callback.on_training_start(locals(), globals())
            while self.num_timesteps < total_timesteps:
                rollout = self.collect_rollouts(
                    envs, callback, frequency, buffer, learning_starts=self.learning_starts, log_interval=log_interval
                )
                if not rollout.continue_training:
                    break
                if self.num_timesteps > self.learning_starts:
                    self.train(self._updates_after(rollout.episode_timesteps), self.batch_size)
            callback.on_training_end()
        return self

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """The action for one observation, or those for a batch, and `state` as it came.

        Unless it is `deterministic`, it makes a random move at its `exploration_rate`. `action_masks` are never needed.
        """
        if deterministic and isinstance(self.policy, MinesweeperQPolicy):  # It breaks ties as its agent does.
            return self.policy.predict(observation, state, episode_start, True, action_masks)
        if is_plain(observation, self.observation_space):
            predict = functools.partial(MaskedDQN.predict, self)
            return predict_plain(predict, self, observation, deterministic, action_masks), state
        observed, is_batch = self.policy.obs_to_tensor(observation)
        masks = self._masks_of_seen(observed) if action_masks is None else action_masks
        values = self._values_at(observed, masks)
        actions = self._moves(values, 0.0 if deterministic else self.exploration_rate)
        return (actions if is_batch else actions.squeeze(0)), state

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        """Make this many updates from the replay buffer. `learn` calls it."""
        if gradient_steps == 0:
            return
        if not self.replay_buffer.size():  # type: ignore[union-attr]
            raise InputError("the replay buffer is empty: fill it, or call learn or load_replay_buffer")
        self._update_learning_rate(self.policy.optimizer)
        losses = []
        for loss in self._losses(gradient_steps, batch_size):
            self._descend(loss)
            losses.append(loss.item())
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/loss", np.mean(losses))
        self._follow_schedules()

    def load_replay_buffer(self, path: Any, truncate_last_traj: bool = True) -> None:
        """Load what `save_replay_buffer` wrote, in this release or an earlier one."""
        super().load_replay_buffer(path, truncate_last_traj)
        upgrade_replay_buffer(self.replay_buffer)

    def _updates_after(self, steps: int) -> int:
        if self.gradient_steps is not None:
            return self.gradient_steps if self.gradient_steps >= 0 else steps
        warmed_up = min(self.steps_done / max(self.replay_warmup, 1), 1.0)
        self._samples_owed += steps * self.replay_ratio * warmed_up
        updates = int(self._samples_owed // self.batch_size)
        self._samples_owed -= updates * self.batch_size
        return updates

    def _setup_model(self) -> None:
        if self.gradient_steps is None and check_finite("replay_ratio", self.replay_ratio) <= 0:
            raise InputError(f"replay_ratio must be above 0, got {self.replay_ratio}")
        if not 0 <= check_finite("exploring_starts", self.exploring_starts) <= 1:
            raise InputError(f"exploring_starts must be from 0 to 1, got {self.exploring_starts}")
        if check_finite("exploration_temperature", self.exploration_temperature) < 0:
            raise InputError(f"exploration_temperature must be at least 0, got {self.exploration_temperature}")
        if check_finite("first_click_weight", self.first_click_weight) <= 0:
            raise InputError(f"first_click_weight must be above 0, got {self.first_click_weight}")
        self._masks_in  # noqa: B018  # It refuses observations that it cannot read.
        self._choose_buffer()
        if self.env is not None:  # Without one, a loaded model may only be meant to play.
            require_memory(self.buffer_size * (1 if self.optimize_memory_usage else 2), self.observation_space)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`n_steps=.*` is ignored")  # `_choose_buffer` has seen to that.
            super()._setup_model()

    def _choose_buffer(self) -> None:
        check_integer("n_steps", self.n_steps, 1)
        chosen = self.replay_buffer_class
        if chosen is None or chosen is PrioritizedReplayBuffer or chosen is PrioritizedDictReplayBuffer:
            if self.optimize_memory_usage:
                raise InputError("optimize_memory_usage needs the stock buffer: give replay_buffer_class=ReplayBuffer")
            is_dict = isinstance(self.observation_space, spaces.Dict)
            self.replay_buffer_class = PrioritizedDictReplayBuffer if is_dict else PrioritizedReplayBuffer
        elif issubclass(chosen, NStepReplayBuffer):
            if self.n_steps > 1:
                self.replay_buffer_kwargs = self.replay_buffer_kwargs | {"n_steps": self.n_steps, "gamma": self.gamma}
        elif self.n_steps > 1:
            raise InputError(f"n_steps cannot be above 1 with {chosen.__name__}: give replay_buffer_class=None")

    @classmethod
    def _implied_by(cls, changes: dict[str, Any]) -> dict[str, Any]:
        if changes.get("replay_ratio") is not None and "gradient_steps" not in changes:
            return {"gradient_steps": None}
        return {}

    def _calls_in(self, steps: int) -> int:
        frequency: Any = self.train_freq
        calls_a_rollout = frequency.frequency if frequency.unit == TrainFrequencyUnit.STEP else 1
        return math.ceil(steps / (calls_a_rollout * self.n_envs)) * calls_a_rollout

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
        wanted = (n_envs, int(self.action_space.n))  # type: ignore[attr-defined]
        if np.shape(masks) != wanted:
            raise InputError(f"find_masks must return bool (n, actions), which is {wanted} here, got {np.shape(masks)}")
        values = self._values_at(self.policy.obs_to_tensor(self._last_obs)[0], masks)  # type: ignore[arg-type]
        buffer: Any = self.replay_buffer
        is_first = buffer.dones[buffer.pos - 1] > 0
        # All first clicks have nearly the same value, so a draw would hardly ever test the one that it believes in.
        is_drawn = ~is_first if self.exploration_temperature else None
        actions = self._moves(values, self._random_share(learning_starts), is_drawn)
        numbers = values.cpu().numpy()
        for slot in np.flatnonzero(is_first & (np.random.random(n_envs) < self.exploring_starts)):  # noqa: NPY002
            actions[slot] = random_move(numbers[slot])
        if isinstance(buffer, PrioritizedReplayBuffer):
            buffer.note_values(numbers.max(axis=1), numbers[np.arange(n_envs), actions], self.gamma)
        return actions, actions

    def _random_share(self, learning_starts: int) -> float:
        if self.num_timesteps < learning_starts:
            return 1.0
        if self._seeks_numbers:
            return max(_EARLY_RANDOM_SHARE * (1 - self.steps_done / _EARLY_RANDOM_STEPS), self.exploration_rate)
        return self.exploration_rate

    @torch.no_grad()
    def _values_at(self, observed: PyTorchObs, masks: Any) -> Tensor:
        self.policy.set_training_mode(False)
        return only_allowed(self.q_net(observed), masks)

    def _moves(self, values: Tensor, exploration_rate: float, is_drawn: np.ndarray | None = None) -> np.ndarray:
        """Each board explores by its own chance. The legacy generator is the one that SB3 seeds."""
        require_finite(values)
        actions = best_cells(LOGITS_A_VALUE * values).cpu().numpy()
        if is_drawn is not None:
            logits = values / self.exploration_temperature
            if self._seeks_numbers:  # Cells of one value share one chance, as in a random move.
                logits = logits - _cells_alike(values).log()
            drawn = sample_cells(logits.softmax(dim=1)).cpu().numpy()
            actions[is_drawn] = drawn[is_drawn]
        if exploration_rate:
            for slot in np.flatnonzero(np.random.random(len(actions)) < exploration_rate):  # noqa: NPY002
                actions[slot] = random_move(values[slot].cpu().numpy())
        return actions

    def _losses(self, count: int, batch_size: int) -> Iterator[Tensor]:
        buffer: Any = self.replay_buffer
        if isinstance(buffer, PrioritizedReplayBuffer):
            return map(self._weighted_loss, buffer.weighted_batches(count, batch_size, self.n_steps, self.gamma))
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
            importance[first] = self.first_click_weight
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


def random_move(values: np.ndarray) -> int:
    """Any unopened cell. Cells of one value share one chance, or a large board's interior would take nearly all."""
    weights = (values > MASKED) / _cells_alike(torch.from_numpy(values)).numpy()
    if not weights.any():  # The board is finished, or its masks are wrong, which `MaskCheck` then says.
        return 0
    return np.random.choice(len(values), p=weights / weights.sum())  # noqa: NPY002  # SB3 seeds this generator.


def _cells_alike(values: Tensor) -> Tensor:
    """For each cell, how many of its board's cells have its value."""
    rounded = values.round(decimals=6)
    ordered = rounded.sort(dim=-1).values
    return torch.searchsorted(ordered, rounded, right=True) - torch.searchsorted(ordered, rounded)


def _huber(errors: Tensor) -> Tensor:
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none")


def _as_arrays(observed: PyTorchObs) -> Any:
    return as_arrays(observed) if isinstance(observed, dict) else observed.cpu().numpy()
