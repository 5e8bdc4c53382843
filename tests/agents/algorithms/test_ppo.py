"""`MinesweeperPPO` is stock PPO, but for the steps that it learns from and the size of its rollouts."""

import math

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.utils import set_random_seed

from mines_agents import PPO_SETTINGS, MinesweeperPolicy, MinesweeperPPO, load_agent, make_vec_env, train
from mines_agents.algorithms.buffers import PrioritizedRolloutBuffer

SMALL_NETWORK = {"architecture": {"channels": 16, "rounds": 2}, "board": "beginner"}


def test_the_readmes_call_and_the_command_without_its_cool_down_give_the_same_weights_and_curve(tmp_path):
    model = MinesweeperPPO("graph", "Minesweeper-v0", seed=3).learn(8000)
    recipe = train(tmp_path, "beginner", steps=8000, seed=3, settings={"cool_down": 0.0})
    assert load_agent(tmp_path).weights_hash == model.policy.network.weights_hash()
    assert [point._replace(seconds=0) for point in model.curve] == [point._replace(seconds=0) for point in recipe.curve]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"n_epochs": 3, "clip_range": 0.01, "clip_range_vf": 0.02, "normalize_advantage": False},
        {"n_epochs": 9, "target_kl": 1e-5},
    ],
)
@pytest.mark.parametrize("policy", [MinesweeperPolicy, "MlpPolicy"])
def test_with_all_the_steps_and_a_constant_rate_it_is_stock_ppo(policy, changes):
    def trained(algorithm, **own):
        keywords = {"optimizer_class": torch.optim.SGD} | (SMALL_NETWORK if policy is MinesweeperPolicy else {})
        settings = PPO_SETTINGS | {"learning_rate": 0.05} | changes | own
        return algorithm(policy, make_vec_env(n_envs=32), policy_kwargs=keywords, **settings, seed=0).learn(1024)

    ours = trained(MinesweeperPPO, kept_share=1, halved_after=math.inf)
    stock = trained(PPO)
    np.testing.assert_allclose(ours.policy.parameters_to_vector(), stock.policy.parameters_to_vector(), atol=1e-5)
    assert ours.logger.name_to_value.keys() == stock.logger.name_to_value.keys()
    for name in ("value_loss", "entropy_loss", "clip_fraction", "explained_variance"):
        key = f"train/{name}"
        assert ours.logger.name_to_value[key] == pytest.approx(stock.logger.name_to_value[key], abs=1e-4)


@pytest.mark.filterwarnings("error:You have specified a mini-batch")
def test_a_rollout_has_as_many_steps_with_any_number_of_envs(tmp_path):
    model = MinesweeperPPO("graph", gymnasium.make("Minesweeper-v0"))
    assert model.n_steps == 4096
    model.save(tmp_path / "model")
    for n_envs, n_steps in ((3, 1365), (256, 16), (5000, 1)):
        assert MinesweeperPPO("graph", make_vec_env(n_envs=n_envs)).rollout_buffer.buffer_size == n_steps
        assert MinesweeperPPO.load(tmp_path / "model", make_vec_env(n_envs=n_envs)).n_steps == n_steps
    MinesweeperPPO.load(tmp_path / "model", n_steps=128).save(tmp_path / "fixed")
    assert MinesweeperPPO.load(tmp_path / "fixed", make_vec_env(n_envs=4)).rollout_buffer.buffer_size == 128


def test_a_buffer_of_the_users_own_gives_every_step():
    model = MinesweeperPPO("MlpPolicy", make_vec_env(n_envs=32), n_steps=16, rollout_buffer_class=RolloutBuffer)
    assert model.learn(1)._n_updates == 32 * 16 // 128


def test_the_kept_steps_have_the_means_of_all_the_steps():
    buffer = PrioritizedRolloutBuffer(8, spaces.Box(0, 255, (1,), np.uint8), spaces.Discrete(2), "cpu", n_envs=32)
    buffer.advantages[:] = np.random.default_rng(0).normal(size=(8, 32)) ** 5
    buffer.returns[:] = np.abs(buffer.advantages).round().clip(max=255)
    buffer.observations[..., 0] = buffer.returns
    buffer.full = True
    set_random_seed(0)
    batches = [batch for _ in range(2000) for batch in buffer.weighted_batches(32, 0.25)]
    assert len(batches) == 2 * 2000
    assert all((samples.returns == samples.observations[:, 0]).all() for samples, _ in batches)
    for field in ("advantages", "returns"):
        means = [(weights * getattr(samples, field)).mean() for samples, weights in batches]
        assert np.mean(means) == pytest.approx(getattr(buffer, field).mean(), rel=0.03)


def test_the_loss_on_the_values_is_that_of_all_the_steps():
    model = MinesweeperPPO("graph", "beginner", learning_rate=0.0, policy_kwargs=SMALL_NETWORK, seed=0).learn(1)
    kept = model.logger.name_to_value["train/value_loss"]
    updates = model._n_updates
    model.kept_share = 1
    model.train()
    assert model._n_updates - updates == 32 > updates
    assert kept == pytest.approx(model.logger.name_to_value["train/value_loss"], rel=0.1)


@pytest.mark.parametrize(("reveal_reward", "weight"), [(0.0, 4), (1.0, 1)])
def test_a_first_click_weighs_more_unless_it_has_a_reward_of_its_own(reveal_reward, weight):
    def advantages(algorithm, **own):
        envs = make_vec_env(n_envs=32, reveal_reward=reveal_reward, win_reward=0)
        model = algorithm("MlpPolicy", envs, **PPO_SETTINGS, **own, seed=0).learn(1)
        buffer = model.rollout_buffer
        return buffer.advantages.ravel(), buffer.episode_starts.T.ravel() > 0

    stock, is_first = advantages(PPO)
    ours, _ = advantages(MinesweeperPPO)
    assert 32 <= is_first.sum() < len(is_first)
    np.testing.assert_allclose(ours, np.where(is_first, weight * stock, stock), atol=1e-6)
