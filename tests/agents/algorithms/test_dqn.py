"""`MaskedDQN` never takes an opened cell, and its targets are those of double Q-learning."""

import copy
from types import SimpleNamespace

import gymnasium
import numpy as np
import psutil
import pytest
import torch
from gymnasium import spaces
from gymnasium.wrappers import FlattenObservation, TransformObservation
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import DictReplayBuffer, NStepReplayBuffer, ReplayBuffer
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import own_networks
from mines_agents import (
    DQN_SETTINGS,
    MaskedDQN,
    MinesweeperPPO,
    MinesweeperQPolicy,
    evaluate,
    load_agent,
    make_practice_env,
    make_vec_env,
    resume,
    to_planes,
    to_sb3,
    train,
)
from mines_agents.algorithms.buffers import PrioritizedReplayBuffer
from mines_agents.algorithms.dqn import random_move
from mines_agents.run_folders.checkpoints import load_checkpoint
from mines_agents.training.further import Parent
from mines_env import Configuration, FieldState, InputError
from mines_env.wrappers import MaskInObservation, MinesInObservation

BOARD = {"width": 5, "height": 4, "mines": 3}
CONFIG = Configuration(**BOARD)
QUICK = {"learning_starts": 100, "buffer_size": 1000, "exploration_final_eps": 0.5, "seed": 0}


class NoRepeats(gymnasium.Wrapper):
    def step(self, action):
        assert self.unwrapped.action_masks()[action]
        return super().step(action)


def game(**keywords):
    return NoRepeats(gymnasium.make("Minesweeper-v0", **BOARD, **keywords))


def two_planes(env):
    def planes(state):
        return np.stack([state == FieldState.UNOPENED, state / 11]).astype(np.float32)

    return TransformObservation(env, planes, spaces.Box(0, 1, (2, *CONFIG.shape)))


def first_plane(observations):
    return observations[:, 0].reshape(len(observations), -1) == 1


def moves_of(result):
    return [record.moves.tolist() for record in result.records]


CASES = {
    "graph": (MinesweeperQPolicy, game, {}),
    "own": (MinesweeperQPolicy, game, {"policy_kwargs": {"network": own_networks.LikesOpenedCells}}),
    "state": ("MlpPolicy", game, {}),
    "one_hot": ("MlpPolicy", lambda: game(observation="one_hot"), {}),
    "scaled": ("MlpPolicy", lambda: game(observation="scaled"), {}),
    "flat": ("MlpPolicy", lambda: FlattenObservation(game(observation="one_hot")), {"n_steps": 3}),
    "mines": ("MultiInputPolicy", lambda: MinesInObservation(game()), {"replay_buffer_class": DictReplayBuffer}),
    "mask": ("MultiInputPolicy", lambda: MaskInObservation(two_planes(game())), {}),
    "find_masks": ("MlpPolicy", lambda: two_planes(game()), {"find_masks": first_plane}),
}


@pytest.mark.parametrize(("policy", "make_env", "keywords"), CASES.values(), ids=CASES)
def test_no_opened_cell_is_explored_or_predicted(policy, make_env, keywords, tmp_path):
    MaskedDQN(policy, DummyVecEnv([make_env] * 4), **QUICK, **keywords).learn(300).save(tmp_path / "model")
    model = MaskedDQN.load(tmp_path / "model")
    assert model.exploration_rate == 0.5
    env = make_env()
    for seed in range(20):
        observation, _ = env.reset(seed=seed)
        is_over = False
        while not is_over:
            action, _ = model.predict(observation, deterministic=bool(seed % 2))
            observation, _, is_over, _, _ = env.step(action)
    assert not evaluate(model, make_env=make_env, games=20).truncated.any()


def test_it_masks_behind_a_normaliser(tmp_path):
    envs = VecNormalize(DummyVecEnv([lambda: game(observation="scaled")] * 4))
    model = MaskedDQN("MlpPolicy", envs, **QUICK | DQN_SETTINGS).learn(700)
    envs.training = False
    evaluate_policy(model, envs, 30, warn=False)
    assert not evaluate(model, make_env=lambda: game(observation="scaled"), games=20).truncated.any()
    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="behind VecNormalize"):
        MaskedDQN.load(tmp_path / "model").predict(envs.reset())


