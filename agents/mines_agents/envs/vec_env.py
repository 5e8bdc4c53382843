"""The native batch as a Stable-Baselines3 `VecEnv`, and `make_vec_env`."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import SyncVectorEnv
from stable_baselines3.common import env_util
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from mines_env.config import LEVEL_IDS
from mines_env.engine.batch import Endings, Infos
from mines_env.engine.boards import consecutive_seeds
from mines_env.engine.randomness import derive_seeds
from mines_env.env import MinesweeperEnv
from mines_env.mixed.env import MinesweeperMixedEnv
from mines_env.plumbing.checks import InputError, check_seed
from mines_env.task.batch_env import BatchEnv
from mines_env.task.keywords import FIXED_NAMES, refuse_to_set

_TRAINING_STREAM = 0x7EA1


_OPTIONS_OF_SB3 = ("monitor_dir", "monitor_kwargs", "wrapper_class", "wrapper_kwargs", "vec_env_cls", "vec_env_kwargs")
NEEDING_SINGLE_ENVS = (*_OPTIONS_OF_SB3, "wrappers", "vectorization_mode")


def training_seeds(seed: int, count: int) -> np.ndarray:
    """Hashed seeds, so that runs with neighbouring seeds share no games with each other or an evaluation."""
    return consecutive_seeds(int(derive_seeds(check_seed(seed), _TRAINING_STREAM)[0]), count)


class MinesweeperVecEnv(VecEnv):
    """Its infos hold `is_success`, `episode`, `terminal_observation` and `TimeLimit.truncated` when a game ends.

    Where the environment adds keys such as `"risks"`, every info has all the keys of a single environment's.
    """

    def __init__(self, envs: BatchEnv, own_seed: Callable[[int], int] = check_seed) -> None:
        self.envs = envs
        self._own_seed = own_seed
        self._has_masks = hasattr(envs, "action_masks")
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = {key: envs.metadata[key] for key in ("render_modes", "render_fps")}
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, int)
        self._actions: Any = None
        self._next_seeds: np.ndarray | None = None
        self._created = time.time()

    def __getattr__(self, name: str) -> Any:
        """A keyword can be read, if all the slots agree on it."""
        values = self.get_attr(name) if name in FIXED_NAMES else []
        if not values or any(value is not values[0] and value != values[0] for value in values):
            raise AttributeError(f"{type(self).__name__} has no {name}")
        return values[0]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in FIXED_NAMES:
            refuse_to_set(name)
        super().__setattr__(name, value)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Seed the next reset."""
        self._next_seeds = None if seed is None else self._seeds_from(seed)
        return [None] * self.num_envs if self._next_seeds is None else self._next_seeds.tolist()

    def seeds_of_next_reset(self) -> np.ndarray:
        return self.envs.batch.boards.games["seed"].copy() if self._next_seeds is None else self._next_seeds

    def _seeds_from(self, seed: int) -> np.ndarray:
        return training_seeds(self._own_seed(seed), self.num_envs)

    def reset(self) -> Any:
        batch = self.envs.batch
        slots = np.arange(self.num_envs)
        is_ordinary = np.array([not options for options in self._options])
        starts = [self.envs.starter(self._options[slot], slots == slot) for slot in slots[~is_ordinary]]
        if self._next_seeds is not None:
            batch.boards.seed(self._next_seeds)
        batch.boards.start(is_ordinary)
        for start in starts:
            start()
        self._next_seeds = None
        self._reset_options()
        self._returns[:] = 0
        self._lengths[:] = 0
        codes, masks = batch.new_outputs()
        self.reset_infos = self._infos(masks, batch.show_new_games(np.ones(self.num_envs, bool), codes, masks))
        return batch.observations_of(codes)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        batch = self.envs.batch
        step = batch.step(self._actions, restart_finished=False)
        endings = batch.restart_finished(step)
        self._returns += step.rewards
        self._lengths += 1
        infos = self._infos(step.masks, step.infos)
        if endings is not None:
            self._add_endings(infos, endings, step.terminated)
        rewards = step.rewards.astype(np.float32)
        return batch.observations_of(step.codes), rewards, step.terminated | step.truncated, infos

    def _add_endings(self, infos: list[dict[str, Any]], endings: Endings, terminated: np.ndarray) -> None:
        slots = endings.slots
        if endings.infos:
            last_infos = self._infos(endings.masks[slots], {name: rows[slots] for name, rows in endings.infos.items()})
            for slot, last in zip(slots.tolist(), last_infos, strict=True):
                self.reset_infos[slot] = infos[slot]
                infos[slot] = last
        elapsed = round(time.time() - self._created, 6)
        columns = [rows[slots].tolist() for rows in (endings.won, terminated, self._returns, self._lengths)]
        games = zip(slots.tolist(), endings.observations, *columns, strict=True)
        for slot, observation, won, is_terminated, total, length in games:
            infos[slot] |= {
                "is_success": won,
                "episode": {"r": total, "l": length, "t": elapsed},
                "terminal_observation": observation,
                "TimeLimit.truncated": not is_terminated,
            }
        self._returns[slots] = 0
        self._lengths[slots] = 0

    def action_masks(self) -> np.ndarray:
        return self.envs.action_masks()

    def set_boards(self, boards: Any, weights: Any = None) -> None:
        """As in `MixedVectorEnv`."""
        self.get_attr("set_boards")[0](boards, weights)

    def _infos(self, masks: np.ndarray, more: Infos) -> list[dict[str, Any]]:
        """An info for each row, as of a running game. The plain game's are empty, which is much quicker."""
        if not more:
            return [{} for _ in range(len(masks))]
        columns = {name: rows.tolist() if rows.ndim == 1 else rows for name, rows in more.items()}
        if self._has_masks:
            columns["action_mask"] = masks
        return [dict(zip(columns, row, strict=True), is_success=False) for row in zip(*columns.values(), strict=True)]

    def get_images(self) -> list[np.ndarray | None]:
        return list(self.envs.render())

    def render(self, mode: str | None = None) -> Any:
        return super().render(mode) if self.render_mode == "rgb_array" else self.envs.render()

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        per_slot = ("config", "game", "np_random_seed", "observation_space", "action_space")
        values = (
            self.envs.get_attr(attr_name) if attr_name in per_slot else [getattr(self.envs, attr_name)] * self.num_envs
        )
        return [values[slot] for slot in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        refuse_to_set(attr_name)

    def env_method(self, method_name: str, *given: Any, indices: VecEnvIndices = None, **named: Any) -> list[Any]:
        if method_name == "set_boards":
            if len(set(self._get_indices(indices))) < self.num_envs:
                raise InputError("indices must name every slot: the boards of a batch draw from one list")
            self.set_boards(*given, **named)
            return [None] * self.num_envs
        if method_name not in ("action_masks", "render"):
            raise AttributeError(f"a board in a batch has action_masks and render, but no {method_name!r}")
        results = getattr(self.envs, method_name)()
        return [results[slot] for slot in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        # Stable-Baselines3 asks about Monitor to learn whether infos hold episode statistics. They do.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]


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
    if isinstance(given_class, partial):
        options["vec_env_kwargs"] = given_class.keywords | options.get("vec_env_kwargs", {})
        given_class = given_class.func
    if given_class is DummyVecEnv:
        options["vec_env_cls"] = _SingleEnvs
    elif isinstance(given_class, type):

        class OtherEnvs(_WithFixedKeywords, given_class):  # type: ignore[valid-type, misc]
            # Nobody can look into another process later, so this says what was put there.
            is_plain_game = env_id in LEVEL_IDS and "wrapper_class" not in options and not keywords.get("wrappers")

        options["vec_env_cls"] = OtherEnvs
    if given_class is not DummyVecEnv and seed is not None:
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
