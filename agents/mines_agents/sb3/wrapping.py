"""The wrappers between a user's model and the game, rebuilt around the games of an evaluation."""

import copy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from mines_agents.sb3.mixed_boards import MixedBoards
from mines_agents.sb3.observations import ASK_FOR_ENV
from mines_agents.sb3.one_game import NeverDone, OneGame
from mines_env.config import Configuration
from mines_env.shared.checks import InputError
from mines_env.wrappers import MaskInObservation, MinesInObservation

# These change neither what a model sees nor what its actions do.
_BYSTANDERS = (
    Monitor,
    gymnasium.RewardWrapper,
    wrappers.HumanRendering,
    wrappers.NormalizeReward,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
    vec_env.VecCheckNan,
    vec_env.VecMonitor,
    vec_env.VecVideoRecorder,
)
# And what these do shows in the space.
_KNOWN_BY_SPACE = (MaskInObservation, MinesInObservation, wrappers.FlattenObservation)


class Wrapping:
    """A copy of what stands between a model and its boards, which can be sent to a worker."""

    def __init__(self, model: Any) -> None:
        env = getattr(model, "env", None)
        self._vec_layers: list[tuple[type, dict[str, Any]]] = []
        for layer in vec_layers_of(env):
            attributes = {
                name: value for name, value in vars(layer).items() if name not in ("venv", "class_attributes")
            }
            self._vec_layers.append((type(layer), _copied(layer, attributes, {})))
        env = None if env is None else env.unwrapped
        self._space = (model if env is None else env).observation_space
        self._inner = None
        if isinstance(env, vec_env.DummyVecEnv) and unknown_layers(env.envs[0]):
            stand_in: gymnasium.Env = gymnasium.Env()
            stand_in.observation_space = env.envs[0].unwrapped.observation_space
            self._inner = copy_onto(stand_in, env.envs[0])
        self.layers = layers_of(self._inner)
        self.pads_to_nearest = isinstance(env, MixedBoards)
        resizable = all(kind in (vec_env.VecNormalize, vec_env.VecFrameStack) for kind, _ in self._vec_layers)
        self.batch_size: int | None = None if resizable else model.env.num_envs  # Another may hold a row a slot.

    @property
    def matters(self) -> bool:
        return bool(self._vec_layers) or self._inner is not None

    def statistics(self) -> dict[str, np.ndarray]:
        return statistics_of([attributes for _, attributes in self._vec_layers] + list(map(vars, self.layers)))

    def new_envs(self, config: Configuration, resets: list[dict[str, Any]]) -> tuple[vec_env.VecEnv, list[OneGame]]:
        games, outers = [], []
        space = self._space if self._inner is None else self._inner.unwrapped.observation_space
        for reset in resets:
            games.append(game := OneGame(config, reset, space, self.pads_to_nearest))
            outer = game if self._inner is None else copy.deepcopy(self._inner, {id(self._inner.unwrapped): game})
            outers.append(NeverDone(outer, game))
        envs: Any = vec_env.DummyVecEnv([lambda outer=outer: outer for outer in outers])  # type: ignore[misc]
        for kind, attributes in self._vec_layers:
            envs = _rebuilt(kind, attributes, envs)
        return envs, games


def layers_of(env: Any) -> list[gymnasium.Wrapper]:
    """The wrappers of an env, from the innermost."""
    return [*layers_of(env.env), env] if isinstance(env, gymnasium.Wrapper) else []


def unknown_layers(env: gymnasium.Env) -> list[gymnasium.Wrapper]:
    """The wrappers that may do more than their space tells."""
    return [layer for layer in layers_of(env) if not isinstance(layer, _BYSTANDERS + _KNOWN_BY_SPACE)]


def vec_layers_of(envs: Any) -> list[vec_env.VecEnvWrapper]:
    """The wrappers of a `VecEnv` that may change observations or actions, from the innermost."""
    if not isinstance(envs, vec_env.VecEnvWrapper):
        return []
    is_bystander = isinstance(envs, _BYSTANDERS) or not vars(envs).get("norm_obs", True)
    return vec_layers_of(envs.venv) + ([] if is_bystander else [envs])


def statistics_of(holders: list[dict[str, Any]]) -> dict[str, np.ndarray]:
    """The means and variances that wrappers scale observations by: a part of the weights, in effect."""
    kept = [holder["obs_rms"] for holder in holders if "obs_rms" in holder]
    kept = [one for entry in kept for one in (entry.values() if isinstance(entry, dict) else [entry])]
    return {str(index): np.stack([one.mean, one.var]) for index, one in enumerate(kept)}


def copy_onto(base: gymnasium.Env, env: gymnasium.Env) -> gymnasium.Env:
    """Copies of the wrappers of `env`, but for the bystanders, around another base."""
    rebuilt = base
    for layer in layers_of(env):
        if not isinstance(layer, _BYSTANDERS):
            rebuilt = _copied(layer, layer, {id(layer.env): rebuilt, id(env.unwrapped): base})
            if isinstance(rebuilt, wrappers.NormalizeObservation):
                rebuilt.update_running_mean = False
    return rebuilt


def _copied(wrapper: Any, value: Any, replacements: dict[int, Any]) -> Any:
    try:
        return copy.deepcopy(value, replacements)
    except TypeError as error:
        raise InputError(f"the wrapper {type(wrapper).__name__} cannot be copied ({error}): {ASK_FOR_ENV}") from None


def _rebuilt(kind: type, attributes: dict[str, Any], envs: vec_env.VecEnv) -> vec_env.VecEnv:
    if kind is vec_env.VecFrameStack:
        stack = attributes["stacked_obs"]
        parts = getattr(stack, "sub_stacked_observations", None)
        order: Any = {key: _order(part) for key, part in parts.items()} if parts else _order(stack)
        return vec_env.VecFrameStack(envs, stack.n_stack, order)
    wrapper: Any = object.__new__(kind)
    vars(wrapper).update(copy.deepcopy(attributes), venv=envs, num_envs=envs.num_envs, class_attributes={})
    if isinstance(wrapper, vec_env.VecNormalize):
        wrapper.training = False
    return wrapper


def _order(stack: Any) -> str:
    return "first" if stack.channels_first else "last"