def test_exploration_is_even_over_unopened_cells_of_different_values_and_each_board_has_its_own_chance():
    env = game()
    env.reset(seed=3)
    state = env.step(0)[0]
    unopened = np.flatnonzero(state == FieldState.UNOPENED)
    model = MaskedDQN("MlpPolicy", env, seed=0)
    model.exploration_rate = 0.5
    best = model.predict(state, deterministic=True)[0]
    shares = np.bincount(model.predict(np.tile(state, (4000, 1, 1)))[0], minlength=20) / 4000
    expected = np.zeros(20)
    expected[unopened] = 0.5 / len(unopened)
    expected[best] += 0.5
    assert 1 < len(unopened) < 20 and np.array_equal(shares > 0, expected > 0)
    np.testing.assert_allclose(shares, expected, atol=0.025)


@pytest.mark.parametrize("network", ["graph", "conv"])
def test_random_moves_on_a_large_board_are_not_all_lost_in_its_interior(network):
    state = np.zeros((30, 30), np.uint8)
    state[10, 10] = FieldState.OPENED_1
    env = gymnasium.make("Minesweeper-v0", width=30, height=30, mines=150)
    model = MaskedDQN(network, env, buffer_size=100, seed=0)
    model.exploration_rate = 1.0
    y, x = np.divmod(model.predict(np.tile(state, (300, 1, 1)))[0], 30)
    is_near = np.maximum(abs(y - 10), abs(x - 10)) <= 7  # As far as "conv" sees, and a quarter of the board.
    assert is_near.mean() > 0.4


@pytest.mark.parametrize("buffer", [None, ReplayBuffer])
def test_a_target_is_that_of_a_naive_double_dqn_over_the_unopened_cells(buffer, monkeypatch):
    model = MaskedDQN("MlpPolicy", game(), gamma=0.9, replay_buffer_class=buffer, learning_rate=0.01, **QUICK).learn(
        300
    )
    found = []
    targets_of = model._targets

    def watched(samples, masks):
        found.append((samples, targets_of(samples, masks), copy.deepcopy(model.q_net)))
        return found[-1][1]

    monkeypatch.setattr(model, "_targets", watched)
    model.train(1, 200)
    ((samples, targets, online),) = found
    would_take_opened = 0
    for row, state in enumerate(samples.next_observations):
        values = online(state[None])[0].tolist()
        unopened = np.flatnonzero(state.numpy() == FieldState.UNOPENED).tolist()
        would_take_opened += np.argmax(values) not in unopened
        worth = model.q_net_target(state[None])[0, max(unopened, key=values.__getitem__)].item()
        expected = samples.rewards[row].item() + (0 if samples.dones[row] else 0.9 * worth)
        assert targets[row].item() == pytest.approx(expected, abs=1e-5)
    assert would_take_opened > 10


@pytest.mark.parametrize("buffer", [None, ReplayBuffer])
def test_a_truncated_game_bootstraps_from_its_last_position(buffer):
    """Each game is cut off after its safe first click, and pays 1. So the value that fits is 1 / (1 - gamma)."""
    board = {"width": 6, "height": 6, "mines": 15}
    envs = make_vec_env(n_envs=16, max_steps=1, reveal_reward=0, safe_reward=1, **board)
    settings = {"gamma": 0.5, "learning_rate": 0.05, "train_freq": 1, "target_update_interval": 16, **QUICK}
    settings |= {"gradient_steps": 1, "batch_size": 32, "tau": 1, "exploring_starts": 0, "max_grad_norm": 10}
    policy_kwargs = {"network": own_networks.LikesOpenedCells, "optimizer_class": torch.optim.Adam}
    policy_kwargs["architecture"] = {"curved_values": False}
    model = MaskedDQN(MinesweeperQPolicy, envs, policy_kwargs=policy_kwargs, replay_buffer_class=buffer, **settings)
    model.learn(3000)
    assert model.replay_buffer.timeouts.all()
    assert model.policy.network.module.level.item() == pytest.approx(2, abs=0.05)


