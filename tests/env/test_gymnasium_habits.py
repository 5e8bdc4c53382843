"""What users of any Gymnasium environment expect of seeds, batches and rendering."""

import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from mines_env.plumbing.gymnasium_internals import lean_batch_space

SMALL = {"width": 5, "height": 4, "mines": 4}


def next_layout(env, **reset):
    env.reset(**reset)
    env.unwrapped.game.open(0, 0)
    return env.unwrapped.game.mine_layer.tolist()


@pytest.mark.parametrize("first_seed", [None, 3, 2**64 - 1])
@pytest.mark.parametrize(("env_id", "rule"), [("Minesweeper-v0", "no_guess"), ("Minesweeper-Text-v1", "safe")])
def test_np_random_seed_replays_the_present_game_and_those_after_it(env_id, rule, first_seed):
    env, twin = (gymnasium.make(env_id, first_click=rule) for _ in range(2))
    layout = next_layout(env, seed=first_seed)
    assert first_seed in (None, env.np_random_seed)
    for _ in range(3):
        assert next_layout(twin, seed=env.np_random_seed) == layout
        assert next_layout(twin) == (layout := next_layout(env))


@pytest.mark.parametrize("env_id", ["Minesweeper-v0", "Minesweeper-Text-v1"])
def test_a_generator_that_is_set_decides_the_games(env_id):
    def layouts(seed):
        env = gymnasium.make(env_id)
        env.np_random = np.random.default_rng(seed)
        return [next_layout(env), next_layout(env), next_layout(env, seed=0), next_layout(env)]

    first, again, other = layouts(1), layouts(1), layouts(2)
    assert first == again and first[0] != first[1] and first[:2] != other[:2] and first[2:] == other[2:]


def test_a_batch_replays_from_its_np_random_seed_and_follows_a_generator():
    def layouts(envs, **reset):
        envs.reset(**reset)
        return envs.mine_layers.tolist()

    envs, twin = (gymnasium.make_vec("Minesweeper-v0", 3, first_click="any") for _ in range(2))
    for _ in range(3):
        assert layouts(envs) == layouts(twin, seed=envs.np_random_seed)
    envs.np_random, twin.np_random = np.random.default_rng(0), np.random.default_rng(0)
    envs.reset(seed=[5, None, None])
    assert envs.get_attr("np_random_seed")[0] == 5
    envs.np_random = np.random.default_rng(0)
    assert layouts(envs) == layouts(twin)


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("render_mode", ["rgb_array_list", "ansi_list"])
def test_calls_attributes_and_frame_lists_equal_the_sync_batchs(mode, render_mode):
    keywords = SMALL | {"render_mode": render_mode}
    native = gymnasium.make_vec("Minesweeper-v0", 3, autoreset_mode=mode, **keywords)
    sync = SyncVectorEnv([lambda: gymnasium.make("Minesweeper-v0", **keywords)] * 3, autoreset_mode=mode)
    seen = []
    for envs in (native, sync):
        envs.reset(seed=0)
        envs.set_attr("tag", ["a", "b", "c"])
        seen.append([envs.get_attr("tag"), envs.get_attr("config"), envs.get_attr("action_space")])
        for step, actions in enumerate(np.random.default_rng(0).integers(20, size=(12, 3))):
            finished = envs.step(actions)[2]
            if mode is AutoresetMode.DISABLED and finished.any():
                envs.reset(options={"reset_mask": finished})
            seen[-1] += [np.array(envs.call("action_masks")).tolist(), envs.get_attr("np_random_seed")]
            seen[-1] += [(str(game), game.config) for game in envs.get_attr("game")]
            if step % 4 == 3:
                seen[-1] += [[hash(np.array(frame).tobytes()) for frame in frames] for frames in envs.render()]
    assert seen[0] == seen[1]


def test_a_batch_refuses_what_it_would_ignore():
    envs = gymnasium.make_vec("Minesweeper-v0", 2)
    for name in ("mine_reward", "config", "render_mode"):
        with pytest.raises(AttributeError, match="cannot be set"):
            envs.set_attr(name, 0)
    with pytest.raises(AttributeError, match="nonsense"):
        envs.get_attr("nonsense")


def test_a_batchs_threads_end_with_it():
    before = set(threading.enumerate())
    envs = gymnasium.make_vec("Minesweeper-v0", 8, num_threads=3)
    envs.reset()
    envs.step(np.zeros(8, int))
    assert set(threading.enumerate()) > before
    envs.close()
    assert set(threading.enumerate()) <= before


def test_prompts_cross_processes():
    def prompts(mode):
        envs = gymnasium.make_vec("mines_env:Minesweeper-Text-v1", 2, vectorization_mode=mode, **SMALL)
        seen = [envs.reset(seed=0)[0], envs.step(("0 0", "no idea"))[0], envs.step(("3 4", "1 1"))[0]]
        envs.close()
        return seen

    assert prompts("async") == prompts("sync")


def test_a_batchs_space_is_right_without_gymnasiums_private_shape():
    class Renamed(gymnasium.spaces.Box):
        shape = (2, 3)

    assert lean_batch_space(Renamed(0, 11, (2, 3), np.uint8), 4) == gymnasium.spaces.Box(0, 11, (4, 2, 3), np.uint8)
