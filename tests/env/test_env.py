import copy
import math
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from mines_env import Configuration, GameStatus, Minesweeper
from mines_env.wrappers import MaskInObservation, MinesInObservation
from references import layout

IDS = ["Minesweeper-v0", "Minesweeper-Intermediate-v0", "Minesweeper-Expert-v0"]


def on_layout(*rows, **keywords):
    env = gymnasium.make("Minesweeper-v0", width=len(rows[0]), height=len(rows), mines=1, **keywords)
    env.reset(options={"layout": layout(*rows)})
    return env


def play(env, steps=200):
    random, outputs = np.random.default_rng(0), []
    for _ in range(steps):
        outputs.append(env.step(random.integers(env.action_space.n)))
        if outputs[-1][2] or outputs[-1][3]:
            outputs.append(env.reset())
    return tuple(outputs)


@pytest.mark.slow
@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("observation", ["state", "one_hot"])
def test_check_env(env_id, observation):
    env = gymnasium.make(f"mines_env:{env_id}", observation=observation)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "step.. was called on a finished game")
        check_env(env.unwrapped)


def test_rewards_follow_the_cells_opened_and_a_win_returns_two():
    env = on_layout("...*.")
    assert [env.step(action)[1:4] for action in (0, 0, 4)] == [
        (0.75, False, False),
        (-0.05, False, False),
        (1.25, True, False),
    ]


def test_a_mine_earns_its_penalty_alone():
    observation, reward, terminated, _, info = on_layout(".*", mine_reward=-3).step(1)
    assert (observation.tolist(), reward, terminated, info["is_success"]) == ([[0, 11]], -3, True, False)


def test_actions_run_along_rows_and_one_hot_matches():
    observation, *_, info = on_layout("*..", "...", observation="one_hot").step(np.array(3))
    assert observation.argmax(axis=0).tolist() == [[0, 0, 0], [2, 0, 0]]
    assert (observation.sum(axis=0) == 1).all()
    assert (info["action_mask"].dtype, info["action_mask"].tolist()) == (np.int8, [1, 1, 1, 0, 1, 1])


def test_flags_earn_nothing_and_are_masked():
    env = on_layout("..*.")
    env.unwrapped.game.toggle_flag(0, 0)
    observation, reward, *_ = env.step(0)
    assert (observation[0, 0], reward) == (10, -0.05)
    assert env.get_wrapper_attr("action_masks")().tolist() == [False, True, True, True]


def test_the_step_limit_is_exact_and_a_win_on_it_is_not_truncated():
    env = on_layout(".*.")
    assert [env.step(0)[3] for _ in range(6)] == [False] * 5 + [True]
    env = on_layout(".*.")
    assert [env.step(action)[2:4] for action in (0, 0, 0, 0, 0, 2)][-1] == (True, False)


@pytest.mark.parametrize(("first", "flags"), [(1, (True, False)), (0, (False, True))])
def test_a_step_after_the_end_changes_nothing_and_warns(first, flags):
    env = on_layout(".*.", max_steps=1)
    before = env.step(first)[0]
    with pytest.warns(UserWarning, match="finished game"):
        observation, reward, *ends, _ = env.step(2)
    assert (observation.tolist(), reward, tuple(ends)) == (before.tolist(), 0, flags)


def test_nothing_returned_depends_on_hidden_mines():
    first, second = on_layout(".*.*.."), on_layout(".*...*")
    assert data_equivalence(first.step(0), second.step(0), exact=True)
    assert first.step(2)[4].keys() == first.reset()[1].keys() == {"action_mask", "is_success"}


def test_whole_games_follow_the_seed_and_nothing_global():
    first, second, other = (gymnasium.make("Minesweeper-v0") for _ in range(3))
    first.reset(seed=7)
    second.reset(seed=np.uint64(7))
    expected = play(first)
    other.reset(seed=8)
    assert not data_equivalence(play(other), expected)
    assert data_equivalence(play(second), expected, exact=True)