def test_steps_with_large_errors_are_drawn_more_often_and_weigh_less_so_that_means_stay_true():
    buffer = PrioritizedReplayBuffer(400, spaces.Box(0, 1000, (1,)), spaces.Discrete(2), "cpu", n_envs=4)
    rewards = (np.random.default_rng(0).random((100, 4)) < 0.05).astype(np.float32)
    zeros = np.zeros(4)
    for row in rewards:
        buffer.note_values(zeros, zeros, 0.9)
        buffer.add(row[:, None], row[:, None], zeros, row, zeros, [{}] * 4)
    buffer.note_values(zeros, zeros, 0.9)
    ((samples, weights, *_),) = buffer.weighted_batches(1, 20_000, 1, 0.9)
    assert torch.equal(samples.observations, samples.rewards)
    assert samples.rewards.mean() > 0.8
    assert (weights * samples.rewards[:, 0].numpy()).mean() == pytest.approx(rewards.mean(), rel=0.02)
    assert weights.mean().item() == pytest.approx(1, rel=0.02)
    buffer.note_errors(np.arange(400), np.ones(400))
    ((samples, *_),) = buffer.weighted_batches(1, 400, 1, 0.9)
    assert samples.rewards.sum() == rewards.sum()


@pytest.mark.parametrize("n_envs", [1, 16, 256])
def test_the_settings_learn_as_often_with_any_number_of_boards(n_envs):
    model = MaskedDQN("graph", make_vec_env(n_envs=n_envs, **BOARD)).learn(1024)
    steps = 1024 - DQN_SETTINGS["learning_starts"]
    assert model._n_updates == steps * DQN_SETTINGS["replay_ratio"] / DQN_SETTINGS["batch_size"]


@pytest.mark.slow
def test_short_calls_one_long_call_and_the_command_give_the_same_weights(tmp_path):
    def new_model():
        return MaskedDQN("graph", "Minesweeper-v0", seed=0)

    whole = new_model().learn(2048)
    pieces = new_model()
    for _ in range(4):
        pieces.learn(512, reset_num_timesteps=False)
    train(tmp_path / "conv", CONFIG, method="dqn", network="conv", steps=1024, settings={"cool_down": 0.0})
    assert (
        load_agent(tmp_path / "conv").weights_hash
        == load_agent(MaskedDQN("conv", CONFIG, seed=0).learn(1024)).weights_hash
    )
    train(tmp_path, "beginner", method="dqn", steps=2048, settings={"cool_down": 0.0})
    spelled_out = MaskedDQN(MinesweeperQPolicy, make_practice_env("beginner"), **DQN_SETTINGS, seed=0).learn(2048)
    assert whole.policy.network.weights_hash() == spelled_out.policy.network.weights_hash()
    assert whole.policy.network.weights_hash() == pieces.policy.network.weights_hash()
    assert whole.policy.network.weights_hash() == load_agent(tmp_path).weights_hash


@pytest.mark.slow
def test_the_graph_network_learns_and_plays_its_highest_value_by_every_route():
    model = MaskedDQN("graph", CONFIG, n_envs=64, seed=0).learn(6000)
    result = evaluate(model, CONFIG, 200)
    assert result.win_rate > evaluate("random", CONFIG, 200).win_rate + 0.4
    assert moves_of(evaluate(model, make_env=game, games=200)) == moves_of(result)
    for algorithm, expected in ((None, MaskedDQN), (PPO, MinesweeperPPO)):
        copied = to_sb3(model, make_vec_env(n_envs=8, **BOARD), algorithm=algorithm)
        assert type(copied) is expected and moves_of(evaluate(copied, CONFIG, 200)) == moves_of(result)
    env = game()
    env.reset(seed=3)
    state = env.step(0)[0]
    values = model.q_net(model.policy.obs_to_tensor(state)[0])[0]
    for predict in (model.predict, model.policy.predict):
        assert values[int(predict(state, deterministic=True)[0])] >= values.max() - 1e-5


