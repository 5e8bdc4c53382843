"""Trial games on a copy of a model's env, for the parts of it that an evaluation without `make_env` leaves out.

A trial can show that such a part changes the game. It can never show that it does not.
"""

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv

from mines_agents.sb3.mixed_boards import MixedBoards
from mines_agents.sb3.observations import ASK_FOR_ENV, observations_for, padding_of
from mines_agents.sb3.transfer import boards_of
from mines_agents.sb3.vec_env import MinesweeperVecEnv
from mines_agents.sb3.wrapping import Wrapping, copy_onto, unknown_layers, vec_layers_of
from mines_env.config import UNOPENED
from mines_env.env import MinesweeperEnv
from mines_env.memory import MemoryVectorEnv
from mines_env.mixed import MinesweeperMixedEnv
from mines_env.shared.checks import InputError

_GAMES, _MOVES = 6, 20
_SHARE_OF_SAFE_MOVES = 0.75  # The others may repeat a cell or hit a mine, which wrappers like to prevent.

Build = Callable[[int], tuple[VecEnv, Any]]  # From a seed to a `VecEnv`, and the environment under its first slot.


def doubt_about(model: Any, copies_wrappers: bool) -> str:
    """Refuse a model whose env is seen to change the game. Return what to warn of, if it may do so unseen."""
    if (envs := getattr(model, "env", None)) is None:
        return (
            f"the model has no env, so it is scored on the plain game. If it was trained behind wrappers, {ASK_FOR_ENV}"
        )
    suspects = [_suspect_in_slots(envs.unwrapped, copies_wrappers)]
    if not copies_wrappers and (layers := vec_layers_of(envs)):
        suspects.append((type(layers[0]).__name__, _changes_the_game(lambda seed: _rebuilt(model, seed))))
    for name, changes in suspects:
        if changes:
            raise InputError(f"in the model's env, {name} changes what the model sees or does: {ASK_FOR_ENV}")
    for name, _ in suspects:
        if name:
            return (
                f"the model is scored on the plain game, without {name} of its env. "
                f"If that may change what the model sees or does, {ASK_FOR_ENV}"
            )
    return ""


def _suspect_in_slots(envs: VecEnv, copies_wrappers: bool) -> tuple[str, bool]:
    """What is left out, if anything, and whether it is seen to change the game."""
    if isinstance(envs, DummyVecEnv):
        for env in envs.envs:
            if parts := _unknown_parts(env := env.unwrapped if copies_wrappers else env):
                return " or ".join(type(part).__name__ for part in parts), _env_changes_the_game(env)
        return "", False
    kind = type(envs).__name__
    if not isinstance(envs, SubprocVecEnv | MixedBoards | MinesweeperVecEnv):
        return f"the {kind}", False
    if isinstance(envs, MinesweeperVecEnv) and isinstance(envs.envs, MemoryVectorEnv):
        return "Minesweeper-Memory-v0", True
    if any(unknown := envs.env_is_wrapped(_Unknown)):
        return f"a wrapper inside the {kind}", envs.env_is_wrapped(_ChangesTheGame, unknown.index(True))[0]
    is_out_of_reach = isinstance(envs, SubprocVecEnv) and not all(envs.env_is_wrapped(gymnasium.Wrapper))
    return f"the classes inside the {kind}" if is_out_of_reach else "", False


def _unknown_parts(env: gymnasium.Env) -> list[gymnasium.Env]:
    is_ours = type(env.unwrapped) in (MinesweeperEnv, MinesweeperMixedEnv)
    return [*([] if is_ours else [env.unwrapped]), *unknown_layers(env)]


def _env_changes_the_game(env: gymnasium.Env) -> bool:
    def build(_: int) -> tuple[VecEnv, Any]:
        base = copy.deepcopy(env.unwrapped)
        base.render_mode = None
        return DummyVecEnv([lambda: copy_onto(base, env)]), base

    return _changes_the_game(build)


def _rebuilt(model: Any, seed: int) -> tuple[VecEnv, Any]:
    wrapping = Wrapping(model)
    envs, slots = wrapping.new_envs(boards_of(model.env)[0], [{"seed": seed}] * (wrapping.batch_size or 1))
    return envs, slots[0]


def _changes_the_game(build: Build) -> bool:
    with suppress(Exception):  # A user's code may fail in any way on a copy. That shows nothing.
        return not all(_plays_plainly(*build(seed), seed) for seed in range(_GAMES))
    return False


def _plays_plainly(envs: VecEnv, base: Any, seed: int) -> bool:
    random, space = np.random.default_rng(seed), envs.observation_space
    envs.seed(seed)
    observed = envs.reset()
    for _ in range(_MOVES):
        game, expected = base.game, base.game.copy()
        config, state = game.config, game.state_layer
        try:
            plain, padding = observations_for(space, state[None], config), padding_of(space, config)
        except InputError:
            return False
        if envs.action_space != gymnasium.spaces.Discrete(padding.cells) or not _first_equals(observed, plain):
            return False
        cells: Any = np.argwhere((state == UNOPENED) & ~game.mine_layer) if game.mines_placed else []
        is_safe = len(cells) and random.random() < _SHARE_OF_SAFE_MOVES
        y, x = random.choice(cells) if is_safe else random.integers(config.shape)
        observed = envs.step(np.full(envs.num_envs, y * padding.width + x))[0]
        expected.open(x, y)
        if not np.array_equal(game.state_layer, expected.state_layer):
            return False
    return True


def _first_equals(observed: Any, plain: Any) -> bool:
    if isinstance(plain, dict):
        return all(_first_equals(observed[key], rows) for key, rows in plain.items())
    return np.array_equal(observed[:1], plain)


class _Test(type):
    """A class whose instances are the environments that pass its test.

    `env_is_wrapped` then runs the test in the process where each environment lives, and leaves that one as it is.
    """

    test: Callable[[Any], Any]

    def __instancecheck__(cls, env: Any) -> bool:
        return bool(cls.test(env))


class _Unknown(gymnasium.Wrapper, metaclass=_Test):
    test = staticmethod(_unknown_parts)


class _ChangesTheGame(gymnasium.Wrapper, metaclass=_Test):
    test = staticmethod(_env_changes_the_game)
