"""What our two algorithms add to those of Stable-Baselines3: a network by name, a board, and a falling rate."""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm, maybe_make_env
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import update_learning_rate
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from mines_agents.algorithms.callbacks import CurveCallback, ProgressCallback, RolloutWatch, require_firing
from mines_agents.algorithms.fitting import (
    AFTER_THE_FIT,
    fit_outputs,
    plays_well,
    require_lasting_strength,
    require_rewards,
)
from mines_agents.algorithms.policies import completed, has_graph, policy_for, tell_of
from mines_agents.baselines.network_agent import NetworkAgent
from mines_agents.envs.board_info import board_of, boards_of, rewards_of
from mines_agents.envs.curriculum import ONLY_THE_PENALTY, batch_for, names_a_board
from mines_agents.envs.observations import require_plain_observations
from mines_agents.networks.base import Network, torch_threads
from mines_agents.networks.factory import as_network, load_into
from mines_agents.networks.names import is_bare_module
from mines_agents.networks.optimizer import descend, updates_of
from mines_agents.old_files.models import upgrades_of
from mines_agents.plumbing.progress import progress_bar
from mines_agents.policies.base import OPTIMIZER_SETTINGS, NetworkPolicy
from mines_agents.run_folders.methods import METHODS
from mines_agents.run_folders.recipe import CurvePoint
from mines_env.config import Configuration, config_of
from mines_env.plumbing.checks import InputError, check_choice, check_finite, check_integer

_LOWEST_SHARE_OF_THE_RATE = 0.05

Points = Sequence[Sequence[float]]  # Counts of updates, each with a value. Between them, the value follows a line.