def test_a_resumed_run_learns_less_often_until_a_tenth_of_its_buffer_is_full(tmp_path):
    def updates():
        return int(load_checkpoint(tmp_path)[2][0]["step"])

    settings = {"buffer_size": 40_960, "replay_ratio": 1.0, "batch_size": 128, "learning_starts": 512}
    train(tmp_path, CONFIG, method="dqn", steps=1024, settings=settings)
    assert updates() == 4
    resume(tmp_path, steps=6 * 1024)
    filling = sum(256 * call / 16 for call in range(1, 17))  # A tenth of the buffer is 16 calls of 256 steps.
    assert updates() == 4 + (filling + 1024) // 128


def test_what_it_cannot_mask_is_refused():
    with pytest.raises(InputError, match="find_masks"):
        MaskedDQN("MlpPolicy", two_planes(game()))
    env = game()
    with pytest.raises(InputError, match=r"a wrapper has changed.*find_masks"):
        MaskedDQN("MlpPolicy", TransformObservation(env, lambda state: 11 - state, env.observation_space)).learn(10)
    with pytest.raises(InputError, match=r"find_masks must return.*\(1, 20\)"):
        MaskedDQN("MlpPolicy", two_planes(game()), find_masks=lambda boards: boards[:, 0] == 1).learn(10)
    with pytest.raises(InputError, match="gradient_steps and replay_ratio"):
        MaskedDQN("graph", game(), replay_ratio=1, gradient_steps=4)


def small_model(env=CONFIG, **keywords):
    keywords = {"n_envs": 32} | keywords if isinstance(env, Configuration) else keywords
    return MaskedDQN("graph", env, policy_kwargs={"architecture": {"rounds": 1}}, seed=0, **keywords)


def test_train_makes_the_updates_that_it_is_asked_for(tmp_path):
    with pytest.raises(InputError, match="buffer is empty"):
        small_model().train(20, 64)
    small_model().learn(512).save_replay_buffer(tmp_path / "buffer")
    model = small_model()
    model.load_replay_buffer(tmp_path / "buffer")
    model.train(20, 64)
    assert {int(state["step"]) for state in model.policy.optimizer.state.values()} == {20}


@pytest.mark.slow
def test_gradient_steps_count_wherever_they_are_given(tmp_path):
    def updates_of(model):
        return model.learn(512 + 3 * 32)._n_updates

    small_model().save(tmp_path / "by_ratio")
    small_model(gradient_steps=8).save(tmp_path / "by_steps")
    assert updates_of(small_model(**DQN_SETTINGS, gradient_steps=8)) == 24
    assert updates_of(MaskedDQN.load(tmp_path / "by_ratio", gradient_steps=8)) == 24
    assert updates_of(MaskedDQN.load(tmp_path / "by_ratio", custom_objects={"gradient_steps": 8})) == 24
    assert updates_of(MaskedDQN.load(tmp_path / "by_steps", replay_ratio=8)) == 3
    assert updates_of(small_model(gradient_steps=-1, batch_size=2)) == 96


@pytest.mark.parametrize("rows", [7, 12, 17])
def test_n_step_samples_are_those_of_sb3s_own_buffer(rows):
    spaces_ = (spaces.Box(0, 1000, (1,)), spaces.Discrete(2))
    ours = PrioritizedReplayBuffer(48, *spaces_, "cpu", n_envs=4)
    theirs = NStepReplayBuffer(48, *spaces_, "cpu", n_envs=4, n_steps=3, gamma=0.9)
    random = np.random.default_rng(rows)
    for numbers in np.arange(4 * rows).reshape(rows, 4, 1):
        rewards = random.normal(size=4)
        dones = random.random(4) < 0.3
        infos = [{"TimeLimit.truncated": done and random.random() < 0.5} for done in dones]
        for buffer in (ours, theirs):
            buffer.add(numbers, numbers + 500, np.zeros(4), rewards, dones, infos)

    def table(samples):
        fields = (samples.observations, samples.next_observations, samples.rewards, samples.dones, samples.discounts)
        return torch.cat(fields, dim=1).numpy()

    found = table(next(ours.weighted_batches(1, 500, 3, 0.9)).samples)
    expected = {row[0]: row for row in table(theirs.sample(2000))}
    assert len(set(found[:, 0])) == len(expected) == 4 * min(rows, 12)
    np.testing.assert_allclose(found, [expected[row[0]] for row in found], atol=1e-6)


