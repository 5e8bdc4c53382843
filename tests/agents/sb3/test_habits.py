"""What users of Stable-Baselines3 do with stock PPO, our policy and the practice env."""

import copy
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_with_masks
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import load_results

from mines_agents import (
    PPO_SETTINGS,
    PRACTICE_SETTINGS,
    BoardFeatures,
    MinesweeperPolicy,
    MinesweeperQPolicy,
    MixedBoards,
    evaluate,
    load_agent,
    make_practice_env,
    make_vec_env,
)
from mines_env import Configuration, InputError

N_ENVS = 32
ROLLOUT = N_ENVS * PRACTICE_SETTINGS["n_steps"]


def new_model(board="beginner", **keywords):
    return PPO(MinesweeperPolicy, make_practice_env(board, N_ENVS, **keywords), **PRACTICE_SETTINGS, seed=0)


def weights_of(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()


def strong_model(board="beginner", **keywords):
    """A model of the practice env with the weights of the shipped agent."""
    network = load_agent("ppo").network
    envs = make_practice_env(board, N_ENVS, **keywords)
    model = PPO(
        MinesweeperPolicy, envs, policy_kwargs={"architecture": vars(network.architecture)}, **PRACTICE_SETTINGS
    )
    model.policy.network.load_state_dict(network.state_dict())
    return model


def test_learning_in_pieces_is_learning_in_one_call():
    pieces = new_model()
    for _ in range(4):
        pieces.learn(ROLLOUT, reset_num_timesteps=False)
    whole = new_model().learn(4 * ROLLOUT)
    assert torch.equal(weights_of(pieces), weights_of(whole))
    assert not torch.equal(weights_of(whole), weights_of(new_model()))


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
@pytest.mark.parametrize(
    ("policy", "make_envs"),
    [(MinesweeperPolicy, make_practice_env), ("MultiInputPolicy", make_practice_env), ("MlpPolicy", make_vec_env)],
)
def test_stock_algorithms_learn_with_our_settings_and_any_policy(policy, make_envs, algorithm):
    model = copy.deepcopy(algorithm(policy, make_envs(n_envs=N_ENVS), **PPO_SETTINGS))
    before = weights_of(model)
    model.learn(ROLLOUT)
    assert not torch.equal(weights_of(model), before)


def test_the_env_of_another_board_is_refused(tmp_path):
    model = new_model()
    model.save(tmp_path / "model")
    denser = make_practice_env(Configuration(width=9, height=9, mines=25), N_ENVS)
    for take in (model.set_env, partial(PPO.load, tmp_path / "model")):
        with pytest.raises(ValueError, match=r"9x9/10.*9x9/25"):
            take(denser)


def test_a_model_whose_env_was_padded_gives_no_chances_for_a_plain_state():
    model = new_model(Configuration(width=6, height=6, mines=4))
    with pytest.raises(InputError, match=r"padded its 6x6/4 board to 8x8.*to_sb3"):
        model.policy.obs_to_tensor(np.zeros((6, 6), np.uint8))


def test_a_policy_for_the_other_algorithm_names_the_right_one():
    with pytest.raises(InputError, match="MaskedDQN"):
        DQN(MinesweeperPolicy, make_vec_env(), buffer_size=10)
    with pytest.raises(InputError, match="MinesweeperPolicy"):
        PPO(MinesweeperQPolicy, make_vec_env())
    assert not hasattr(new_model().policy, "q_net")


@pytest.mark.filterwarnings("error:The environment is already wrapped")
def test_the_practice_env_writes_a_monitor_file_and_refuses_what_needs_single_envs(tmp_path):
    model = new_model(monitor_dir=tmp_path / "logs", env_kwargs={"mine_reward": -2}).learn(ROLLOUT)
    rewards = load_results(str(tmp_path / "logs"))["r"]
    model.env.close()
    assert len(rewards) > 10 and rewards.min() == -2
    assert evaluate(model, games=3).config == Configuration.from_level("beginner")
    with pytest.raises(InputError, match="wrapper_class needs single environments"):
        make_practice_env(wrapper_class=gymnasium.Wrapper)


def test_the_moves_of_a_rollout_are_drawn_with_the_policys_chances():
    policy = strong_model().policy
    policy.network.heads.weight.data *= 0.3
    state = np.zeros((9, 9), np.uint8)
    state[0, 0] = 2
    observed = policy.obs_to_tensor(np.tile(state, (5000, 1, 1)))[0]
    with torch.no_grad():
        actions, _, log_chances = policy(observed)
        distribution = policy.get_distribution(observed).distribution
        _, evaluated, entropies = policy.evaluate_actions(observed, actions)
    shares = torch.bincount(actions, minlength=81) / 5000
    assert shares[0] == 0 and distribution.probs.max() > 0.03
    torch.testing.assert_close(shares, distribution.probs[0], atol=0.015, rtol=0)
    torch.testing.assert_close((log_chances, evaluated), (distribution.log_prob(actions),) * 2)
    torch.testing.assert_close(entropies, distribution.entropy())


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
            state, *_, info = env.step(move)


@pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
def test_evaluate_policy_takes_the_plain_env():
    model = strong_model()
    for envs in (gymnasium.make("Minesweeper-v0", mine_reward=0), make_vec_env(n_envs=4, mine_reward=0)):
        assert evaluate_policy(model, envs, 20)[0] > 1
    assert evaluate_with_masks(model.policy, make_vec_env(n_envs=4, mine_reward=0), 20)[0] > 1


def test_a_board_whose_mine_count_the_model_cannot_know_is_refused():
    with pytest.raises(ValueError, match=r"model's 9x9/10 board.*to_sb3"):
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
def test_keywords_of_stock_layers_are_refused(keywords):
    with pytest.raises(ValueError, match=rf"{next(iter(keywords))} .* architecture"):
        PPO(MinesweeperPolicy, make_vec_env(), policy_kwargs=keywords)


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


def test_a_forward_pass_follows_any_change_of_the_weights():
    network = load_agent("ppo").network
    states = np.zeros((1, 3, 3), np.uint8)
    with torch.no_grad():
        before = network.infer(states, 2).values
        network.heads.bias.data += 1
        assert torch.allclose(network.infer(states, 2).values, before + 1)
