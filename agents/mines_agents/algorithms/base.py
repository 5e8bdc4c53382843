"""What our two algorithms add to those of Stable-Baselines3: a network by name, a board, and a falling rate."""

import inspect
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import Any, ClassVar, Self

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm, maybe_make_env
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import update_learning_rate
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from mines_agents.algorithms.boards import batch_for, board_of, first_click_of, names_a_board
from mines_agents.algorithms.callbacks import CurveCallback, ProgressCallback, RolloutWatch, require_firing
from mines_agents.network.base import Network
from mines_agents.network.devices import torch_threads
from mines_agents.network.making import load_into
from mines_agents.network.names import GRAPH
from mines_agents.network.optimizer import descend, updates_of
from mines_agents.old_files.models import upgrades_of
from mines_agents.run_folders.methods import METHODS
from mines_agents.run_folders.recipe import CurvePoint
from mines_agents.sb3.network_policy import BoardReader, NetworkPolicy
from mines_agents.sb3.observations import require_plain_observations
from mines_agents.sb3.plain_observations import has_mine_count
from mines_agents.sb3.practice_env import N_ENVS
from mines_env.config import Configuration, config_of
from mines_env.plumbing.checks import InputError, check_finite, check_integer
from mines_env.plumbing.progress import progress_bar

_LOWEST_SHARE_OF_THE_RATE = 0.05