@pytest.mark.filterwarnings("error:.*n_steps")
@pytest.mark.parametrize(("env", "buffer"), [(lambda: CONFIG, None), (game, None), (game, NStepReplayBuffer)])
def test_n_steps_reach_the_targets(env, buffer, tmp_path, monkeypatch):
    small_model(env(), gamma=0.8, n_steps=3, replay_buffer_class=buffer).save(tmp_path / "model")
    model = MaskedDQN.load(tmp_path / "model", env()).learn(512)
    discounts = []
    targets_of = model._targets
    monkeypatch.setattr(model, "_targets", lambda *given: discounts.append(given[0].discounts) or targets_of(*given))
    model.train(1, 200)
    assert discounts[0].unique().tolist() == pytest.approx([0.8**3, 0.8**2, 0.8])


def test_no_return_runs_on_into_the_games_after_a_reset():
    model = small_model(n_steps=3).learn(32)
    assert not model.replay_buffer.dones[0].all()
    ended = model.replay_buffer.dones[0].copy()
    model.learn(32)
    assert model.replay_buffer.dones[0].all()
    assert np.array_equal(model.replay_buffer.timeouts[0], 1 - ended)


def test_what_a_buffer_cannot_do_is_refused():
    with pytest.raises(InputError, match="n_steps cannot be above 1 with ReplayBuffer"):
        small_model(game(), n_steps=3, replay_buffer_class=ReplayBuffer)
    with pytest.raises(InputError, match="replay_buffer_class=ReplayBuffer"):
        small_model(game(), optimize_memory_usage=True)


def test_a_buffer_that_cannot_fit_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2 * 10**9))
    with pytest.raises(InputError, match=r'needs 2.3 GB.*buffer_size.*observation="state"'):
        MaskedDQN("graph", make_vec_env("Minesweeper-Expert-v0", observation="one_hot"))
    with pytest.raises(InputError, match="buffer_size"):
        MaskedDQN("graph", Configuration(width=100, height=100, mines=1000))
    assert MaskedDQN("graph", "Minesweeper-Expert-v0").replay_buffer.size() == 0


def test_verbose_prints_a_table_now_and_then(capsys):
    small_model("beginner", verbose=1, replay_ratio=0.25).learn(10_000)
    assert 1 <= capsys.readouterr().out.count("total_timesteps") <= 12


def test_in_training_a_move_is_drawn_by_its_value_and_the_temperature():
    values = torch.tensor([[0.0, -0.015 * np.log(3), -0.5, -2e8]]).repeat(4000, 1)
    shares = np.bincount(small_model()._moves(values, 0.0, np.ones(4000, bool)), minlength=4) / 4000
    np.testing.assert_allclose(shares, [0.75, 0.25, 0, 0], atol=0.025)


def test_a_first_click_is_never_drawn():
    never_random = {"exploration_initial_eps": 0, "exploration_final_eps": 0, "exploring_starts": 0.0}
    model = small_model(**never_random, learning_starts=0, learning_rate=0.0, exploration_temperature=1.0)
    model.learn(3000)
    buffer = model.replay_buffer
    actions = buffer.actions[1 : buffer.pos, :, 0]
    is_first = buffer.dones[: buffer.pos - 1] > 0
    assert is_first.sum() > 50
    assert len(np.unique(actions[is_first])) == 1 < len(np.unique(actions[~is_first]))


