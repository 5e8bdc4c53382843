import copy
import multiprocessing
import pickle
import tracemalloc

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import mines_env  # noqa: F401
from references import same

SMALL = {"width": 4, "height": 3, "mines": 2}


def play(envs, steps=30):
    random = np.random.default_rng(0)
    return tuple(envs.step(random.integers(envs.single_action_space.n, size=envs.num_envs)) for _ in range(steps))


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(
    "keywords",
    [
        SMALL,
        SMALL | {"observation": "one_hot", "first_click": "any", "max_steps": 3},
        SMALL | {"max_episode_steps": 2, "first_click": "opening", "reveal_reward": 0.3},
        {"width": 1, "height": 7, "mines": 1},
        {"width": 5, "height": 5, "mines": 4, "first_click": "no_guess"},
    ],
)
def test_the_batch_equals_sync_vector_env(mode, keywords):
    native = gymnasium.make_vec("Minesweeper-v0", 5, autoreset_mode=mode.value, **keywords)
    sync = SyncVectorEnv([lambda: gymnasium.make("Minesweeper-v0", **keywords)] * 5, autoreset_mode=mode)
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    assert native.metadata["autoreset_mode"] is native.autoreset_mode is mode
    assert same(native.reset(seed=11), sync.reset(seed=11))
    random, ends = np.random.default_rng(0), 0
    for _ in range(150):
        actions = random.integers(native.single_action_space.n, size=5)
        output = native.step(actions)
        assert same(output, sync.step(actions))
        finished = output[2] | output[3]
        ends += finished.sum()
        if mode is AutoresetMode.DISABLED and finished.any():
            assert same(native.reset(options={"reset_mask": finished}), sync.reset(options={"reset_mask": finished}))
    assert ends > 20
    seeds = [1, None, 2**64 - 1, None, 1]
    assert same(native.reset(seed=seeds), sync.reset(seed=seeds))
    assert same(native.step(actions), sync.step(actions))


def test_seeds_wrap():
    envs = gymnasium.make_vec("Minesweeper-v0", 2, first_click="any", disable_env_checker=True)
    envs.reset(seed=2**64 - 1)
    wrapped = envs.unwrapped.mine_layers[1]
    envs.reset(seed=0)
    assert np.array_equal(envs.unwrapped.mine_layers[0], wrapped)


def test_a_finished_slot_stays_finished_without_autoreset():
    envs = gymnasium.make_vec("Minesweeper-v0", 2, autoreset_mode="Disabled", width=3, height=1, mines=0)
    envs.reset(options={"layout": [[0, 1, 0]]})
    envs.step([1, 0])
    with pytest.warns(UserWarning, match="finished game"):
        observations, rewards, terminated, *_ = envs.step([0, 2])
    assert (observations.tolist(), rewards.tolist(), terminated.tolist()) == (
        [[[0, 11, 0]], [[2, 0, 2]]],
        [0, 1.5],
        [True, True],
    )


def test_mine_layers_wait_until_placed():
    envs = gymnasium.make_vec("Minesweeper-v0", 3)
    envs.reset(seed=0)
    envs.step([0, 1, 2])
    assert envs.unwrapped.mine_layers.sum(axis=(1, 2)).tolist() == [10] * 3
    envs.reset()
    assert envs.unwrapped.placed_mine_layers.shape == (0, 9, 9)


def threaded_rewards(envs):
    return [step[1].tolist() for step in play(envs)]


def test_threads_change_nothing_also_in_copies():
    one, three = (gymnasium.make_vec("Minesweeper-v0", 100, num_threads=threads) for threads in (1, 3))
    one.reset(seed=0), three.reset(seed=0)
    assert same(play(one), play(three))
    copies, expected = [copy.deepcopy(three), pickle.loads(pickle.dumps(three))], threaded_rewards(one)
    assert [threaded_rewards(envs) for envs in copies] == [expected] * 2


@pytest.mark.parametrize("method", ["spawn", pytest.param("fork", marks=pytest.mark.posix)])
def test_threads_go_on_in_a_child(method):
    envs, actions = gymnasium.make_vec("Minesweeper-v0", 100, num_threads=3), np.zeros(100, int)
    envs.reset(seed=0), envs.step(actions + 1)
    with multiprocessing.get_context(method).Pool(1) as pool:
        theirs = pool.apply_async(type(envs).step, (envs, actions)).get(120)
    assert same(theirs, envs.step(actions))


@pytest.mark.parametrize("hold", [lambda array: array, lambda array: array[1:, ::2], memoryview])
def test_an_output_is_never_reused_while_anything_holds_it(hold):
    envs = gymnasium.make_vec("Minesweeper-v0", 8)
    envs.reset(seed=0)
    observations, *_, info = envs.step(np.arange(8))
    held = (hold(observations), hold(info["action_mask"]))
    kept = tuple(np.array(one) for one in held)
    del observations, info
    for action in range(10):
        envs.step(np.full(8, action))
    assert data_equivalence(tuple(np.array(one) for one in held), kept, exact=True)


@pytest.mark.parametrize(
    ("actions", "error"),
    [
        ([0, 12], ValueError),
        ([0, -1], ValueError),
        ([0], ValueError),
        ([0.0, 1.0], TypeError),
        (np.array([0, 2**63], np.uint64), ValueError),
    ],
)
def test_bad_actions_change_no_board(actions, error):
    envs = gymnasium.make_vec("Minesweeper-v0", 2, **SMALL)
    envs.reset(seed=0)
    with pytest.raises(error, match="actions must"):
        envs.step(actions)
    assert envs.action_masks().all()


@pytest.mark.parametrize(
    "keywords",
    [{"num_envs": 0}, {"num_envs": 2**30}, {"num_threads": 0}, {"autoreset_mode": "never"}, {"max_episode_steps": 0}],
)
def test_bad_batches(keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        gymnasium.make_vec("Minesweeper-v0", **keywords)


def test_a_batch_holds_under_eight_bytes_a_cell():
    gymnasium.make_vec("Minesweeper-v0", 1).reset()
    tracemalloc.start()
    envs = gymnasium.make_vec("Minesweeper-Expert-v0", 4096)
    envs.reset(seed=0)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 8 * 4096 * 480
