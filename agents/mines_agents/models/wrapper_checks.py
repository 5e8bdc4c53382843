"""Whether a model's own env is the plain game. The parts that change nothing are known by their types."""

from typing import Any

import gymnasium
from gymnasium import wrappers
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from mines_agents.envs.curriculum import PracticeEnv
from mines_agents.envs.mixed_boards import MixedBoards
from mines_agents.envs.observations import ASK_FOR_ENV, require_plain_last_observations, require_plain_observations
from mines_agents.envs.vec_env import MinesweeperVecEnv
from mines_agents.networks.base import Network
from mines_agents.policies.base import network_that_plays
from mines_env.memory import MemoryEnv, MemoryVectorEnv
from mines_env.plumbing.checks import InputError
from mines_env.wrappers import MaskInObservation, MinesInObservation, RowColumnActions

# Subclasses are not among them, since those may do anything. What our wrappers do shows in the model's spaces.
_TRANSPARENT = (
    MaskInObservation,
    MinesInObservation,
    RowColumnActions,
    Monitor,
    vec_env.VecCheckNan,
    vec_env.VecMonitor,
    vec_env.VecVideoRecorder,
    wrappers.HumanRendering,
    wrappers.NormalizeReward,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
)


def require_plain_env(model: Any, *, allows_memory_task: bool = False) -> None:
    """Refuse a model whose env has a part that could change what it sees or does. It may have no env."""
    envs = getattr(model, "env", None)
    if envs is None:
        return
    part = _unknown_in_batch(envs, model.get_vec_normalize_env(), allows_memory_task)
    if part:
        raise InputError(f"the model's env has {part}, which could change what it sees or does: {ASK_FOR_ENV}")


def plain_network_of(model: Any) -> Network | None:
    """The network of a model of the plain game, if it can play alone. A model of any other game is refused."""
    require_plain_env(model)
    if getattr(model, "env", None) is None:
        require_plain_last_observations(model)
    network = network_that_plays(model)
    if network is not None:
        require_plain_observations(model)
    return network


def _unknown_in_batch(envs: Any, normaliser: Any, allows_memory_task: bool) -> str:
    """The first part that could change the game, in words, or nothing."""
    kind = type(envs)
    if kind in _TRANSPARENT or (kind is vec_env.VecNormalize and (envs is normaliser or not envs.norm_obs)):
        return _unknown_in_batch(envs.venv, normaliser, allows_memory_task)
    if kind in (MinesweeperVecEnv, MixedBoards, PracticeEnv):
        return _unknown_in_game(envs.envs, allows_memory_task)
    if isinstance(envs, vec_env.SubprocVecEnv):
        return "" if getattr(envs, "is_plain_game", False) else "a SubprocVecEnv that cannot be looked into"
    if kind is vec_env.DummyVecEnv or (isinstance(envs, vec_env.DummyVecEnv) and _is_ours(kind)):
        found = (_unknown_in_env(env, allows_memory_task) for env in envs.envs)
        return next(filter(None, found), "")
    return kind.__name__


def _unknown_in_env(env: gymnasium.Env, allows_memory_task: bool) -> str:
    while isinstance(env, gymnasium.Wrapper):
        if not _is_transparent(env):
            return type(env).__name__
        env = env.env
    return _unknown_in_game(env, allows_memory_task)


def _unknown_in_game(env: Any, allows_memory_task: bool) -> str:
    if not _is_ours(type(env)):
        return type(env).__name__
    if isinstance(env, MemoryEnv | MemoryVectorEnv) and not allows_memory_task:
        return "Minesweeper-Memory-v0"
    return ""


def _is_transparent(layer: gymnasium.Wrapper) -> bool:
    kind = type(layer)
    if kind is wrappers.DtypeObservation:
        return layer.observation_space.dtype != bool  # Any other type holds the same codes.
    changes_only_rewards = kind.step is gymnasium.RewardWrapper.step and kind.reset is gymnasium.Wrapper.reset
    return kind in _TRANSPARENT or changes_only_rewards


def _is_ours(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in ("mines_env", "mines_agents")
