"""What users of Stable-Baselines3 do with the README's model."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_with_masks
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.utils import set_random_seed
from torch.nn import functional

from mines_agents import (
    PPO_SETTINGS,
    PRACTICE_SETTINGS,
    BoardFeatures,
    MinesweeperPolicy,
    MixedBoards,
    evaluate,
    load_agent,
    make_practice_env,
    make_vec_env,
    to_sb3,
    train,
)
from mines_agents.run_folders.methods import METHODS
from mines_agents.sb3 import policy_keywords
from mines_agents.sb3.rollouts import SurprisingSteps
from mines_env import Configuration

N_ENVS = 32
ROLLOUT = N_ENVS * PRACTICE_SETTINGS["n_steps"]


def new_model(board="beginner", **keywords):
    return PPO(MinesweeperPolicy, make_practice_env(board, N_ENVS, **keywords), **PRACTICE_SETTINGS, seed=0)


def weights_of(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def strong_model(board="beginner", **keywords):
    """A model of the practice env with the weights of the shipped agent."""
    return to_sb3("ppo", make_practice_env(board, N_ENVS, **keywords), **PRACTICE_SETTINGS, seed=0)


def test_the_readmes_call_and_the_command_give_the_same_weights(tmp_path):
    model = PPO(MinesweeperPolicy, make_practice_env("beginner"), **PRACTICE_SETTINGS, seed=3).learn(8000)
    train(tmp_path, "beginner", steps=8000, seed=3)
    stored = load_agent(tmp_path).weights.tensors
    for name, weight in model.policy.network.weights().tensors.items():
        assert np.array_equal(stored[name], weight), name


def test_the_practice_settings_add_only_their_buffer():
    added = {name for name, value in PRACTICE_SETTINGS.items() if PPO_SETTINGS.get(name) != value}
    assert added == {"rollout_buffer_class", "rollout_buffer_kwargs"}


def test_learning_in_pieces_is_learning_in_one_call():
    pieces = new_model()
    for _ in range(4):
        pieces.learn(ROLLOUT, reset_num_timesteps=False)
    whole = new_model().learn(4 * ROLLOUT)
    assert torch.equal(weights_of(pieces), weights_of(whole))
    assert not torch.equal(weights_of(whole), weights_of(new_model()))


def test_the_rate_falls_with_each_models_own_updates_and_is_saved(tmp_path):
    settings = PPO_SETTINGS | {"batch_size": ROLLOUT}  # One update for each rollout.
    model = PPO(MinesweeperPolicy, make_practice_env(n_envs=N_ENVS), **settings).learn(3 * ROLLOUT)
    highest = PPO_SETTINGS["learning_rate"].rate
    assert model.logger.name_to_value["train/learning_rate"] == pytest.approx(highest / (1 + 2 / 40))
    assert new_model().lr_schedule(1) == highest / 2
    model.save(tmp_path / "model")
    assert PPO.load(tmp_path / "model").lr_schedule(0) == pytest.approx(highest / (1 + 3 / 40))
    assert len(pickle.dumps(model.lr_schedule)) < 500


def test_weights_that_are_taken_over_learn_at_a_tenth_of_the_rate():
    assert to_sb3("ppo", make_vec_env(n_envs=8)).lr_schedule(1) == pytest.approx(new_model().lr_schedule(1) / 10)


def test_a_saved_model_keeps_its_size_when_the_recipe_changes(tmp_path, monkeypatch):
    model = new_model()
    model.save(tmp_path / "model")
    monkeypatch.setitem(METHODS["ppo"].sizes, "rounds", 3)
    assert new_model().policy.architecture.rounds == 3
    assert PPO.load(tmp_path / "model", make_practice_env()).policy.architecture == model.policy.architecture


def test_a_rate_of_the_users_own_is_kept():
    model = PPO(MinesweeperPolicy, make_practice_env(n_envs=N_ENVS), **PRACTICE_SETTINGS | {"learning_rate": 1e-3})
    model.learn(3 * ROLLOUT)
    assert {group["lr"] for group in model.policy.optimizer.param_groups} == {1e-3}


@pytest.mark.parametrize("observation", ["state", "one_hot"])
@pytest.mark.parametrize("board", [{"width": 9, "height": 9, "mines": 10}, {"width": 5, "height": 4, "mines": 3}])
def test_a_model_plays_the_plain_game_as_evaluate_does(board, observation, tmp_path):
    strong_model(Configuration(**board), observation=observation).save(tmp_path / "model")
    model = PPO.load(tmp_path / "model")
    env = gymnasium.make("Minesweeper-v0", observation=observation, **board)
    for seed, record in enumerate(evaluate(model, Configuration(**board), games=5, seed=0).records):
        state, info = env.reset(seed=seed)
        for move in record.moves:
            assert model.predict(state, deterministic=True)[0] == move
            assert model.predict(np.stack([state] * 2), deterministic=True)[0].tolist() == [move] * 2
            masked = model.policy.predict(state, deterministic=True, action_masks=info["action_mask"])[0]
            assert masked == move
            assert model.policy.obs_to_tensor(state)[0]["mines"].item() == board["mines"]
            state, *_, info = env.step(move)


@pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
def test_evaluate_policy_takes_the_plain_env():
    model = strong_model()
    for envs in (gymnasium.make("Minesweeper-v0", mine_reward=0), make_vec_env(n_envs=4, mine_reward=0)):
        assert evaluate_policy(model, envs, 20)[0] > 1
    assert evaluate_with_masks(model.policy, make_vec_env(n_envs=4, mine_reward=0), 20)[0] > 1


def test_a_board_whose_mine_count_the_model_cannot_know_is_refused():
    with pytest.raises(ValueError, match=r"9x9/10 board that the model practised.*to_sb3"):
        new_model().predict(np.zeros((16, 30), np.uint8))
    mixed = PPO(MinesweeperPolicy, MixedBoards([make_vec_env()]), n_steps=64)
    with pytest.raises(ValueError, match=r"must be a dict.*to_sb3"):
        mixed.predict(np.zeros((9, 9), np.uint8))


def test_the_success_rate_is_that_of_the_asked_board():
    board = Configuration(width=9, height=9, mines=0)
    model = new_model(board).learn(2 * ROLLOUT)
    assert list(model.ep_success_buffer) == [True] * 100
    assert min(episode["r"] for episode in model.ep_info_buffer) == -1


@pytest.mark.parametrize("keywords", [{"net_arch": [64]}, {"features_extractor_class": BoardFeatures}])
def test_keywords_of_stock_layers_are_refused_but_files_that_hold_them_open(keywords, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match=rf"{next(iter(keywords))} .* architecture"):
        PPO(MinesweeperPolicy, make_vec_env(), policy_kwargs=keywords)
    with monkeypatch.context() as as_in_version_0_3:
        as_in_version_0_3.setattr(policy_keywords, "_is_loading", lambda: True)
        model = PPO(MinesweeperPolicy, make_vec_env(), policy_kwargs=keywords)
    model.save(tmp_path / "model")
    assert torch.equal(weights_of(PPO.load(tmp_path / "model")), weights_of(model))
    stored = {"state_dict": model.policy.state_dict(), "data": model.policy._get_constructor_parameters() | keywords}
    torch.save(stored, tmp_path / "policy")
    assert MinesweeperPolicy.load(tmp_path / "policy").architecture == model.policy.architecture


@pytest.mark.parametrize(
    ("policy", "make_envs", "keys"),
    [("MultiInputPolicy", make_practice_env, {"observation", "mines"}), ("MlpPolicy", make_vec_env, None)],
)
def test_the_practice_settings_serve_other_policies(policy, make_envs, keys, monkeypatch):
    seen = []
    evaluate_actions = ActorCriticPolicy.evaluate_actions

    def spy(self, observations, actions):
        seen.append(set(observations) if isinstance(observations, dict) else None)
        return evaluate_actions(self, observations, actions)

    monkeypatch.setattr(ActorCriticPolicy, "evaluate_actions", spy)
    model = PPO(policy, make_envs(n_envs=N_ENVS), **PRACTICE_SETTINGS).learn(ROLLOUT)
    assert seen == [keys]
    assert type(copy.deepcopy(model.rollout_buffer)) is type(model.rollout_buffer)


def test_surprising_steps_give_unbiased_losses():
    space = spaces.Box(0, 255, (1,), np.uint8)
    buffer = SurprisingSteps(8, space, spaces.Discrete(2), "cpu", n_envs=32, kept_share=0.25)
    buffer.advantages[:] = np.random.default_rng(0).normal(size=(8, 32)) ** 5
    buffer.returns[:] = np.abs(buffer.advantages).round().clip(max=255)
    buffer.observations[..., 0] = buffer.returns
    buffer.full = True
    set_random_seed(0)
    batches = [batch for _ in range(2000) for batch in buffer.get(32)]
    assert len(batches) == 2 * 2000
    assert all((batch.returns == batch.observations[:, 0]).all() for batch in batches)
    assert np.mean([batch.advantages.mean() for batch in batches]) == pytest.approx(buffer.advantages.mean(), rel=0.03)
    losses = [functional.mse_loss(batch.returns, torch.zeros(32)) for batch in batches]
    assert np.mean(losses) == pytest.approx(np.square(buffer.returns).mean(), rel=0.03)


def test_ppo_itself_weighs_the_loss_on_the_values():
    model = PPO(MinesweeperPolicy, make_practice_env(n_envs=128), **PRACTICE_SETTINGS | {"learning_rate": 0.0}, seed=0)
    model.learn(1)
    kept = model.logger.name_to_value["train/value_loss"]
    model.rollout_buffer._kept_share = 1
    model.train()
    assert kept == pytest.approx(model.logger.name_to_value["train/value_loss"], rel=0.1)


@pytest.mark.filterwarnings("ignore:Training and eval env", "ignore:rich is experimental")
def test_the_habits_of_the_tutorials(tmp_path):
    scoring = EvalCallback(make_vec_env(), eval_freq=16, best_model_save_path=tmp_path, log_path=tmp_path, verbose=0)
    saving = CheckpointCallback(save_freq=16, save_path=tmp_path)
    model = new_model()
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(2 * ROLLOUT, callback=[scoring, saving], progress_bar=True)
    assert np.load(tmp_path / "evaluations.npz")["successes"].shape == (2, 5)
    assert "rollout/success_rate" in (tmp_path / "progress.csv").read_text()
    for name in ("best_model", f"rl_model_{2 * ROLLOUT}_steps"):
        loaded = PPO.load(tmp_path / name)
        before = weights_of(loaded)
        loaded.set_env(make_practice_env(n_envs=N_ENVS))
        assert not torch.equal(weights_of(loaded.learn(ROLLOUT, reset_num_timesteps=False)), before)


def test_a_look_follows_any_change_of_the_weights():
    network = load_agent("ppo").network
    states = np.zeros((1, 3, 3), np.uint8)
    with torch.no_grad():
        before = network.infer(states, 2).values
        network.heads.bias.data += 1
        assert torch.allclose(network.infer(states, 2).values, before + 1)
