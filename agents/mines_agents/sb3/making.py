"""`make_vec_env`: the native batch, or single environments for the arguments that need those."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import gymnasium
from gymnasium.vector import SyncVectorEnv
from stable_baselines3.common import env_util
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from mines_agents.sb3.vec_env import MinesweeperVecEnv, training_seeds
from mines_env.config import LEVEL_IDS
from mines_env.env import MinesweeperEnv
from mines_env.mixed.env import MinesweeperMixedEnv
from mines_env.plumbing.checks import InputError
from mines_env.task.batch_env import BatchEnv
from mines_env.task.keywords import FIXED_NAMES, refuse_to_set

_OPTIONS_OF_SB3 = ("monitor_dir", "monitor_kwargs", "wrapper_class", "wrapper_kwargs", "vec_env_cls", "vec_env_kwargs")
NEEDING_SINGLE_ENVS = (*_OPTIONS_OF_SB3, "wrappers", "vectorization_mode")


def make_vec_env(
    env_id: str = "Minesweeper-v0",
    n_envs: int = 1,
    seed: int | None = None,
    *,
    env_kwargs: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> VecEnv:
    """A `VecEnv` of `n_envs` boards, with episode statistics and masks.

    It also takes `monitor_dir`, `wrapper_class`, `vec_env_cls` and their `_kwargs`, as the `make_vec_env` of
    Stable-Baselines3 does, and Gymnasium's `wrappers`. Those need single environments, which are slower.

    Args:
        env_id: Any id but the text environment's.
        n_envs: The number of boards.
        seed: Hashed, so that runs with neighbouring seeds share no games with each other or an evaluation.
        env_kwargs: The environment's keywords, as the `make_vec_env` of Stable-Baselines3 takes them.
        **keywords: The same, given directly.
    """
    keywords = joined_keywords(keywords, env_kwargs)
    if "autoreset_mode" in keywords:
        raise InputError("autoreset_mode cannot be chosen: a VecEnv always resets in the same step")
    popped = {name: keywords.pop(name, None) for name in _OPTIONS_OF_SB3}
    options = {name: value for name, value in popped.items() if value is not None}
    if options:
        return _made_by_sb3(env_id, n_envs, seed, keywords, options)
    envs = _made_by_gymnasium(env_id, n_envs, keywords)
    if seed is not None:
        envs.seed(seed)
    return envs


def joined_keywords(keywords: dict[str, Any], env_kwargs: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(env_kwargs, Mapping | None):
        raise TypeError(f"env_kwargs must be a dict of the environment's keywords, got {env_kwargs!r}")
    twice = keywords.keys() & (env_kwargs or {})
    if twice:
        raise InputError(f"{min(twice)} is given twice: directly, and in env_kwargs")
    return {**keywords, **(env_kwargs or {})}


def _made_by_gymnasium(env_id: str, n_envs: int, keywords: dict[str, Any]) -> VecEnv:
    if keywords.get("wrappers"):
        keywords.setdefault("vectorization_mode", "sync")
    if keywords.get("vectorization_mode") in ("async", gymnasium.VectorizeMode.ASYNC):
        raise InputError("vectorization_mode cannot be 'async': for other processes, give vec_env_cls=SubprocVecEnv")
    envs = gymnasium.make_vec(env_id, num_envs=n_envs, **keywords)
    if isinstance(envs, BatchEnv):
        return MinesweeperVecEnv(envs)
    if not isinstance(envs, SyncVectorEnv):
        raise _not_of_cells(env_id)
    return _SingleEnvs([partial(Monitor, _checked(env, env_id)) for env in envs.envs])


def _made_by_sb3(
    env_id: str, n_envs: int, seed: int | None, keywords: dict[str, Any], options: dict[str, Any]
) -> VecEnv:
    given_class = options.get("vec_env_cls", DummyVecEnv)
    if given_class is DummyVecEnv:
        options["vec_env_cls"] = _SingleEnvs
    else:

        class OtherEnvs(_WithFixedKeywords, given_class):  # type: ignore[valid-type, misc]
            # Nobody can look into another process later, so this says what was put there.
            is_plain_game = env_id in LEVEL_IDS and "wrapper_class" not in options and not keywords.get("wrappers")

        options["vec_env_cls"] = OtherEnvs
        if seed is not None:
            seed = int(training_seeds(seed, 1)[0])  # Another class does not hash it. Its slots count up from here.
    return env_util.make_vec_env(partial(_single_env, env_id), n_envs, seed, env_kwargs=keywords, **options)


def _single_env(env_id: str, wrappers: Any = (), **keywords: Any) -> gymnasium.Env:
    env = _checked(gymnasium.make(env_id, **keywords), env_id)
    for wrap in wrappers:
        env = wrap(env)
    return env


def _checked(env: gymnasium.Env, env_id: str) -> gymnasium.Env:
    if not isinstance(env.unwrapped, MinesweeperEnv | MinesweeperMixedEnv):
        raise _not_of_cells(env_id)
    return env


def _not_of_cells(env_id: str) -> InputError:
    return InputError(f"env_id must be one whose actions are cells, as Minesweeper-v0 is, got {env_id!r}")


class _WithFixedKeywords(VecEnv):
    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name in FIXED_NAMES:  # It would land on the outermost wrapper, and change nothing.
            refuse_to_set(attr_name)
        super().set_attr(attr_name, value, indices)  # type: ignore[safe-super]

    def set_boards(self, boards: Any, weights: Any = None) -> None:
        self.env_method("set_boards", boards, weights)


class _SingleEnvs(_WithFixedKeywords, DummyVecEnv):
    """Its seeds are hashed, as those of the native batch are."""

    def seed(self, seed: int | None = None) -> list[int | None]:
        self._seeds = [None] * self.num_envs if seed is None else training_seeds(seed, self.num_envs).tolist()
        return self._seeds
