import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv

from mines_agents import PPO_SETTINGS, MinesweeperPolicy, MixedBoards, evaluate, load_agent, make_vec_env, to_sb3
from mines_env import Configuration
from mines_env.wrappers import MaskInObservation, MinesInObservation

BOARD = {"width": 5, "height": 4, "mines": 3}
CONFIG = Configuration(**BOARD)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("env_id", ["Minesweeper-v0", "Minesweeper-Intermediate-v0", "Minesweeper-Expert-v0"])
@pytest.mark.parametrize("observation", ["state", "one_hot"])
def test_sb3s_checker(env_id, observation):
    check_env(gymnasium.make(env_id, observation=observation))


@pytest.mark.parametrize("observation", ["state", "one_hot"])
def test_the_adapter_equals_dummy_vec_env(observation):
    keywords = BOARD | {"observation": observation, "max_steps": 4}
    native, dummy = (
        make_vec_env("Minesweeper-v0", 6, **keywords),
        DummyVecEnv([lambda: gymnasium.make("Minesweeper-v0", **keywords)] * 6),
    )
    dummy.seed(native.seed(0)[0])
    assert np.array_equal(native.reset(), dummy.reset())
    actions = np.random.default_rng(0).integers(20, size=(60, 6))
    returns, lengths, truncations = np.zeros(6), np.zeros(6), set()
    for ours, theirs in zip([native.step(row) for row in actions], [dummy.step(row) for row in actions], strict=True):
        assert all(np.array_equal(a, b) and a.dtype == b.dtype for a, b in zip(ours[:3], theirs[:3], strict=True))
        returns, lengths = returns + theirs[1], lengths + 1
        for slot in np.flatnonzero(ours[2]):
            info = ours[3][slot]
            assert all(
                np.array_equal(info[key], theirs[3][slot][key])
                for key in ("terminal_observation", "TimeLimit.truncated", "is_success")
            )
            assert (info["episode"]["r"], info["episode"]["l"]) == pytest.approx(
                (returns[slot], lengths[slot]), abs=1e-6
            )
            returns[slot] = lengths[slot] = 0
            truncations.add(info["TimeLimit.truncated"])
    assert truncations == {True, False}
    assert np.array_equal(native.env_method("action_masks"), dummy.env_method("action_masks"))
    assert native.has_attr("action_masks") and not native.has_attr("nonsense")


def test_neighbouring_seeds_share_no_games():
    envs = make_vec_env("Minesweeper-v0", 256)
    seeds = [one for seed in range(20) for one in envs.seed(seed)]
    assert len(set(seeds)) == len(seeds) and min(seeds) > 2**32


@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize(
    ("algorithm", "settings", "observation"),
    [(PPO, {"n_steps": 32}, "one_hot"), (MaskablePPO, {"n_steps": 32}, "state"), (DQN, {"buffer_size": 500}, "state")],
)
def test_stock_algorithms_train_and_can_be_evaluated(algorithm, settings, observation, native):
    keywords = BOARD | {"observation": observation}
    env = make_vec_env("Minesweeper-v0", 4, **keywords) if native else gymnasium.make("Minesweeper-v0", **keywords)
    model = algorithm("MlpPolicy", env, seed=0, **settings)
    before = evaluate(model, CONFIG, games=1).setup.weights_hash
    result = evaluate(model.learn(200), CONFIG, games=30)
    assert result.setup.weights_hash != before
    assert (result.truncated.mean() > 0.3) == (algorithm is DQN)
    with pytest.raises(ValueError, match="trained on observations in"):
        evaluate(model, Configuration.from_level("expert"), games=1)


@pytest.mark.slow
def test_a_model_on_wrapped_observations_can_be_evaluated_in_workers():
    model = MaskablePPO(
        "MultiInputPolicy", MaskInObservation(gymnasium.make("Minesweeper-v0", **BOARD), flatten=True), seed=0
    )
    assert np.array_equal(evaluate(model, CONFIG, games=1100, workers=2).won, evaluate(model, CONFIG, games=1100).won)


@pytest.mark.slow
def test_plain_ppo_learns_and_its_weights_move_to_another_board(tmp_path):
    model = PPO(MinesweeperPolicy, make_vec_env("Minesweeper-v0", 128, **BOARD), **PPO_SETTINGS, seed=0).learn(30_000)
    assert (
        evaluate(model, CONFIG, games=500).win_rate
        > 0.5
        > 0.2
        > evaluate(load_agent("random"), CONFIG, games=500).win_rate
    )
    model.save(tmp_path / "model.zip")
    envs = make_vec_env("Minesweeper-Expert-v0", 2, observation="one_hot")
    bigger = to_sb3(PPO.load(tmp_path / "model.zip"), envs, batch_size=16)
    assert evaluate(bigger, CONFIG, games=1).setup.weights_hash == evaluate(model, CONFIG, games=1).setup.weights_hash
    bigger.learn(16)
    assert evaluate(bigger, CONFIG, games=1).setup.weights_hash != evaluate(model, CONFIG, games=1).setup.weights_hash


@pytest.mark.parametrize("wrap", [lambda env: env, MinesInObservation])
def test_a_shipped_agent_becomes_a_model_that_masks_itself(wrap):
    env, agent = wrap(gymnasium.make("Minesweeper-v0", width=40, height=30, mines=200)), load_agent("ppo")
    model = to_sb3(agent, env, batch_size=8)
    env.reset(seed=0)
    observation = env.step(0)[0]
    codes = env.unwrapped.game.state_layer
    with torch.no_grad():
        chances = model.policy.get_distribution(model.policy.obs_to_tensor(observation)[0]).distribution.probs.numpy()
    assert np.allclose(chances.reshape(codes.shape), agent.policy(codes[None], env.unwrapped.config)[0], atol=1e-6)
    assert not chances[0, codes.ravel() != 0].any()


def test_mixed_boards_pad_states_and_map_actions():
    envs = MixedBoards(
        [make_vec_env(n_envs=1, width=2, height=3, mines=4), make_vec_env(n_envs=1, width=4, height=2, mines=6)]
    )
    envs.seed(0)
    assert envs.reset()["mines"].tolist() == [[4], [6]]
    states = envs.step(np.array([9, 7]))[0]["observation"]
    assert (states[0, :, 2:] == 11).all() and (states[1, 2] == 11).all()
    assert np.argwhere((states > 0) & (states < 11)).tolist() == [[0, 2, 1], [1, 1, 3]]