class Algorithm(BaseAlgorithm):
    """It comes before a stock algorithm among a class's bases. `_n_updates` counts the optimizer's steps."""

    method: ClassVar[str]
    network_policy: ClassVar[type[NetworkPolicy]]
    # Any network but the graph network has more weights to learn, so its rate falls more slowly.
    halved_after_for_graph: ClassVar[int] = 40
    halved_after_for_others: ClassVar[int]

    max_grad_norm: float

    def __init__(
        self,
        policy: Any,
        env: Any,
        *,
        n_envs: int | None,
        halved_after: float | None,
        threads: int | None,
        policy_kwargs: dict[str, Any] | None,
        device: torch.device | str | None,
        _init_setup_model: bool,
        **keywords: Any,
    ) -> None:
        policy_class, policy_kwargs = self._policy_from(policy, policy_kwargs or {})
        is_graph = _is_graph(policy_class, policy_kwargs)
        self.board: Configuration | None = None
        self.curve: list[CurvePoint] = []
        self.seconds_done = 0.0
        self.halved_after = self.default_halved_after(is_graph) if halved_after is None else halved_after
        self.threads = threads
        self.learning_rate_scale = 1.0
        self._makes_env = names_a_board(env)
        self._earlier_steps = 0
        self._masks_after_learning: np.ndarray | None = None
        self._logger = Logger(folder=None, output_formats=[])  # So that `train` works before any `learn`.
        env = self._env_from(env, policy_class, n_envs, N_ENVS)
        keywords["device"] = device or _default_device(is_graph)
        super().__init__(policy_class, env, policy_kwargs=policy_kwargs, _init_setup_model=False, **keywords)  # type: ignore[call-arg]
        if not _init_setup_model:
            return
        if self.env is None:
            raise TypeError("env must be an id, a level's name, a Configuration, an env or a VecEnv, got None")
        self.board = board_of(self.env)
        if issubclass(policy_class, NetworkPolicy):
            require_plain_observations(self)
            self._complete_policy_kwargs(self.env, is_graph)
        self._setup_model()
        if isinstance(policy, Network):
            self._start_from(policy)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """Each argument's default."""
        parameters = inspect.signature(cls).parameters.values()
        return {one.name: one.default for one in parameters if one.default is not one.empty}

    @classmethod
    def default_halved_after(cls, is_graph: bool) -> int:
        return cls.halved_after_for_graph if is_graph else cls.halved_after_for_others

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
        if env is not None:
            attributes["_makes_env"] = names_a_board(env)
            env = cls._env_from(env, stored["policy_class"], changes.get("n_envs"), stored["n_envs"])
            _require_spaces(env, stored["observation_space"], stored["action_space"])
        device = device or _default_device(_is_graph(stored["policy_class"], stored["policy_kwargs"]))
        model = super().load(path, env, device, custom_objects, print_system_info, force_reset, **attributes)
        model.curve = [CurvePoint(*point) for point in model.curve]  # The file holds them as lists.
        model.count_earlier_updates()
        if model.env is not None:
            model._take_board_of(model.env)
        elif isinstance(model.policy, NetworkPolicy):
            model.board = model.policy.board
        return model

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """Go on in another env, or on another board, of the same spaces. The network is told of its board."""
        envs = self._env_from(env, self.policy_class, None, self.n_envs)
        _require_spaces(envs, self.observation_space, self.action_space)
        if envs.num_envs != self.n_envs:
            raise InputError(f"env must have {self.n_envs} envs, got {envs.num_envs}: for another number, use load")
        self._take_board_of(envs)
        super().set_env(envs, force_reset)
        self._makes_env = names_a_board(env)
        if self._makes_env and self.seed is not None:
            envs.seed(self.seed + self.steps_done)

    def count_earlier_updates(self) -> None:
        """Take in the updates of an optimizer's state that was loaded, so that the rate goes on from where it was."""
        self._n_updates = max(self._n_updates, updates_of(self.policy.optimizer))

    @classmethod
    def _policy_from(cls, policy: Any, keywords: dict[str, Any]) -> tuple[type[BasePolicy], dict[str, Any]]:
        """The class and the keywords of the policy that the first argument stands for."""
        if isinstance(policy, str) and policy in cls.policy_aliases:
            return cls.policy_aliases[policy], dict(keywords)
        if isinstance(policy, type) and issubclass(policy, BasePolicy):
            if issubclass(policy, NetworkPolicy) and not issubclass(policy, cls.network_policy):
                raise InputError(f'policy {policy.__name__} is not for {cls.__name__}: give "graph" in its place')
            return policy, dict(keywords)
        if "network" in keywords:
            raise InputError("the network is given twice: as the first argument, and in policy_kwargs")
        if not isinstance(policy, Network):
            return cls.network_policy, keywords | {"network": policy}
        if policy.name == GRAPH:
            return cls.network_policy, {"architecture": asdict(policy.architecture)} | keywords  # type: ignore[call-overload]
        return cls.network_policy, keywords | {"network": policy.make}

    @classmethod
    def _env_from(cls, env: Any, policy_class: type, n_envs: int | None, usual_n_envs: int) -> Any:
        if names_a_board(env):
            takes_dict = issubclass(policy_class, (NetworkPolicy, cls.policy_aliases["MultiInputPolicy"]))
            return batch_for(config_of(env, "env"), cls.method, usual_n_envs if n_envs is None else n_envs, takes_dict)
        if n_envs is not None:
            raise InputError("n_envs is only for a batch that the model makes: leave it out, or give a board as env")
        return None if env is None else cls._wrap_env(maybe_make_env(env, verbose=0))

    @classmethod
    def _implied_by(cls, changes: dict[str, Any]) -> dict[str, Any]:
        """The attributes that would otherwise override these changes to a saved model."""
        raise NotImplementedError

    def _complete_policy_kwargs(self, envs: VecEnv, is_graph: bool) -> None:
        told = {"board": self.board, "first_click": first_click_of(envs)}
        for name in ("mines", "first_click"):
            given = self.policy_kwargs.get(name)
            if self.board is not None and given is not None and given != getattr(self.board, name):
                raise InputError(f"policy_kwargs has {name}={given!r}, and env has {getattr(self.board, name)!r}")
        self.policy_kwargs = told | self.policy_kwargs
        if is_graph:
            sizes = METHODS[self.method].sizes | (self.policy_kwargs.get("architecture") or {})
            self.policy_kwargs["architecture"] = sizes
            if sizes.get("start", "untold") != "untold" and self.policy_kwargs["first_click"] is None:
                raise _unknown_first_click()

    def _start_from(self, network: Network) -> None:
        for part in self.policy.modules():  # DQN has two.
            if isinstance(part, Network):
                load_into(part, network.tensors())

    def _take_board_of(self, envs: VecEnv) -> None:
        board = board_of(envs)
        policy = self.policy
        if isinstance(policy, NetworkPolicy):
            first_click = first_click_of(envs)
            if board is None and policy.mines is not None and not has_mine_count(envs.observation_space):
                raise InputError("env must have one board, or show the mine count as MinesInObservation does")
            if first_click is None and policy.first_click is not None:
                raise _unknown_first_click()
            for part in policy.modules():
                if isinstance(part, BoardReader):
                    part.tell(board, first_click)
            self.policy_kwargs |= policy.own_keywords()
        if board != self.board:
            self.curve = []
        self.board = board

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

    def _update_learning_rate(self, optimizers: Any) -> None:
        """A number decays with the inverse of time, which needs no budget. A function is used as it is."""
        rate = self.lr_schedule(self._current_progress_remaining)
        if not callable(self.learning_rate):
            rate *= max(1 / (1 + self._n_updates / self.halved_after), _LOWEST_SHARE_OF_THE_RATE)
        rate *= self.learning_rate_scale
        self.logger.record("train/learning_rate", rate)
        update_learning_rate(optimizers, rate)

    def _descend(self, loss: Tensor) -> None:
        descend(self.policy.optimizer, loss, self.max_grad_norm)
        self._n_updates += 1


def _is_graph(policy_class: type, policy_kwargs: dict[str, Any]) -> bool:
    return issubclass(policy_class, NetworkPolicy) and policy_kwargs.get("network", GRAPH) == GRAPH


def _default_device(is_graph: bool) -> str:
    """The graph network makes many small calls, and plays through compiled code only on the CPU."""
    return "cpu" if is_graph else "auto"


def _require_spaces(envs: Any, observation_space: Any, action_space: Any) -> None:
    if envs.observation_space != observation_space or envs.action_space != action_space:
        raise InputError(
            f"env must have this model's observations, {observation_space}, and its actions, {action_space}. It has "
            f"{envs.observation_space} and {envs.action_space}. For any other env, use to_sb3(model, env)"
        )


def _unknown_first_click() -> InputError:
    return InputError("env must tell one first-click rule: use one for all its boards, or MixedBoards(tell_rule=True)")
