"""Other libraries' files name our modules. Each fixture was saved by the release in its name."""

import shutil

import gymnasium
import numpy as np
import pytest
from stable_baselines3 import PPO

from examples import ROOT
from mines_agents import MaskedDQN, MinesweeperPolicy, MinesweeperPPO, evaluate, make_practice_env, make_vec_env
from mines_agents.networks.optimizer import Soap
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
        (MinesweeperPPO, "ppo", 146, [5, 11, 13, 3, 12, 15]),
        (MaskedDQN, "dqn", 239, [5, 3, 4, 14]),
        (MaskedDQN, "conv", 170, [2, 12, 15]),
    ],
)
def test_a_model_saved_by_version_0_4_plays_as_it_did_and_trains_on(algorithm, name, wins, moves):
    model = algorithm.load(FIXTURES / f"sb3-{name}-0.4.zip", make_practice_env(BOARD, n_envs=32))
    result = evaluate(model, BOARD, 300)
    assert (result.wins, result.records[0].moves.tolist()) == (wins, moves)
    assert model.learn(800)._n_updates > algorithm.load(FIXTURES / f"sb3-{name}-0.4.zip")._n_updates


@pytest.mark.filterwarnings("error:Could not deserialize")
@pytest.mark.parametrize(("algorithm", "name"), [(PPO, "ppo"), (MinesweeperPPO, "ppo"), (MaskedDQN, "dqn")])
def test_a_model_of_version_0_4_goes_on_at_no_higher_rate_and_can_be_saved_again(algorithm, name, tmp_path):
    model = algorithm.load(FIXTURES / f"sb3-{name}-0.4.zip", make_practice_env(BOARD, n_envs=32))
    last_rate = model.policy.optimizer.param_groups[0]["lr"]
    model.learn(800).save(tmp_path / "again")
    assert last_rate / 30 < model.policy.optimizer.param_groups[0]["lr"] <= last_rate
    again = algorithm.load(tmp_path / "again")
    assert evaluate(again, games=1).setup.weights_hash == evaluate(model, BOARD, 1).setup.weights_hash


def test_a_dqn_model_of_a_plain_env_keeps_the_sizes_that_it_never_recorded(tmp_path):
    MaskedDQN.load(FIXTURES / "sb3-dqn-plain-0.4.zip", make_vec_env(n_envs=32, **vars(BOARD))).save(tmp_path / "again")
    for path in (FIXTURES / "sb3-dqn-plain-0.4.zip", tmp_path / "again"):
        result = evaluate(MaskedDQN.load(path), BOARD, 300)
        assert (result.wins, result.records[0].moves.tolist()) == (130, [5, 15, 11, 7, 8])
        assert result.setup.weights_hash.startswith("f9155dfcbb764257")


@pytest.mark.parametrize(
    ("model", "buffer", "make_envs", "rewards", "priorities"),
    [
        ("dqn-plain", "plain", lambda: make_vec_env(n_envs=32, **vars(BOARD)), -26, 35.274),
        ("dqn", "practice", lambda: make_practice_env(BOARD, n_envs=32), -3, 13.444),
    ],
)
def test_a_replay_buffer_of_version_0_4_opens_whole_and_is_learned_from(model, buffer, make_envs, rewards, priorities):
    loaded = MaskedDQN.load(FIXTURES / f"sb3-{model}-0.4.zip", make_envs())
    loaded.load_replay_buffer(FIXTURES / f"replay-{buffer}-0.4.pkl")
    assert loaded.replay_buffer.rewards.sum() == rewards
    assert loaded.replay_buffer.priorities.sum() == pytest.approx(priorities, abs=0.001)
    before = loaded._n_updates
    assert loaded.learn(256, reset_num_timesteps=False)._n_updates == before + 2
    assert loaded.first_click_weight == 6.0  # As in that release, with no schedule.


def test_files_of_version_0_3_that_hold_the_keywords_of_stock_layers_open():
    model = PPO.load(FIXTURES / "sb3-net-arch-0.3.zip")
    assert model.policy_kwargs["net_arch"] == [64]
    for policy in (model.policy, MinesweeperPolicy.load(FIXTURES / "sb3-policy-0.3.pth")):
        assert policy.parameters_to_vector().sum() == pytest.approx(7.33393, abs=1e-4)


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
