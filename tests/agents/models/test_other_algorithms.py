import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

from mines_agents import PPO_SETTINGS, BoardFeatures, MinesweeperPolicy, evaluate, load_agent, make_vec_env, to_sb3
from mines_env import Configuration
from mines_env.wrappers import RowColumnActions

BOARDS = [Configuration(width=4, height=3, mines=2), Configuration(width=3, height=5, mines=2)]
BOARD = {"width": 4, "height": 3, "mines": 2}
QUICK = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}
FEATURES = {"policy_kwargs": {"features_extractor_class": BoardFeatures}}


def moves_in_env(model, env, seed, to_cell):
    """Up to the first move that opens nothing, after which the model draws."""
    observation, _ = env.reset(seed=seed)
    moves, finished = [], False
    while not finished:
        masks = {"action_masks": env.get_wrapper_attr("action_masks")()} if isinstance(model, MaskablePPO) else {}
        action = model.predict(observation, deterministic=True, **masks)[0]
        observation, reward, terminated, truncated, _ = env.step(action)
        moves, finished = moves + to_cell(action), terminated or truncated or reward < 0
    return moves


@pytest.mark.parametrize("observation", ["state", "one_hot"])
@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
def test_a_model_of_mixed_boards_is_scored_on_any_that_fits(algorithm, observation):
    keywords = {"boards": BOARDS, "observation": observation}
    envs = make_vec_env("Minesweeper-Mixed-v0", 2, seed=0, **keywords)
    model = algorithm("MultiInputPolicy", envs, **QUICK, **FEATURES).learn(64)
    with torch.no_grad():
        model.policy.action_net.weight.normal_()
    env, unseen = gymnasium.make("Minesweeper-Mixed-v0", **keywords), Configuration(width=3, height=4, mines=3)
    env.unwrapped.set_boards([unseen])
    for seed, game in enumerate(evaluate(model, unseen, 8, seed=0).records):
        expected = moves_in_env(model, env, seed, lambda a: [a // 4 * 3 + a % 4] * int(a % 4 < 3 and a < 16))
        assert game.moves.tolist()[: len(expected)] == expected
    with pytest.raises(ValueError, match="does not fit the padding"):
        evaluate(model, Configuration(width=5, height=5, mines=2), 1)


def test_maskable_ppo_learns_with_our_network_on_mixed_boards():
    envs = make_vec_env("Minesweeper-Mixed-v0", 64, seed=0, boards=BOARDS)
    model = MaskablePPO(MinesweeperPolicy, envs, **PPO_SETTINGS, seed=0).learn(12_000)
    assert evaluate(model, BOARDS[0], 300).win_rate > evaluate(load_agent("random"), BOARDS[0], 300).win_rate + 0.3
    only = np.arange(20) == 5
    assert model.predict({key: rows[0] for key, rows in envs.reset().items()}, action_masks=only)[0] == 5
    assert to_sb3(model, envs).learn(1).num_timesteps > 0


@pytest.mark.parametrize(
    "make",
    [
        lambda envs: DQN("CnnPolicy", envs, buffer_size=100, learning_starts=0, seed=0, **FEATURES).learn(20),
        lambda envs: QRDQN("MlpPolicy", envs, buffer_size=100, seed=0),
        lambda envs: PPO("MlpPolicy", VecNormalize(envs), **QUICK),
        lambda envs: RecurrentPPO("MlpLstmPolicy", envs, **QUICK),
    ],
)
def test_a_model_without_masks_can_be_given_them(make):
    model = make(make_vec_env(n_envs=2, **BOARD))
    masked, plain = (evaluate(model, BOARDS[0], 40, mask=mask) for mask in (True, False))
    assert any(len(set(game.moves)) < len(game.moves) for game in plain.records)
    assert all(len(set(game.moves)) == len(game.moves) for game in masked.records)
    assert masked.agent == f"{plain.agent} (masked)"
    assert all(ours.moves[0] == theirs.moves[0] for ours, theirs in zip(masked.records, plain.records, strict=True))


def test_a_model_with_row_and_column_actions():
    env = RowColumnActions(gymnasium.make("Minesweeper-v0", **BOARD))
    model = PPO("MlpPolicy", env, **QUICK).learn(32)
    for seed, game in enumerate(evaluate(model, BOARDS[0], 5, seed=0).records):
        expected = moves_in_env(model, env, seed, lambda action: [4 * action[0] + action[1]])
        assert game.moves.tolist()[: len(expected)] == expected
    with pytest.raises(ValueError, match="a score for each cell"):
        evaluate(model, BOARDS[0], 1, mask=True)


@pytest.mark.parametrize("shape", [(1, 2), (9, 9), (16, 30)])
def test_the_features_fit_any_board_and_both_observations_agree(shape):
    features = []
    for observation in ("state", "one_hot"):
        torch.manual_seed(0)
        env = gymnasium.make("Minesweeper-v0", height=shape[0], width=shape[1], mines=1, observation=observation)
        env.reset(seed=0)
        features.append((extractor := BoardFeatures(env.observation_space))(torch.tensor(env.step(0)[0][None]).float()))
    assert features[0].shape == (1, extractor.features_dim) and torch.allclose(*features, atol=1e-6)
