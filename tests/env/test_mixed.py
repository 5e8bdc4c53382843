from collections import Counter
from dataclasses import asdict

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.stats import chisquare

from mines_env import Configuration, mine_probabilities, sample_layouts
from mines_env.wrappers import MaskInObservation, RowColumnActions
from references import layout, state

BOARDS = [Configuration(width=5, height=2, mines=2), Configuration(width=3, height=4, mines=1, first_click="opening")]


@pytest.mark.slow
@pytest.mark.parametrize("keywords", [{}, {"boards": BOARDS, "observation": "one_hot"}])
def test_gymnasiums_checker(keywords):
    check_env(gymnasium.make("Minesweeper-Mixed-v0", **keywords).unwrapped)


def test_each_episode_is_the_plain_game_of_an_evenly_drawn_board():
    env, random, drawn = gymnasium.make("Minesweeper-Mixed-v0", boards=BOARDS), np.random.default_rng(0), Counter()
    for episode in range(200):
        observation, info = env.reset(seed=None if episode else 0)
        config = env.unwrapped.game.config
        drawn[config] += 1
        plain = gymnasium.make("Minesweeper-v0", **asdict(config))
        codes, finished = plain.reset(seed=env.np_random_seed)[0], False
        while not finished:
            padded = np.pad(codes, [(0, 4 - config.height), (0, 5 - config.width)], constant_values=11)
            assert np.array_equal(observation["observation"], padded) and observation["mines"] == [config.mines]
            assert np.array_equal(info["action_mask"], padded.ravel() == 0)
            y, x = random.integers(config.shape)
            observation, *ours, info = env.step(5 * y + x)
            codes, *theirs, _ = plain.step(config.width * y + x)
            assert ours == theirs
            finished = any(ours[1:])
    assert len(drawn) == 2 and chisquare(list(drawn.values())).pvalue > 0.001


def test_padding_is_a_repeat_and_boards_change_from_the_next_episode():
    env = MaskInObservation(gymnasium.make("Minesweeper-Mixed-v0", boards=BOARDS, render_mode="rgb_array"))
    env.reset(options={"layout": layout("*....", ".....")})
    env.unwrapped.set_boards([small := Configuration(width=2, height=2, mines=1)])
    observation, reward, terminated, *_ = env.step(19)
    assert (reward, terminated, observation["action_mask"].sum()) == (-0.05, False, 10)
    env.reset()
    assert env.unwrapped.game.config == small and env.render().shape == (4 * 32, 5 * 32, 3)
    with pytest.raises(ValueError, match="does not fit the padding"):
        env.unwrapped.set_boards([Configuration(width=6, height=2, mines=1)])
    assert env.unwrapped.boards == [small]
    assert gymnasium.make_vec("Minesweeper-Mixed-v0", 2).reset(seed=0)[0]["observation"].shape == (2, 16, 30)


def test_row_and_column_actions():
    env = RowColumnActions(gymnasium.make("Minesweeper-v0", width=3, height=2, mines=1))
    assert env.action_space == gymnasium.spaces.MultiDiscrete([2, 3])
    env.reset(options={"layout": layout("...", "..*")})
    for action in ([0, 3], [2, 0], 1):
        with pytest.raises(ValueError, match="action"):
            env.step(action)
    assert env.step(np.array([1, 2]))[0][1, 2] == 11


@pytest.mark.parametrize("observation", ["state", "one_hot"])
def test_its_own_observation_is_a_start(observation):
    boards = [Configuration(width=4, height=3, mines=4), Configuration(width=6, height=5, mines=12)]
    env = gymnasium.make("Minesweeper-Mixed-v0", boards=boards, observation=observation)
    for seed in range(8):
        env.reset(seed=seed)
        seen, config = env.step(0)[0], env.unwrapped.game.config
        for start in (seen, seen["observation"]):
            again = env.reset(seed=seed + 1, options={"state": start})[0]
            assert np.array_equal(again["observation"], seen["observation"]) and again["mines"] == config.mines


def test_the_solver_is_told_of_padding_or_refuses():
    own = state("1...", "....", "....")
    padded = np.pad(own, [(0, 1), (0, 1)], constant_values=11)
    assert np.array_equal(mine_probabilities(padded, 2, shape=(3, 4)), np.pad(mine_probabilities(own, 2), (0, 1)))
    expected = np.pad(sample_layouts(own, 2, 5, seed=0), [(0, 0), (0, 1), (0, 1)])
    assert np.array_equal(sample_layouts(padded, 2, 5, seed=0, shape=(3, 4)), expected)
    for solve in (mine_probabilities, sample_layouts):
        with pytest.raises(ValueError, match="shape="):
            solve(padded, 10)
        with pytest.raises(ValueError, match="not padding"):
            solve(padded, 2, shape=(4, 3))


@pytest.mark.parametrize("mode", ["ansi_list", "rgb_array_list"])
def test_the_native_batch_keeps_lists_of_frames_as_single_environments_do(mode):
    frames = []
    for how in (None, "sync"):
        envs = gymnasium.make_vec("Minesweeper-Mixed-v0", 3, how, boards=BOARDS, render_mode=mode)
        envs.reset(seed=0)
        envs.step(np.zeros(3, int))
        frames.append(envs.render())
    np.testing.assert_equal(*frames)
