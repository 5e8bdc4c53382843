"""The peers' workloads, each by its fastest path. These run in the peers' own environment."""

from typing import Any

import numpy as np

from benchmarks.replays import Replay, random_choices

BOARDS = 1024


def envpool(avoid_mines: bool = False) -> Replay:
    """EnvPool does not show its mines, so long games are played on four given layouts, which spares it placement."""
    import envpool as library

    random = np.random.default_rng(0)
    layouts = [random.choice(100, 10, replace=False) for _ in range(4)] if avoid_mines else [np.array([], int)]
    pools: list[Any] = []

    def rewind() -> list[Any]:
        options = {"env_type": "dm", "num_envs": BOARDS, "num_threads": 1, "seed": 0}
        pools[:] = [
            library.make("Minesweeper-v0", minesweeper_mine_locations=",".join(map(str, mines)), **options)
            for mines in layouts
        ]
        return [pool.reset() for pool in pools]

    recorded = []
    moves = 0
    for index, (step, mines) in enumerate(zip(rewind(), layouts, strict=True)):
        for _ in range(40):
            allowed = step.observation.action_mask.reshape(BOARDS, -1).copy()
            allowed[:, mines] = False
            actions = np.stack(np.divmod(random_choices(allowed, random), 10), axis=1).astype(np.int32)
            moving = ~step.last()
            recorded.append((index, actions))
            moves += int(moving.sum())
            step = pools[index].step(actions)
            assert not avoid_mines or (step.reward[moving] > 0).all(), "a move hit a mine"

    def play() -> None:
        for index, actions in recorded:
            _held = pools[index].step(actions)

    return Replay(rewind, play, moves)


def jumanji(resets: str, steps: int, avoid_mines: bool = False) -> Replay:
    """Expert, as one jitted scan. `resets` is "every" (computed for all boards), "finished", or "none"."""
    import jax
    from jumanji.environments.logic.minesweeper import Minesweeper
    from jumanji.environments.logic.minesweeper.generator import UniformSamplingGenerator
    from jumanji.wrappers import AutoResetWrapper, VmapAutoResetWrapper, VmapWrapper

    plain = Minesweeper(UniformSamplingGenerator(num_rows=16, num_cols=30, num_mines=99))
    wrap = {
        "every": lambda env: VmapWrapper(AutoResetWrapper(env)),
        "finished": VmapAutoResetWrapper,
        "none": VmapWrapper,
    }
    env = wrap[resets](plain)
    first, _ = jax.jit(env.reset)(jax.random.split(jax.random.PRNGKey(0), BOARDS))
    step = jax.jit(env.step)
    state = first
    random = np.random.default_rng(0)
    recorded = []
    for _ in range(steps):
        allowed = np.asarray(state.board).reshape(BOARDS, -1) == -1
        if avoid_mines:
            np.put_along_axis(allowed, np.asarray(state.flat_mine_locations), False, axis=1)
        recorded.append(np.stack(np.divmod(random_choices(allowed, random), 30), axis=1).astype(np.int32))
        state, _ = step(state, recorded[-1])

    def advance(state: Any, actions: Any) -> Any:
        state, timestep = env.step(state, actions)
        return state, (timestep.reward, timestep.step_type)

    scan = jax.jit(lambda state, actions: jax.lax.scan(advance, state, actions))
    actions = jax.numpy.array(recorded)
    return Replay(rewind=lambda: None, play=lambda: jax.block_until_ready(scan(first, actions)), moves=BOARDS * steps)


def popgym(steps: int = 5000) -> Replay:
    """The bare class, without Gymnasium's wrappers."""
    from popgym.envs.minesweeper import HiddenSquare, MineSweeperHard

    env = MineSweeperHard()
    random = np.random.default_rng(0)
    recorded = []
    env.reset(seed=0)
    for _ in range(steps):
        recorded.append(divmod(int(random.choice(np.flatnonzero(env.hidden_grid != HiddenSquare.VIEWED))), 8))
        if any(env.step(recorded[-1])[2:4]):
            env.reset()

    def play() -> None:
        for action in recorded:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return Replay(rewind=lambda: env.reset(seed=0), play=play, moves=steps)