class Algorithm(BaseAlgorithm):
    """It comes before a stock algorithm among a class's bases. `_n_updates` counts the optimizer's steps."""

    method: ClassVar[str]
    network_policy: ClassVar[type[NetworkPolicy]]
    optimizer_settings: ClassVar = OPTIMIZER_SETTINGS
    # The defaults of the arguments that are None in the signature, and what differs for any but the graph network.
    # A list is a schedule.
    for_graph_network: ClassVar[dict[str, Any]]
    for_other_networks: ClassVar[dict[str, Any]]

    gamma: float
    max_grad_norm: float
    halved_after: float

    def __init__(
        self,
        policy: Any,
        env: Any,
        own: dict[str, Any],
        *,
        schedules: Mapping[str, Points] | None,
        n_envs: int | None,
        boards: Sequence[Configuration | str] | None,
        rewards: dict[str, Any] | None,
        threads: int | None,
        policy_kwargs: dict[str, Any] | None,
        device: torch.device | str | None,
        _init_setup_model: bool,
        **keywords: Any,
    ) -> None:
        """`own` has the arguments that become attributes, and `keywords` has those of the stock algorithm."""
        policy_class, policy_kwargs = policy_for(type(self), policy, policy_kwargs or {})
        is_graph = has_graph(policy_class, policy_kwargs)
        defaults = self.defaults(is_graph)
        left_out = [name for name in self.for_graph_network if (own | keywords)[name] is None]
        for name in left_out:
            (own if name in own else keywords)[name] = defaults[name]
        vars(self).update(own)
        if schedules is None:
            schedules = {name: points for name, points in defaults["schedules"].items() if name in left_out}
        self.schedules = {
            check_choice("each name in schedules", name, defaults["schedules"]): schedules[name] for name in schedules
        }
        self._scheduled_values = {name: (own | keywords)[name] for name in schedules}
        self.board: Configuration | None = None
        self.boards: list[Configuration] = []
        self.rewards: dict[str, Any] | None = None
        self.curve: list[CurvePoint] = []
        self.episodes_done = 0
        self.started_from: str | None = None  # The recipe of the network that it trains further, as JSON.
        self.required_rewards: dict[str, Any] | None = None  # `learn` refuses an env that pays others.
        self.seconds_done = 0.0
        self.threads = threads
        self.learning_rate_scale = 1.0
        self._makes_env = names_a_board(env)
        self._earlier_steps = 0
        self._fit_from_values: bool | None = None  # While a fit is due: whether the network has played its values.
        self._masks_after_learning: np.ndarray | None = None
        self._logger = Logger(folder=None, output_formats=[])  # So that `train` works before any `learn`.
        env = self._env_from(env, policy_class, policy_kwargs, n_envs=n_envs, boards=boards, rewards=rewards)
        keywords["device"] = device or _default_device(is_graph)
        super().__init__(policy_class, env, policy_kwargs=policy_kwargs, _init_setup_model=False, **keywords)  # type: ignore[call-arg]
        if not _init_setup_model:
            return
        if self.env is None:
            raise TypeError("env must be an id, a level's name, a Configuration, an env or a VecEnv, got None")
        self._read_env(self.env)
        if issubclass(policy_class, NetworkPolicy):
            require_plain_observations(self)
            self.policy_kwargs = completed(self.policy_kwargs, self.env, self.method, self.optimizer_settings)
        if "learning_rate" in left_out and is_bare_module(policy) and self.boards:
            network = as_network(policy)
            if plays_well(network, self.board or self.boards[-1]):
                vars(self).update({name: value for name, value in AFTER_THE_FIT.items() if name in left_out})
                self._train_further(network)
        self._setup_model()
        if isinstance(policy, Network):
            self._start_from(policy)

    @classmethod
    def defaults(cls, is_graph: bool = True) -> dict[str, Any]:
        """Each argument's default, for a new network. That of a schedule is its first value."""
        parameters = inspect.signature(cls).parameters.values()
        defaults = {one.name: one.default for one in parameters if one.default is not one.empty}
        defaults |= cls.for_graph_network | ({} if is_graph else cls.for_other_networks)
        schedules = {name: points for name, points in defaults.items() if isinstance(points, list)}
        return defaults | {name: points[0][1] for name, points in schedules.items()} | {"schedules": schedules}

    @property
    def steps_done(self) -> int:
        """The steps of all calls of `learn`, also of those that reset `num_timesteps`."""
        return self._earlier_steps + self.num_timesteps

    @classmethod
    def load(
        cls,
        path: Any,
        env: Any = None,
        device: torch.device | str | None = None,
        custom_objects: dict[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        **changes: Any,
    ) -> Self:
        """Load a saved model, as Stable-Baselines3 does. One that made its own env makes it again when it learns.

        `env` and `device` are as in the constructor, and `changes` are any others of its arguments.
        """
        stored: Any = load_from_zip_file(path, device="cpu", custom_objects=custom_objects)[0]
        unknown = changes.keys() - stored.keys() - cls.defaults().keys()
        if unknown:
            raise TypeError(f"{cls.__name__} has no argument {min(unknown)}")
        attributes = upgrades_of(stored) | changes | cls._implied_by((custom_objects or {}) | changes)
        board = env if names_a_board(env) else None
        if board is not None:
            env = None
        elif env is not None:
            attributes["_makes_env"] = False
            env = cls._env_from(env, stored["policy_class"], stored["policy_kwargs"], n_envs=changes.get("n_envs"))
            _require_spaces(env, stored["observation_space"], stored["action_space"])
        device = device or _default_device(has_graph(stored["policy_class"], stored["policy_kwargs"]))
        model = super().load(path, env, device, custom_objects, print_system_info, force_reset, **attributes)
        model.curve = [CurvePoint(*point) for point in model.curve]  # The file holds them as lists.
        model.count_earlier_updates()
        if model.env is not None:
            model._take_board_of(model.env)
        elif isinstance(model.policy, NetworkPolicy):
            model.board = model.policy.board
        if board is not None:
            model.set_env(board)
        return model

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """Go on in another env, or on another board, of the same spaces. The network is told of its board."""
        batch: dict[str, Any] = {"n_envs": self.n_envs} if names_a_board(env) else {}
        if batch and self._makes_env:
            batch["rewards"] = self.rewards
            batch["boards"] = self.boards if config_of(env, "env") == self.board else None
        envs = self._env_from(env, self.policy_class, self.policy_kwargs, **batch)
        _require_spaces(envs, self.observation_space, self.action_space)
        if envs.num_envs != self.n_envs:
            raise InputError(f"env must have {self.n_envs} envs, got {envs.num_envs}: for another number, use load")
        self._take_board_of(envs)
        super().set_env(envs, force_reset)
        self._makes_env = names_a_board(env)
        if self._makes_env and self.seed is not None:
            envs.seed(self.seed + self.steps_done)

    def fit_outputs_first(self, played_values: bool) -> None:
        """Fit the outputs of a network that another method has trained: now, if it could not play without that."""
        self._fit_from_values = played_values
        if played_values != METHODS[self.method].plays_values:
            self._fit_if_due()

    def count_earlier_updates(self) -> None:
        """Take in the updates of an optimizer's state that was loaded, so that the rate goes on from where it was."""
        self._n_updates = max(self._n_updates, updates_of(self.policy.optimizer))

    @classmethod
    def _env_from(cls, env: Any, policy_class: type, policy_kwargs: dict[str, Any], **batch: Any) -> Any:
        if names_a_board(env):
            takes_dict = issubclass(policy_class, (NetworkPolicy, cls.policy_aliases["MultiInputPolicy"]))
            is_graph = has_graph(policy_class, policy_kwargs)
            return batch_for(config_of(env, "env"), cls.method, takes_dict, is_graph, **batch)
        for name, value in batch.items():
            if value is not None:
                raise InputError(
                    f"{name} is only for a batch that the model makes: leave it out, or give a board as env"
                )
        return None if env is None else cls._wrap_env(maybe_make_env(env, verbose=0))

    @classmethod
    def _implied_by(cls, changes: dict[str, Any]) -> dict[str, Any]:
        """The attributes that would otherwise override these changes to a saved model."""
        raise NotImplementedError

    def _train_further(self, network: Network) -> None:
        """Go on from a module that already plays well, as `to_sb3` does."""
        plays_values = METHODS[self.method].plays_values
        require_lasting_strength(network, self.method, "To train it all the same, give a learning_rate")
        self.started_from = NetworkAgent(network).recipe.to_json()
        if network.untrained != "risks" or network.plays_values != plays_values:
            self._fit_from_values = network.plays_values
            self.required_rewards = ONLY_THE_PENALTY

    def _fit_if_due(self) -> None:
        if self._fit_from_values is not None and self.boards:
            network: Any = self.policy.network
            with torch_threads(self.threads or torch.get_num_threads()):
                fit_outputs(network, self._fit_from_values, self.boards, self.gamma)
            self._start_from(network)
            self._fit_from_values = None

    def _start_from(self, network: Network) -> None:
        for part in self.policy.modules():  # DQN has two.
            if isinstance(part, Network):
                load_into(part, network.tensors())

    def _take_board_of(self, envs: VecEnv) -> None:
        if isinstance(self.policy, NetworkPolicy):
            tell_of(envs, self.policy)
            self.policy_kwargs |= self.policy.own_keywords()
        if board_of(envs) != self.board:
            self.curve = []
        self._read_env(envs)

    def _read_env(self, envs: VecEnv) -> None:
        self.board = board_of(envs)
        self.boards = boards_of(envs)
        self.rewards = rewards_of(envs)

    def _setup_model(self) -> None:
        if not callable(self.learning_rate) and check_finite("learning_rate", self.learning_rate) < 0:
            raise InputError(f"learning_rate must be at least 0, got {self.learning_rate}")
        if self.halved_after != math.inf and check_finite("halved_after", self.halved_after) <= 0:
            raise InputError(f"halved_after must be above 0, got {self.halved_after}")
        if self.threads is not None:
            check_integer("threads", self.threads, 1, 1024)
        super()._setup_model()  # type: ignore[safe-super]

    @contextmanager
    def _learning(
        self, steps: int, callback: MaybeCallback, is_fresh: bool, shows_progress: bool
    ) -> Iterator[list[BaseCallback]]:
        """What surrounds a call of `learn`. It yields the user's callback and ours."""
        if self.env is None and not self._makes_env:
            raise InputError("this model has no env: give one to load or to set_env")
        if isinstance(callback, list):
            callback = CallbackList(callback)
        elif not isinstance(callback, BaseCallback):
            callback = ConvertCallback(callback)
        if is_fresh and steps > 0:
            require_firing(callback, self._calls_in(steps), self.n_envs)
        if self.env is None:
            self.set_env(self.board)
        require_rewards(self.required_rewards, self.rewards)
        self._fit_if_due()
        if is_fresh:
            self._earlier_steps = self.steps_done
            self.num_timesteps = 0
        if self._last_obs is not None and not np.array_equal(self._masks_after_learning, self._env_masks()):  # type: ignore[arg-type]
            self._last_obs = None  # The env has moved on without the model, so `learn` must reset it.
        watch = RolloutWatch()
        callbacks = [watch, callback]
        if self._makes_env:
            callbacks.append(CurveCallback())
        with ExitStack() as stack:
            if self.threads is not None:
                stack.enter_context(torch_threads(self.threads))
            if shows_progress:
                callbacks.append(ProgressCallback(stack.enter_context(progress_bar("Training"))))
            self._masks_after_learning = None
            yield callbacks
        if not watch.is_within_rollout:
            self._masks_after_learning = self._env_masks()

    def _calls_in(self, steps: int) -> int:
        """How often a fresh `learn` of this many steps steps its env."""
        raise NotImplementedError

    def _env_masks(self) -> np.ndarray:
        envs: Any = self.env
        return np.array(envs.env_method("action_masks") if envs.has_attr("action_masks") else [], bool)

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: np.ndarray | None = None) -> None:
        super()._update_info_buffer(infos, dones)
        self.episodes_done += 0 if dones is None else int(np.count_nonzero(dones))

    def _update_learning_rate(self, optimizers: Any) -> None:
        """A number decays with the inverse of time, which needs no budget. A function is used as it is."""
        rate = self.lr_schedule(self._current_progress_remaining)
        if not callable(self.learning_rate):
            rate *= max(1 / (1 + self._n_updates / self.halved_after), _LOWEST_SHARE_OF_THE_RATE)
        rate *= self.learning_rate_scale
        self.logger.record("train/learning_rate", rate)
        update_learning_rate(optimizers, rate)

    def _follow_schedules(self) -> None:
        """A value that the user has set since, in a callback or through `load`, ends its schedule."""
        for name, points in list(self.schedules.items()):
            if getattr(self, name) != self._scheduled_values[name]:
                del self.schedules[name]
                continue
            value = float(np.interp(self._n_updates, *np.transpose(points)))
            self._scheduled_values[name] = round(value) if name == "batch_size" else value
            setattr(self, name, self._scheduled_values[name])

    def _descend(self, loss: Tensor) -> None:
        descend(self.policy.optimizer, loss, self.max_grad_norm)
        self._n_updates += 1


def _default_device(is_graph: bool) -> str:
    """The graph network makes many small calls, and plays through compiled code only on the CPU."""
    return "cpu" if is_graph else "auto"


def _require_spaces(envs: Any, observation_space: Any, action_space: Any) -> None:
    if envs.observation_space != observation_space or envs.action_space != action_space:
        raise InputError(
            f"env must have this model's observations, {observation_space}, and its actions, {action_space}. It has "
            f"{envs.observation_space} and {envs.action_space}. For any other env, use to_sb3(model, env)"
        )