def test_a_new_modules_values_are_curved_wherever_it_is_stored_and_a_given_ones_are_not(tmp_path):
    states = np.zeros((1, 4, 5), np.uint8)
    model = MaskedDQN("conv", CONFIG, seed=0)
    module = model.policy.network.module
    raw = module(torch.from_numpy(to_planes(states, 3)))[:, 1].flatten(1).detach().numpy()
    model.save(tmp_path / "model.zip")
    load_agent(model).save(tmp_path / "run")
    for source in (model, tmp_path / "model.zip", tmp_path / "run", to_sb3(tmp_path / "run")):
        values = load_agent(source).outputs(states, CONFIG).values
        np.testing.assert_allclose(values, 0.03 * np.sinh(4 * raw), atol=1e-6)
    given = MaskedDQN(module, CONFIG, learning_rate=1e-3)
    np.testing.assert_allclose(load_agent(given).outputs(states, CONFIG).values, raw, atol=1e-6)
    assert train(tmp_path / "new", CONFIG, method="dqn", network="conv", steps=1).architecture["curved_values"]


def test_a_random_move_tries_each_kind_of_cell_equally_and_never_a_barred_one():
    values = np.array([-0.1] * 2 + [-0.2] * 20 + [-2e8] * 3, np.float32)
    np.random.seed(0)  # noqa: NPY002
    shares = np.bincount([random_move(values) for _ in range(2000)], minlength=25) / 2000
    assert shares[:2].sum() == pytest.approx(0.5, abs=0.04)
    assert shares[:22].all() and not shares[22:].any()


LARGE = Configuration(width=11, height=10, mines=20)
NO_OTHER_RANDOM_MOVES = {"learning_starts": 0, "exploring_starts": 0.0, "gradient_steps": 0, "buffer_size": 2000}


@pytest.fixture
def random_moves(monkeypatch):
    made = []

    def noted(values):
        made.append(random_move(values))
        return made[-1]

    monkeypatch.setattr("mines_agents.algorithms.dqn.random_move", noted)
    return made


def large_envs():
    return make_vec_env(n_envs=64, width=LARGE.width, height=LARGE.height, mines=LARGE.mines)


def test_on_large_boards_alone_a_new_network_starts_with_random_moves(random_moves, tmp_path):
    model = MaskedDQN("graph", large_envs(), **NO_OTHER_RANDOM_MOVES, seed=0)
    shares = []
    for _ in range(3):
        random_moves.clear()
        model.learn(6016)
        shares.append(len(random_moves) / 6016)
        model.save(tmp_path / "model.zip")
        model = MaskedDQN.load(tmp_path / "model.zip", large_envs())
    assert shares == pytest.approx([0.375, 0.125, 0.002], abs=0.025)


@pytest.mark.parametrize(
    "make",
    [
        lambda **keywords: MaskedDQN("graph", LARGE, **keywords),
        lambda **keywords: MaskedDQN("graph", make_vec_env(n_envs=64), **keywords),
        lambda **keywords: MaskedDQN("graph", large_envs(), exploration_initial_eps=0.002, **keywords),
        lambda **keywords: to_sb3("dqn", large_envs(), may_weaken=True, **keywords),
        lambda **keywords: MaskedDQN(Parent.of("dqn", "source").network, large_envs(), **keywords),
    ],
    ids=["with small boards", "on a small board", "at a given rate", "trained further", "a module that plays well"],
)
def test_any_other_starts_with_few_random_moves(random_moves, make):
    make(**NO_OTHER_RANDOM_MOVES, seed=0).learn(1024)
    assert len(random_moves) < 15


def test_on_large_boards_alone_cells_of_one_value_share_one_chance_in_a_draw():
    values = torch.tensor([[0.0] * 20 + [-0.015 * np.log(3), -2e8]]).repeat(4000, 1)
    moves = MaskedDQN("graph", large_envs(), seed=0)._moves(values, 0.0, np.ones(4000, bool))
    shares = np.bincount(moves, minlength=22) / 4000
    assert [shares[:20].sum(), *shares[20:]] == pytest.approx([0.75, 0.25, 0], abs=0.025)


def test_a_run_on_a_large_board_alone_starts_with_random_moves_too(random_moves, tmp_path):
    settings = {"learning_starts": 0, "exploring_starts": 0.0, "replay_ratio": 0.01}
    train(tmp_path, LARGE, method="dqn", boards=[LARGE], steps=1024, settings=settings)
    assert len(random_moves) > 400