def test_a_seed_plays_the_game_of_create_game_and_a_layout_counts_as_a_game():
    env, other = (gymnasium.make("Minesweeper-v0", first_click="any").unwrapped for _ in range(2))
    env.reset(seed=3)
    game = Minesweeper.create_game(Configuration.from_level("beginner", first_click="any"), 3)
    assert np.array_equal(env.game.mine_layer, game.mine_layer)
    other.reset(seed=3, options={"layout": np.eye(9, dtype=bool)})
    assert other.game.config.mines == 9
    env.reset(), other.reset()
    assert np.array_equal(env.game.mine_layer, other.game.mine_layer)
    assert not np.array_equal(env.game.mine_layer, game.mine_layer)


def test_unseeded_environments_differ():
    envs = [gymnasium.make("Minesweeper-Expert-v0", first_click="any") for _ in range(2)]
    assert len({env.reset() and env.unwrapped.game.mine_layer.tobytes() for env in envs}) == 2


def test_arrays_and_the_old_game_are_the_callers_to_keep():
    env = on_layout(".*.")
    output, game = env.step(1), env.unwrapped.game
    kept = copy.deepcopy(output)
    env.reset(seed=0)
    play(env)
    assert data_equivalence(output, kept, exact=True)
    assert game.status == GameStatus.LOST


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_goes_on_identically(clone):
    env = gymnasium.make("Minesweeper-v0")
    env.reset()
    env.step(40)
    assert env.unwrapped.game.state_layer.any()
    twin = clone(env)
    assert data_equivalence(play(twin), play(env), exact=True)


@pytest.mark.parametrize(
    ("action", "error"),
    [
        (-1, ValueError),
        (3, ValueError),
        (2**70, ValueError),
        (1.0, TypeError),
        (True, TypeError),
        ("1", TypeError),
        (np.array([1]), TypeError),
    ],
)
def test_bad_actions_change_nothing(action, error):
    env = on_layout(".*.", max_steps=2, disable_env_checker=True)
    with pytest.raises(error, match="action must be an integer from 0 to 2"):
        env.step(action)
    assert env.step(0)[1:4] == (0.5, False, False)


@pytest.mark.parametrize(
    "keywords",
    [
        {"mine_reward": math.nan},
        {"win_reward": math.inf},
        {"max_steps": 0},
        {"observation": "rgb"},
        {"level": "hard"},
        {"width": 5},
    ],
)
def test_bad_keywords(keywords):
    with pytest.raises(ValueError, match=next(iter(keywords)).replace("width", "5x9")):
        gymnasium.make("Minesweeper-v0", **keywords)


def test_a_bad_reset_changes_nothing_and_unknown_options_are_refused():
    env = on_layout(".*.")
    for bad in ({"seed": -1}, {"seed": 2**64}, {"seed": 1, "options": {"layout": np.zeros((3, 1), bool)}}):
        with pytest.raises(ValueError):
            env.reset(**bad)
    assert env.unwrapped.game.mine_layer.tolist() == [[False, True, False]]
    with pytest.raises(ValueError, match="layuot"):
        env.reset(options={"layuot": 1})
    assert not env.reset(options={"minari_autoseed": False})[0].any()


def test_mask_in_observation():
    env = MaskInObservation(gymnasium.make("Minesweeper-v0"), "obs", "mask", flatten=True)
    env.reset(seed=0)
    observation, *_, info = env.step(0)
    assert observation in env.observation_space and observation["obs"].shape == (81,)
    assert np.array_equal(observation["mask"], info["action_mask"])
    assert gymnasium.make(env.spec).observation_space == env.observation_space
    with pytest.raises(TypeError, match="vectorization_mode"):
        MaskInObservation(gymnasium.make_vec("Minesweeper-v0", 2))


def test_mines_in_observation_follows_a_given_layout():
    env = MinesInObservation(gymnasium.make("Minesweeper-v0"))
    assert env.reset()[0]["mines"].tolist() == [10]
    observation, _ = env.reset(options={"layout": np.eye(9, dtype=bool)})
    assert observation["mines"].tolist() == [9] and observation in env.observation_space
