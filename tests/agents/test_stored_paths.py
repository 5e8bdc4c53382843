"""Other libraries' files name our modules. Each fixture was saved by the release in its name."""

import shutil

import gymnasium
import numpy as np
import pytest
from stable_baselines3 import PPO

from examples import ROOT
from mines_agents import MaskedDQN, evaluate, make_practice_env
from mines_agents.network.optimizer import Soap
from mines_env import Configuration
from mines_env.vector import MinesweeperVectorEnv

FIXTURES = ROOT / "tests" / "fixtures"
BOARD = Configuration(width=4, height=4, mines=2)

pytestmark = pytest.mark.skipif(np.__version__ < "2", reason="NumPy 1 cannot read the pickles of NumPy 2")


@pytest.mark.parametrize(("rule", "wins"), [("safe", 180), ("opening", 187)])
def test_a_model_saved_by_version_0_1_plays_as_it_did(rule, wins):
    model = PPO.load(FIXTURES / "sb3-model-0.1.zip")
    result = evaluate(model, Configuration(width=5, height=5, mines=3, first_click=rule), 300)
    assert (result.wins, result.records[0].moves.tolist()) == (wins, [0, 4, 24, 9, 14, 2])
    assert result.setup.weights_hash.startswith("c67c3772fb75836a")


@pytest.mark.filterwarnings("error:Could not deserialize")
def test_a_model_of_the_practice_settings_plays_as_it_did_and_trains_on():
    model = PPO.load(FIXTURES / "sb3-practice-0.3.zip", make_practice_env(BOARD, n_envs=32))
    result = evaluate(model, BOARD, 300)
    assert (result.wins, result.records[0].moves.tolist()) == (187, [5, 0])
    assert model.learn(1).num_timesteps == 16 * 32
    assert {(group["momentum"], group["weight_decay"]) for group in model.policy.optimizer.param_groups} == {(0.9, 0)}


@pytest.mark.filterwarnings("error:Could not deserialize")
@pytest.mark.parametrize(
    ("algorithm", "name", "wins", "moves"),
    [
        (PPO, "ppo", 146, [5, 11, 13, 3, 12, 15]),
        (MaskedDQN, "dqn", 239, [5, 3, 4, 14]),
        (MaskedDQN, "conv", 170, [2, 12, 15]),
    ],
)
def test_a_model_saved_by_version_0_4_plays_as_it_did_and_trains_on(algorithm, name, wins, moves):
    model = algorithm.load(FIXTURES / f"sb3-{name}-0.4.zip", make_practice_env(BOARD, n_envs=32))
    result = evaluate(model, BOARD, 300)
    assert (result.wins, result.records[0].moves.tolist()) == (wins, moves)
    assert model.learn(800)._n_updates > algorithm.load(FIXTURES / f"sb3-{name}-0.4.zip")._n_updates


def test_a_model_with_our_features_plays_as_it_did():
    result = evaluate(PPO.load(FIXTURES / "sb3-features-0.3.zip"), BOARD, 300, mask=True)
    assert (result.wins, result.records[0].moves.tolist()) == (60, [13, 8, 3, 15])


@pytest.mark.parametrize("release", ["0.1", "0.3"])
def test_a_model_that_names_our_optimizer_opens(release):
    assert PPO.load(FIXTURES / f"sb3-optimizer-{release}.zip").policy_kwargs["optimizer_class"] is Soap


def test_a_minari_dataset_finds_its_environment_and_replays(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(shutil.copytree(FIXTURES / "minari-0.3", tmp_path / "datasets")))
    dataset = minari.load_dataset("games-v0")
    env = dataset.recover_environment()
    for seed, episode in enumerate(dataset):
        states = [env.reset(seed=seed)[0], *(env.step(action)[0] for action in episode.actions)]
        assert np.array_equal(states, episode.observations)
    assert (seed, type(gymnasium.make_vec(dataset.env_spec, 2))) == (1, MinesweeperVectorEnv)
