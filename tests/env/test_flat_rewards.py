"""`safe_reward`, `blind_reward` and the scaled observation, in every environment, against the naive game."""

import gymnasium
import numpy as np
import pytest

from mines_env import Configuration
from mines_env.text.tools import ToolGame
from references import NaiveGame, layout, naive_reward, naive_scaled

POPULAR = {"reveal_reward": 0, "safe_reward": 0.3, "blind_reward": -0.3, "repeat_reward": -0.3}
SCHEMES = [POPULAR, {"safe_reward": 0.25}, {"blind_reward": -0.5, "win_reward": 3}, {}]
BOARDS = [(5, 4, 3), (7, 1, 1), (1, 6, 1), (3, 6, 4)]


def configuration(width, height, mines):
    return Configuration(width=width, height=height, mines=mines)


@pytest.mark.parametrize("rewards", SCHEMES)
@pytest.mark.parametrize(("width", "height", "mines"), BOARDS)
def test_a_single_environment_follows_the_naive_game(width, height, mines, rewards):
    env = gymnasium.make("Minesweeper-v0", width=width, height=height, mines=mines, observation="scaled", **rewards)
    random = np.random.default_rng(0)
    for seed in range(40):
        assert (env.reset(seed=seed)[0] == -1 / 8).all()
        naive = None
        is_over = False
        while not is_over:
            y, x = random.integers((height, width)).tolist()
            observation, reward, terminated, truncated, _ = env.step(y * width + x)
            naive = naive or NaiveGame(env.unwrapped.game.mine_layer.astype(bool))
            assert reward == pytest.approx(naive_reward(naive, x, y, **rewards))
            assert observation in env.observation_space
            assert np.array_equal(observation, naive_scaled(naive.state_layer))
            is_over = terminated or truncated


def test_a_flag_is_not_an_open_neighbour_and_shows_as_unopened():
    env = gymnasium.make("Minesweeper-v0", width=4, height=1, mines=1, observation="scaled", **POPULAR)
    env.reset(options={"layout": layout(".*..")})
    env.unwrapped.game.toggle_flag(1, 0)
    observation, reward, *_ = env.step(2)
    assert reward == -0.3
    assert observation.tolist() == [[[-1 / 8, -1 / 8, 1 / 8, -1 / 8]]]
    assert env.step(3)[1] == 0.3


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    ("env_id", "board"),
    [
        ("Minesweeper-v0", {"width": 5, "height": 4, "mines": 3}),
        ("Minesweeper-Memory-v0", {"width": 5, "height": 4, "mines": 3}),
        ("Minesweeper-Mixed-v0", {"boards": [configuration(5, 2, 2), configuration(3, 4, 2)]}),
    ],
)
def test_each_batch_equals_its_single_environments(env_id, board, mode):
    keywords = board | POPULAR | {"observation": "scaled"}
    native = gymnasium.make_vec(env_id, 4, autoreset_mode=mode, **keywords)
    singles = gymnasium.make_vec(env_id, 4, "sync", {"autoreset_mode": mode}, **keywords)
    assert native.observation_space == singles.observation_space
    np.testing.assert_equal(dict_of(native.reset(seed=0)[0]), dict_of(singles.reset(seed=0)[0]))
    paid = set()
    for actions in np.random.default_rng(0).integers(20, size=(80, 4)):
        ours = native.step(actions)
        theirs = singles.step(actions)
        assert ours[0] in native.observation_space
        np.testing.assert_equal(dict_of(ours[0]), dict_of(theirs[0]))
        np.testing.assert_equal(ours[1:4], theirs[1:4])
        paid |= set(ours[1].tolist())
    assert paid >= {0.3, -0.3, -1}


def dict_of(observation):
    return dict(observation) if isinstance(observation, dict) else {"observation": observation}


def test_padding_is_scaled_as_a_mine_and_a_padded_observation_starts_a_game():
    boards = [configuration(4, 2, 1), configuration(2, 4, 1)]
    env = gymnasium.make("Minesweeper-Mixed-v0", boards=boards, weights=[1, 0], observation="scaled")
    env.reset(options={"layout": layout(".*..", "....")})
    observation = env.step(0)[0]
    assert (8 * observation["observation"]).tolist() == [[[1, -1, -1, -1], [-1] * 4, [-2] * 4, [-2] * 4]]
    assert np.array_equal(env.reset(options={"state": observation})[0]["observation"], observation["observation"])


def test_the_text_environment_and_the_tools_pay_the_same():
    board = {"width": 9, "height": 9, "mines": 30}
    env = gymnasium.make("Minesweeper-Text-v1", **board, **POPULAR)
    env.reset(seed=0)
    assert env.step("<answer>1, 1</answer>")[1] == -0.3
    tools = ToolGame(**board, **POPULAR | {"mine_reward": 0, "repeat_reward": 0})
    tools.reset(seed=0)
    tools.open_cell(1, 1)
    assert tools.get_reward() == -0.3


@pytest.mark.parametrize("name", ["safe_reward", "blind_reward"])
def test_a_bad_amount_is_named(name):
    with pytest.raises(ValueError, match=name):
        gymnasium.make("Minesweeper-v0", **{name: float("nan")})
    with pytest.raises(TypeError, match=name):
        gymnasium.make("Minesweeper-v0", **{name: "0.3"})
