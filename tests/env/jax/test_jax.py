import os
import subprocess
import sys

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mines_env.jax
from mines_env.engine.randomness import STREAM_STEP, scramble
from mines_env.jax.randomness import Wide, draw_cells

REWARDS = {"reveal_reward": 3.0, "win_reward": 0.5, "mine_reward": -2.0, "repeat_reward": -0.25}


def keys_of(seeds):
    return jax.random.wrap_key_data(np.array([divmod(seed, 2**32) for seed in seeds], np.uint32))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("width", "height", "mines", "rule", "more"),
    [
        (30, 16, 99, "safe", {}),
        (9, 9, 10, "opening", {"observation": "one_hot", **REWARDS}),
        (5, 4, 3, "any", {"max_steps": 5, **REWARDS}),
        (4, 5, 2, "safe", {"max_steps": 4, "max_episode_steps": 3}),
        (7, 5, 6, "safe", {"observation": "scaled", "safe_reward": 0.3, "blind_reward": 0.125, **REWARDS}),
        (70, 5, 12, "opening", {"safe_reward": 0.5}),
        (1, 40, 3, "safe", {}),
        (6, 5, 20, "opening", {}),
        (8, 8, 32, "safe", {"num_layouts": 7, "first_layout": 2**32 - 3}),
        (3, 3, 8, "any", {}),
        (1, 1, 0, "safe", {}),
    ],
)
def test_it_equals_the_native_batch_step_for_step(width, height, mines, rule, more):
    keywords = {"width": width, "height": height, "mines": mines, "first_click": rule, **more}
    env, envs = mines_env.jax.make(**keywords), gymnasium.make_vec("Minesweeper-v0", 24, **keywords)
    random = np.random.default_rng(0)
    seeds = [0, 7, 2**32 - 1, 2**32, 2**64 - 1, *random.integers(2**63, size=19).tolist()]
    state, (observations, info) = jax.vmap(env.reset)(keys_of(seeds)), envs.reset(seed=seeds)
    assert np.array_equal(state.observation, observations) and state.observation.dtype == observations.dtype
    actions, expected = [], []
    for _ in range(300):  # Half the slots avoid the mines, and so win. Any may repeat a move.
        scores = random.random((24, width * height)) + info["action_mask"] * (random.random((24, 1)) < 0.9)
        scores[:12] -= 2 * envs.unwrapped.batch.boards.mine_layers().reshape(24, -1)[:12]
        actions.append(scores.argmax(axis=1))
        observations, rewards, terminated, truncated, info = envs.step(actions[-1])
        expected.append((observations, info["action_mask"], rewards, terminated, truncated, info["is_success"]))

    def advance(state, moves):
        state = jax.vmap(env.step)(state, moves)
        return state, state[:6]

    _, got = jax.jit(lambda state: jax.lax.scan(advance, state, jnp.array(actions)))(state)
    for name, ours, theirs in zip(state._fields, got, zip(*expected, strict=True), strict=False):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, err_msg=name)
    assert got[3].any() and got[4].any() == ("max_steps" in more)


def test_a_draw_that_fails_lemires_test_is_skipped():
    cells, numbers = 1000 * 1021, np.arange(1, 30_001, dtype=np.uint64)
    scaled = (scramble.py_func(numbers * STREAM_STEP) >> np.uint64(32)).astype(np.int64) * cells
    expected = np.where(scaled % 2**32 >= 2**32 % cells, scaled >> 32, cells)
    drawn = draw_cells(Wide(jnp.uint32(0), jnp.uint32(0)), jnp.array(numbers, jnp.uint32), cells)
    assert np.array_equal(drawn, expected) and cells in expected


@pytest.mark.slow
def test_a_layout_may_take_several_blocks_of_draws(monkeypatch):
    monkeypatch.setattr("mines_env.jax.rules._draws_that_nearly_always_do", lambda config: 3)
    test_it_equals_the_native_batch_step_for_step(6, 5, 9, "opening", {})


