"""Models that see the scaled observation are trained and scored as the others are."""

import gymnasium
import numpy as np
import pytest
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

from mines_agents import (
    BoardFeatures,
    MinesweeperPolicy,
    MixedBoards,
    as_model,
    benchmark,
    evaluate,
    load_recipe,
    make_practice_env,
    make_vec_env,
    to_sb3,
    train,
)
from mines_env import Configuration
from mines_env.wrappers import MaskInObservation, MinesInObservation

BOARD = {"width": 5, "height": 4, "mines": 3}
CONFIG = Configuration(**BOARD)


def scaled_env():
    return gymnasium.make("Minesweeper-v0", observation="scaled", **BOARD)


def moves(result):
    return [record.moves.tolist() for record in result.records]


def test_our_policy_and_any_agent_read_it_as_the_state():
    expected = moves(evaluate("ppo", CONFIG, 20))
    assert moves(evaluate(to_sb3("ppo", scaled_env(), batch_size=16), make_env=scaled_env, games=20)) == expected
    assert moves(evaluate(as_model("ppo", CONFIG), make_env=scaled_env, games=20)) == expected
    practising = to_sb3("ppo", make_practice_env(CONFIG, 8, observation="scaled"))
    assert moves(evaluate(practising, make_env=scaled_env, games=20)) == expected


@pytest.mark.parametrize(
    ("policy", "wrap"),
    [
        ("MlpPolicy", lambda env: env),
        ("MultiInputPolicy", MinesInObservation),
        ("MultiInputPolicy", lambda env: MaskInObservation(env, flatten=True)),
    ],
)
def test_a_saved_stock_model_plays_the_observation_that_its_space_shows(policy, wrap, tmp_path):
    model = PPO(policy, wrap(scaled_env()), n_steps=64, n_epochs=1, seed=0).learn(64)
    model.save(tmp_path / "model")
    expected = moves(evaluate(model, make_env=lambda: wrap(scaled_env()), games=20))
    assert moves(evaluate(PPO.load(tmp_path / "model"), CONFIG, 20)) == expected


def test_a_padded_model_plays_it_too():
    larger = make_vec_env(width=6, height=6, mines=3, observation="scaled")
    model = PPO("MultiInputPolicy", MixedBoards([make_vec_env(observation="scaled", **BOARD), larger]), seed=0)
    assert evaluate(model, CONFIG, 20, mask=True).stalls == 0


def test_a_normaliser_on_top_of_it_is_not_taken_for_the_plain_game(tmp_path):
    def normalised():
        return VecNormalize(make_vec_env(n_envs=4, observation="scaled", **BOARD))

    PPO("MlpPolicy", normalised(), n_steps=16, n_epochs=1, seed=0).learn(64).save(tmp_path / "model")
    with pytest.raises(ValueError, match="statistics are not here"):
        evaluate(PPO.load(tmp_path / "model"), CONFIG, 2)
    with pytest.raises(ValueError, match="statistics are not here"):
        evaluate(PPO.load(tmp_path / "model"), make_env=scaled_env, games=2)
    with pytest.raises(ValueError, match="norm_obs=False"):
        PPO(MinesweeperPolicy, normalised(), n_steps=16).learn(64)


def test_our_features_are_the_same_for_each_observation():
    values = []
    for observation in ("state", "one_hot", "scaled"):
        env = gymnasium.make("Minesweeper-v0", observation=observation, **BOARD)
        model = DQN("MlpPolicy", env, buffer_size=9, policy_kwargs={"features_extractor_class": BoardFeatures}, seed=0)
        env.reset(seed=0)
        values.append(model.q_net(model.policy.obs_to_tensor(env.step(0)[0])[0]).detach().numpy())
    assert np.allclose(values[0], values[1:], atol=1e-6)


def test_a_trial_and_a_run_take_the_new_keywords(tmp_path):
    def learn(trial):
        env = trial.make(observation="scaled", reveal_reward=0, safe_reward=0.3, blind_reward=-0.3)
        env.reset()
        seen.append(env.step(0))
        trial.follow(as_model("greedy", board))

    seen = []
    board = Configuration(width=6, height=6, mines=12)
    task = benchmark.Task("tiny", board, 10, games=5)
    card = benchmark.run(learn, name="scaled", out=tmp_path / "card", tasks=[task], seeds=1)
    assert (seen[0][0].shape, seen[0][1]) == ((1, 6, 6), -0.3)
    assert card.scores["tiny"].win_rate is not None
    train(tmp_path / "run", CONFIG, steps=1, settings={"blind_reward": -0.3, "n_envs": 32})
    assert load_recipe(tmp_path / "run").settings["rewards"]["blind_reward"] == -0.3
