"""The wrappers between a user's model and the game, rebuilt around the games of an evaluation."""

import copy
import re
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from mines_agents.sb3.mixed_boards import MixedBoards
from mines_agents.sb3.observations import require_unwrapped
from mines_agents.sb3.one_game import NeverDone, OneGame
from mines_env._support.checks import InputError
from mines_env.config import Configuration
from mines_env.env import MinesweeperEnv
from mines_env.mixed import MinesweeperMixedEnv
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
        while isinstance(env, vec_env.VecEnvWrapper):
            if not isinstance(env, _BYSTANDERS) and vars(env).get("norm_obs", True):
                attributes = {
                    name: value for name, value in vars(env).items() if name not in ("venv", "class_attributes")
                }
                self._vec_layers.insert(0, (type(env), _copied(env, attributes, {})))
            env = env.venv
        self._space = (model if env is None else env).observation_space
        self._inner = _inner_wrappers(env)
        self.pads_to_nearest = isinstance(env, MixedBoards)
        self.changes_actions = any(isinstance(layer, gymnasium.ActionWrapper) for layer in _layers(self._inner))
        if not self.matters:
            require_unwrapped(model)
        resizable = all(kind in (vec_env.VecNormalize, vec_env.VecFrameStack) for kind, _ in self._vec_layers)
        self.batch_size: int | None = None if resizable else model.env.num_envs  # Another may hold a row a slot.

    @property
    def matters(self) -> bool:
        return bool(self._vec_layers) or self._inner is not None

    def statistics(self) -> dict[str, np.ndarray]:
        """The means and variances that observations are scaled by: a part of the weights, in effect."""
        holders = [attributes for _, attributes in self._vec_layers] + [vars(layer) for layer in _layers(self._inner)]
        kept = [holder["obs_rms"] for holder in holders if "obs_rms" in holder]
        kept = [one for entry in kept for one in (entry.values() if isinstance(entry, dict) else [entry])]
        return {str(index): np.stack([one.mean, one.var]) for index, one in enumerate(kept)}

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


def _layers(env: Any) -> list[gymnasium.Wrapper]:
    """The wrappers of an env, from the innermost."""
    return [*_layers(env.env), env] if isinstance(env, gymnasium.Wrapper) else []


def _inner_wrappers(envs: Any) -> gymnasium.Env | None:
    """A copy of the first slot's wrappers, on a stand-in for its env. None if the space tells all that they do."""
    harmless = _BYSTANDERS + _KNOWN_BY_SPACE
    if isinstance(envs, vec_env.SubprocVecEnv):
        names = re.findall(r"<(\w+)", envs.env_method("__str__", indices=0)[0])
        known = {kind.__name__ for kind in (*harmless, MinesweeperEnv, MinesweeperMixedEnv)} | {
            "Minesweeper",
            "ActionMasker",
        }
        kinds = (gymnasium.ObservationWrapper, gymnasium.ActionWrapper)
        unknown = [name for name in names if name not in known]
        if unknown and any(envs.env_is_wrapped(kind, indices=0)[0] for kind in kinds):
            raise InputError(
                f"the model's env has the wrapper {unknown[0]} in another process, where it cannot be copied: "
                "give the model the same env in a DummyVecEnv, with model.set_env"
            )
    if not isinstance(envs, vec_env.DummyVecEnv):
        return None
    outermost = envs.envs[0]
    if type(base := outermost.unwrapped) is not MinesweeperEnv and isinstance(base, MinesweeperEnv):
        _require_our_game(base)
    if all(isinstance(layer, harmless) for layer in _layers(outermost)):
        return None
    rebuilt: Any = gymnasium.Env()
    rebuilt.observation_space = base.observation_space
    stand_in = rebuilt
    for layer in _layers(outermost):
        if not isinstance(layer, _BYSTANDERS):
            rebuilt = _copied(layer, layer, {id(layer.env): rebuilt, id(base): stand_in})
            if isinstance(rebuilt, wrappers.NormalizeObservation):
                rebuilt.update_running_mean = False
    return rebuilt


def _require_our_game(subclassed: MinesweeperEnv) -> None:
    """A subclass may change rewards. One that changes observations or actions shows it within a few moves."""
    theirs, config = _copied(subclassed, subclassed, {}), subclassed.config
    for seed in range(8):
        ours = OneGame(config, {"seed": seed}, theirs.observation_space, to_nearest=False)
        theirs.reset(seed=seed)
        cell = (1 + 7 * seed) % config.cells
        if not data_equivalence(theirs.step(cell)[0], ours.step(cell)[0]):
            raise InputError(
                f"the model's env, {type(subclassed).__name__}, does not show or play the board as ours does: "
                "make its changes in a wrapper, or give evaluate an object with act(states, config)"
            )


def _copied(wrapper: Any, value: Any, replacements: dict[int, Any]) -> Any:
    try:
        return copy.deepcopy(value, replacements)
    except TypeError as error:
        raise InputError(f"the wrapper {type(wrapper).__name__} of the model's env cannot be copied: {error}") from None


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