@pytest.mark.slow
def test_one_game_outside_jit_and_actions_off_the_board():
    env, native = mines_env.jax.make("mines_env:Minesweeper-Expert-v0"), gymnasium.make("Minesweeper-Expert-v0")
    state = env.reset(jax.random.PRNGKey(7))
    for action in (-1, 480, np.int64(2**32), 2**70):
        state = env.step(state, action)
        assert state.reward == np.float32(-0.05) and state.action_mask.all()
    native.reset(seed=7)
    assert np.array_equal(env.step(state, 479).observation, native.step(479)[0])
    assert "callback" not in str(jax.make_jaxpr(env.step)(state, 0))


def test_mistakes_are_named():
    env = mines_env.jax.make()
    state = env.reset(jax.random.key(0))
    for error, message, call in [
        (ValueError, "no_guess", lambda: mines_env.jax.make(first_click="no_guess")),
        (ValueError, "risks needs the solver", lambda: mines_env.jax.make(risks=True)),
        (ValueError, "risk_reward needs the solver", lambda: mines_env.jax.make(risk_reward=-1)),
        (ValueError, "id must be", lambda: mines_env.jax.make("Minesweeper-Text-v1")),
        (ValueError, "render_mode", lambda: mines_env.jax.make(render_mode="ansi")),
        (TypeError, "'mine'", lambda: mines_env.jax.make(mine=3)),
        (TypeError, "key must be", lambda: env.reset(0)),
        (ValueError, "vmap", lambda: env.reset(keys_of([1, 2]))),
        (TypeError, "action must be", lambda: env.step(state, 1.0)),
        (ValueError, "vmap", lambda: env.step(state, jnp.arange(2))),
    ]:
        with pytest.raises(error, match=message):
            call()


ON_TWO_DEVICES = """
import jax, numpy as np, mines_env.jax
from jax.sharding import Mesh, PartitionSpec
try:
    from jax import shard_map
except ImportError:
    from jax.experimental.shard_map import shard_map
    from functools import partial
    shard_map = partial(shard_map, check_rep=False)  # Before 0.6 it has no rule for loops.
jax.config.update("jax_numpy_rank_promotion", "raise")
jax.config.update("jax_numpy_dtype_promotion", "strict")
scaled = {"first_click": "any", "num_layouts": 5, "observation": "scaled", "blind_reward": -0.3}
for keywords in (scaled, {"first_click": "opening", "observation": "one_hot"}):
    env = mines_env.jax.make(width=6, height=5, mines=5, **keywords)
    def play(keys):
        def advance(state, action):
            return jax.vmap(env.step, (0, None))(state, action), state.reward
        state, rewards = jax.lax.scan(advance, jax.vmap(env.reset)(keys), np.arange(20, dtype=np.uint8))
        return state.observation, rewards.T
    keys, spec = jax.random.split(jax.random.PRNGKey(0), 4), PartitionSpec("boards")
    sharded = shard_map(play, mesh=Mesh(jax.devices(), "boards"), in_specs=spec, out_specs=spec)
    np.testing.assert_equal(*(jax.tree.map(np.array, jax.jit(one)(keys)) for one in (sharded, play)))
print(jax.device_count())
"""


@pytest.mark.slow
def test_it_runs_under_shard_map_and_strict_promotion():
    variables = os.environ | {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    run = subprocess.run([sys.executable, "-c", ON_TWO_DEVICES], capture_output=True, text=True, env=variables)
    assert run.stdout == "2\n", run.stderr


@pytest.mark.slow
def test_nested_batches_play_the_games_of_a_flat_one():
    env = mines_env.jax.make(width=5, height=4, mines=3)
    actions = np.random.default_rng(0).integers(20, size=(8, 2, 40))

    def play(step, state, actions):
        return jax.lax.scan(lambda state, action: (step(state, action), state.observation), state, actions)[1]

    first = jax.vmap(env.reset)(keys_of(range(80)))
    flat = play(jax.vmap(env.step), first, actions.reshape(8, 80))
    in_halves = jax.tree.map(lambda array: array.reshape(2, 40, *array.shape[1:]), first)
    nested = play(jax.vmap(jax.vmap(env.step)), in_halves, actions)
    assert np.array_equal(nested.reshape(flat.shape), flat) and flat.any()
