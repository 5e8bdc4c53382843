"""The wrappers between a user's model and the game, rebuilt around the games of an evaluation."""

import copy
import re
from dataclasses import asdict
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from mines_agents.sb3.observations import observations_for, require_unwrapped
from mines_env._support.checks import InputError
from mines_env.config import Configuration
from mines_env.env import MinesweeperEnv
from mines_env.game import Minesweeper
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
            if not isinstance(env, _BYSTANDERS) and getattr(env, "norm_obs", True):
                attributes = {
                    name: value for name, value in vars(env).items() if name not in ("venv", "class_attributes")
                }
                self._vec_layers.insert(0, (type(env), _copied(env, attributes, {})))
            env = env.venv
        self._space = (model if env is None else env).observation_space
        self._inner = _inner_wrappers(env)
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

    def new_envs(
        self, config: Configuration, seeds: np.ndarray, layouts: np.ndarray | None
    ) -> tuple[vec_env.VecEnv, list["OneGame"]]:
        games, outers = [], []
        for index, seed in enumerate(seeds.tolist()):
            space = self._space if self._inner is None else self._inner.unwrapped.observation_space
            games.append(game := OneGame(config, seed, None if layouts is None else layouts[index], space))
            outer = game if self._inner is None else copy.deepcopy(self._inner, {id(self._inner.unwrapped): game})
            outers.append(_NeverDone(outer, game))
        envs: Any = vec_env.DummyVecEnv([lambda outer=outer: outer for outer in outers])  # type: ignore[misc]
        for kind, attributes in self._vec_layers:
            envs = _rebuilt(kind, attributes, envs)
        return envs, games


class OneGame(MinesweeperEnv):
    """Plays one given game, whatever a reset asks for, and notes the moves that reach it."""

    def __init__(self, config: Configuration, seed: int, layout: np.ndarray | None, space: gymnasium.Space) -> None:
        super().__init__(**asdict(config))
        self.observation_space, self._deal = space, (seed, layout)
        self.is_over = False
        self._moves: list[int] = []
        self.reset()

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        if self._moves:
            raise InputError("a wrapper of the model's env resets a game that has begun, so it cannot be scored")
        state, info = super().reset(seed=self._deal[0], options={"layout": self._deal[1]})
        self._last_state = state
        return self._observed(state), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._require_untouched()
        self._last_state, *rest = super().step(action)
        self._moves.append(int(action))
        return self._observed(self._last_state), *rest  # type: ignore[return-value]

    def checked_moves(self) -> list[int]:
        self._require_untouched()
        if not self._moves:
            raise InputError("a wrapper of the model's env ended a game before its first move")
        return self._moves

    def _observed(self, state: np.ndarray) -> Any:
        game: Minesweeper = self.game
        batch = observations_for(self.observation_space, state[None], game.config)
        return {key: rows[0] for key, rows in batch.items()} if isinstance(batch, dict) else batch[0]

    def _require_untouched(self) -> None:
        if not np.array_equal(self._last_state, self._state):
            raise InputError("a wrapper of the model's env moves or flags on env.game, which records cannot hold")


class _NeverDone(gymnasium.Wrapper):
    """Holds a finished game's last observation, so that a `VecEnv` does not start another."""

    def __init__(self, env: gymnasium.Env, game: OneGame) -> None:
        super().__init__(env)
        self._one_game, self._steps_left = game, 16 * game.config.cells  # In case a wrapper swallows moves.

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._one_game.is_over:
            self._last, _, terminated, truncated, _ = self.env.step(action)
            self._steps_left -= 1
            self._one_game.is_over = terminated or truncated or self._steps_left == 0
        return self._last, 0.0, False, False, {}


def _layers(env: Any) -> list[gymnasium.Wrapper]:
    """The wrappers of an env, from the innermost."""
    return [*_layers(env.env), env] if isinstance(env, gymnasium.Wrapper) else []


def _inner_wrappers(envs: Any) -> gymnasium.Env | None:
    """A copy of the first slot's wrappers, on a stand-in for its env. None if the space tells all that they do."""
    harmless = _BYSTANDERS + _KNOWN_BY_SPACE
    if isinstance(envs, vec_env.SubprocVecEnv):
        names = re.findall(r"<(\w+)", envs.env_method("__str__", indices=0)[0])
        known = {kind.__name__ for kind in (*harmless, MinesweeperEnv)} | {"Minesweeper", "ActionMasker"}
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
    if type(base := outermost.unwrapped) is not MinesweeperEnv:
        raise InputError(
            f"the model's env is a {type(base).__name__}, which may play differently from ours: "
            "give evaluate an object with act(states, config)"
        )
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
