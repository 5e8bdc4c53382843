"""Our workloads, through the public API."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

import mines_env  # noqa: F401
from benchmarks.replays import Replay, random_choices

ENV_ID = "mines_env:Minesweeper-v0"


def _unopened(envs: Any) -> np.ndarray:
    """From the games themselves, since the memory task has no masks."""
    if isinstance(envs, gymnasium.vector.SyncVectorEnv):
        return np.array(envs.call("action_masks"))
    return envs.unwrapped.batch.boards.state_layers().reshape(envs.num_envs, -1) == 0


def _recorded(envs: Any, steps: int, avoid_mines: bool) -> tuple[list[np.ndarray], int]:
    """Random legal actions from seed 0 on, and how many of them are moves."""
    boards = envs.num_envs
    random = np.random.default_rng(0)
    envs.reset(seed=0)
    resets_take_a_step = envs.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    recorded = []
    moves = 0
    finished = np.zeros(boards, bool)
    for _ in range(steps):
        allowed = _unopened(envs)
        if avoid_mines:
            allowed = allowed & ~envs.unwrapped.batch.boards.mine_layers().reshape(boards, -1)
        recorded.append(random_choices(allowed, random))
        moves += boards - (int(finished.sum()) if resets_take_a_step else 0)
        _, _, finished, _, _ = envs.step(recorded[-1])
    return recorded, moves


def batch(
    boards: int = 1024, steps: int = 200, avoid_mines: bool = False, env_id: str = ENV_ID, **keywords: Any
) -> Replay:
    envs = gymnasium.make_vec(env_id, boards, **keywords)
    recorded, moves = _recorded(envs, steps, avoid_mines)

    def play() -> None:
        for actions in recorded:
            _held = envs.step(actions)  # A user holds one step's arrays while the next are made.

    return Replay(rewind=lambda: envs.reset(seed=0), play=play, moves=moves)


def mixed(native: bool, boards: int = 256, steps: int = 40) -> Replay:
    envs = gymnasium.make_vec("Minesweeper-Mixed-v0", boards, vectorization_mode=None if native else "sync")
    recorded, moves = _recorded(envs, steps, avoid_mines=False)

    def play() -> None:
        for actions in recorded:
            _held = envs.step(actions)

    return Replay(rewind=lambda: envs.reset(seed=0), play=play, moves=moves)


def in_jax(boards: int = 1024, steps: int = 50, avoid_mines: bool = False, **keywords: Any) -> Replay:
    """One jitted scan, which returns every observation and mask."""
    import jax

    from mines_env.jax import make

    recorded, moves = _recorded(gymnasium.make_vec(ENV_ID, boards, **keywords), steps, avoid_mines)
    env = make(ENV_ID, **keywords)

    def advance(state: Any, actions: Any) -> Any:
        state = jax.vmap(env.step)(state, actions)
        return state, state._replace(game=None)

    first = jax.vmap(lambda seed: env.reset(jax.random.key(seed)))(np.arange(boards))
    actions = jax.numpy.array(recorded)
    scan = jax.jit(lambda state, actions: jax.lax.scan(advance, state, actions))
    return Replay(rewind=lambda: None, play=lambda: jax.block_until_ready(scan(first, actions)), moves=moves)


def plain_copy(boards: int = 1024, **keywords: Any) -> Replay:
    """The limit: copying the arrays that one step returns into memory that is already there."""
    envs = gymnasium.make_vec(ENV_ID, boards, **keywords)
    envs.reset(seed=0)
    *arrays, info = envs.step(np.zeros(boards, int))
    arrays += info.values()
    targets = [[array.copy() for array in arrays] for _ in range(2)]

    def play() -> None:
        for turn in range(50):
            for target, array in zip(targets[turn % 2], arrays, strict=True):
                np.copyto(target, array)

    return Replay(rewind=lambda: None, play=play, moves=50 * boards)


def single(steps: int = 20_000, env_id: str = ENV_ID, **keywords: Any) -> Replay:
    env = gymnasium.make(env_id, **keywords)
    random = np.random.default_rng(0)
    _, info = env.reset(seed=0)
    recorded = []
    for _ in range(steps):
        unopened = info.get("action_mask")
        if unopened is None:  # The memory task has no masks.
            unopened = env.unwrapped.game.state_layer == 0
        recorded.append(int(random.choice(np.flatnonzero(unopened))))
        _, _, terminated, truncated, info = env.step(recorded[-1])
        if terminated or truncated:
            _, info = env.reset()

    def play() -> None:
        for action in recorded:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return Replay(rewind=lambda: env.reset(seed=0), play=play, moves=steps)


def sb3(native: bool, boards: int = 256, steps: int = 100) -> Replay:
    """`make_vec_env`, or `DummyVecEnv` over the single environment, without even a `Monitor`."""
    from stable_baselines3.common.vec_env import DummyVecEnv

    from mines_agents import make_vec_env

    envs = make_vec_env(ENV_ID, boards) if native else DummyVecEnv([lambda: gymnasium.make(ENV_ID)] * boards)

    def rewind() -> Any:
        envs.seed(0)
        return envs.reset()

    states = rewind()
    random = np.random.default_rng(0)
    recorded = []
    for _ in range(steps):
        recorded.append(random_choices(states.reshape(boards, -1) == 0, random))
        states = envs.step(recorded[-1])[0]

    def play() -> None:
        for actions in recorded:
            _held = envs.step(actions)

    return Replay(rewind=rewind, play=play, moves=boards * steps)


def cascade(side: int, winds: bool = False) -> Replay:
    """One click that opens an empty board, or a corridor that winds up and down. Each cell counts as a move."""
    env = gymnasium.make(ENV_ID, width=side, height=side, mines=0)
    walls = np.zeros((side, side), bool)
    walls[:-3, 3::8] = True
    walls[3:, 7::8] = True
    options, click = ({"layout": walls}, 0) if winds else (None, side * (side // 2) + side // 2)
    return Replay(rewind=lambda: env.reset(options=options), play=lambda: env.step(click), moves=side * side)


def whole_board(mines: int) -> Replay:
    """The one move that wins the largest board, with no mines or with the most."""
    env = gymnasium.make(ENV_ID, width=1024, height=1024, mines=mines)
    return Replay(rewind=env.reset, play=lambda: env.step(0), moves=1)
