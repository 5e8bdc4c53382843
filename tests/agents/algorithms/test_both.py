"""What holds for `MinesweeperPPO` and `MaskedDQN` alike."""

import copy
import inspect
import io
import re
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import CallbackList, CheckpointCallback, EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

import own_networks
from mines_agents import (
    MaskedDQN,
    MinesweeperPolicy,
    MinesweeperPPO,
    MinesweeperQPolicy,
    MixedBoards,
    evaluate,
    load_agent,
    make_positions,
    make_practice_env,
    make_vec_env,
    plots,
    to_sb3,
)
from mines_env import Configuration, InputError

BEGINNER = Configuration.from_level("beginner")
DENSER = Configuration(width=9, height=9, mines=25)
SMALL = Configuration(width=6, height=6, mines=4)
PIECE = 512  # One rollout of PPO, and two updates of DQN.

pytestmark = pytest.mark.parametrize("algorithm", [MinesweeperPPO, MaskedDQN])


def new_model(algorithm, env=SMALL, policy="graph", **keywords):
    """One that is quick: few boards, a shallow network, and updates from the first step on."""
    if isinstance(env, Configuration | str):
        keywords.setdefault("n_envs", 32)
    if policy == "graph":
        keywords.setdefault("policy_kwargs", {"architecture": {"rounds": 2}})
    quick = {"n_steps": 16, "batch_size": 16} if algorithm is MinesweeperPPO else {"learning_starts": 0}
    if algorithm is MaskedDQN:
        quick |= {"replay_ratio": 1.0, "buffer_size": 4096}
    return algorithm(policy, env, **{"seed": 0} | quick | keywords)


def reloaded(model, *arguments, **keywords):
    file = io.BytesIO()
    model.save(file)
    return type(model).load(file, *arguments, **keywords)


def weights_of(model):
    return model.policy.parameters_to_vector()


def rate_of(model):
    (rate,) = {group["lr"] for group in model.policy.optimizer.param_groups}
    return rate


@torch.no_grad()
def scores_of(model, states):
    """The Q-values, or the chances."""
    if isinstance(model, MaskedDQN):
        return model.q_net(model.q_net.obs_to_tensor(states)[0]).numpy()
    return model.policy.get_distribution(model.policy.obs_to_tensor(states)[0]).distribution.logits.numpy()


def test_it_takes_every_argument_of_its_parent_in_the_same_order(algorithm):
    parent = PPO if algorithm is MinesweeperPPO else DQN
    names = list(inspect.signature(parent).parameters)
    assert issubclass(algorithm, parent)
    assert list(inspect.signature(algorithm).parameters)[: len(names)] == names
    assert list(inspect.signature(algorithm.learn).parameters) == list(inspect.signature(parent.learn).parameters)


@pytest.mark.parametrize("env", ["Minesweeper-v0", "mines_env:Minesweeper-v0", "beginner", BEGINNER])
def test_a_board_becomes_the_batch_of_the_practice_env(algorithm, env):
    model = algorithm("graph", env)
    practice = make_practice_env("beginner")
    assert model.board == BEGINNER and model.env.get_attr("config") == practice.get_attr("config")
    model.env.reset()
    rewards = [model.env.step(model.env.action_masks().argmax(axis=1))[1] for _ in range(30)]
    assert np.unique(rewards).tolist() == [-1, 0]


@pytest.mark.parametrize(("width", "height", "kinds"), [(4, 3, 1), (30, 3, 1), (6, 9, 2), (7, 7, 3)])
def test_its_batch_is_never_larger_than_its_board(algorithm, width, height, kinds):
    model = new_model(algorithm, Configuration(width=width, height=height, mines=3))
    assert model.observation_space["observation"].shape == (height, width)
    assert len(set(model.env.get_attr("config"))) == kinds


@pytest.mark.parametrize("policy", ["graph", "conv", own_networks.Plain, "MlpPolicy", "MultiInputPolicy"])
def test_a_model_speaks_in_its_own_board(algorithm, policy):
    model = reloaded(new_model(algorithm, policy=policy).learn(PIECE))
    result = evaluate(model, games=20)
    assert model.board == result.config == SMALL
    states = make_positions(SMALL, 100).states
    actions = model.predict(states, deterministic=True)[0]
    assert model.predict(states[0], deterministic=True)[0] == actions[0]
    assert model.predict(np.zeros((6, 6), np.uint8), deterministic=True)[0] == result.records[0].moves[0]
    if policy not in ("MlpPolicy", "MultiInputPolicy"):
        scores = scores_of(model, states)
        assert scores.shape == (100, 36)
        np.testing.assert_allclose(scores[np.arange(100), actions], scores.max(axis=1), atol=1e-3)


def test_an_env_is_used_as_it_is_and_tells_its_board(algorithm):
    env = gymnasium.make("Minesweeper-v0", mines=25, first_click="opening")
    model = new_model(algorithm, env).learn(64)
    assert model.env.envs[0].unwrapped is env.unwrapped
    assert (model.board, model.curve) == (env.unwrapped.config, [])
    assert (model.policy.mines, model.policy.architecture.start) == (25, "learned")
    assert new_model(algorithm, VecMonitor(make_practice_env(SMALL, 32))).board == SMALL


def test_an_env_of_several_boards_tells_none(algorithm):
    model = new_model(algorithm, make_vec_env("Minesweeper-Mixed-v0", 32, boards=[SMALL, BEGINNER])).learn(PIECE)
    assert model.board is None
    with pytest.raises(InputError, match="must be a dict"):
        model.predict(np.zeros((9, 9), np.uint8))
    with pytest.raises(TypeError, match="config must be"):
        evaluate(model)


@pytest.mark.parametrize("env_of", [lambda board: board, lambda board: make_vec_env(n_envs=32, **vars(board))])
def test_a_new_env_tells_the_network_its_board(algorithm, env_of):
    model = new_model(algorithm, env_of(BEGINNER)).learn(PIECE)
    states = make_positions(DENSER, 20).states
    before = scores_of(model, states)
    expected = scores_of(to_sb3(model, env_of(DENSER)), states)
    assert not np.allclose(before, expected, atol=1e-4)
    loaded = reloaded(model, env_of(DENSER))
    model.set_env(env_of(DENSER))
    for moved in (model, loaded, reloaded(model), reloaded(loaded)):
        assert (moved.board, moved.curve) == (DENSER, [])
        np.testing.assert_allclose(scores_of(moved, states), expected, atol=1e-6)
    if algorithm is MaskedDQN:
        assert model.q_net_target.mines == 25


def test_an_env_that_does_not_fit_is_refused_and_nothing_changes(algorithm):
    model = new_model(algorithm, make_vec_env(n_envs=4))
    envs = model.env
    two_boards = DummyVecEnv([partial(gymnasium.make, "Minesweeper-v0", mines=mines) for mines in (10, 10, 10, 25)])
    for env, words in ((two_boards, "one board"), ("expert", "to_sb3"), (make_vec_env(n_envs=3, mines=25), "4 envs")):
        with pytest.raises(InputError, match=words):
            model.set_env(env)
    assert (model.env, model.board, model.policy.mines) == (envs, BEGINNER, 10)
    with pytest.raises(InputError, match="to_sb3"):
        reloaded(model, "beginner")
    with pytest.raises(InputError, match="has no env"):
        reloaded(model).learn(1)


def test_a_loaded_model_makes_its_batch_again_and_goes_on_with_its_curve(algorithm):
    model = new_model(algorithm).learn(PIECE)
    loaded = reloaded(model)
    assert loaded.curve == model.curve and loaded.curve[-1].steps == PIECE
    assert loaded.learn(PIECE).curve[-1].steps == 2 * PIECE
    assert rate_of(loaded) < rate_of(model)


def test_a_curve_has_a_point_for_each_tenth_and_can_be_drawn(algorithm):
    model = new_model(algorithm, batch_size=256).learn(10 * PIECE)
    assert [point.steps for point in model.curve] == list(range(0, 11 * PIECE, PIECE))
    last = model.curve[-1]
    assert last.win_rate == round(evaluate(model, games=last.games, seed=5 * 10**8).win_rate, 4)
    for given in (model, [model]):
        line = plots.plot_learning_curves({"mine": given}).lines[0]
        assert line.get_ydata().tolist() == [point.win_rate for point in model.curve]


def test_learning_in_pieces_is_learning_in_one_call(algorithm):
    pieces = new_model(algorithm)
    for _ in range(3):
        pieces.learn(PIECE, reset_num_timesteps=False)
    assert np.array_equal(weights_of(pieces), weights_of(new_model(algorithm).learn(3 * PIECE)))


def test_the_rate_starts_as_stated_and_falls_with_the_updates_also_in_a_copy(algorithm):
    model = new_model(algorithm, learning_rate=0.004, halved_after=2).learn(256)
    assert rate_of(model) == 0.004
    for going_on in (copy.deepcopy(model), reloaded(model), model):
        updates = going_on._n_updates
        assert updates == next(iter(going_on.policy.optimizer.state.values()))["step"] > 0
        going_on.learn(256, reset_num_timesteps=False)
        assert rate_of(going_on) == pytest.approx(0.004 / (1 + updates / 2))


def test_a_function_as_the_rate_is_used_as_it_is(algorithm):
    model = new_model(algorithm, learning_rate=lambda left: 0.001 + left).learn(2 * PIECE)
    assert rate_of(model) == 0.001


@pytest.mark.parametrize("make", [own_networks.normalised, lambda: load_agent("ppo").network])
def test_a_module_is_copied_and_training_starts_from_its_weights(algorithm, make):
    module = make()
    before = copy.deepcopy(module.state_dict())
    model = new_model(algorithm, policy=module, learning_rate=0.001)
    network = model.policy.network
    copied = getattr(network, "module", network)
    torch.testing.assert_close(copied.state_dict(), before, rtol=0, atol=0)
    model.learn(PIECE)
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert np.array_equal(weights_of(reloaded(model)), weights_of(model))


@pytest.mark.filterwarnings("ignore:Training and eval env")
def test_a_callback_that_could_never_fire_is_refused_with_a_number_that_works(algorithm, tmp_path):
    model = new_model(algorithm)
    makers = {
        "save_freq": lambda frequency=1000: CheckpointCallback(frequency, tmp_path / "save_freq"),
        "eval_freq": lambda frequency=10_000: EvalCallback(
            make_vec_env(**vars(SMALL)), eval_freq=frequency, best_model_save_path=tmp_path / "eval_freq", verbose=0
        ),
    }
    for name, make in makers.items():
        before = weights_of(model)
        with pytest.raises(InputError, match=f"would never fire.*Give {name}=") as refusal:
            model.learn(2 * PIECE, [CallbackList([make()])])
        assert np.array_equal(weights_of(model), before)
        model.learn(2 * PIECE, make(int(re.search(rf"Give {name}=(\d+)", str(refusal.value))[1])))
        (path,) = (tmp_path / name).iterdir()
        assert algorithm.load(path).board == SMALL
    waiting = CheckpointCallback(32, tmp_path / "later")
    for _ in range(2):
        model.learn(PIECE, waiting, reset_num_timesteps=False)
    assert len(list((tmp_path / "later").iterdir())) == 1


def interrupt(names, _):
    if names["self"].num_timesteps % PIECE == 96:
        raise KeyboardInterrupt
    return True


@pytest.mark.parametrize("disturbance", ["evaluate_policy", "stop", "interrupt"])
def test_it_goes_on_in_step_with_an_env_that_has_moved(algorithm, disturbance):
    model = new_model(algorithm).learn(PIECE)
    if disturbance == "evaluate_policy":
        evaluate_policy(model, model.get_env(), 40)
    elif disturbance == "stop":
        model.learn(PIECE, lambda names, _: names["self"].num_timesteps < PIECE + 96, reset_num_timesteps=False)
    else:
        with pytest.raises(KeyboardInterrupt):
            model.learn(PIECE, interrupt, reset_num_timesteps=False)
    rewards = []
    model.learn(PIECE, lambda names, _: rewards.extend(names["rewards"]) or True, reset_num_timesteps=False)
    assert set(rewards) == {0, -1}  # A move from a stale board would repeat a cell, which has a reward of its own.


@pytest.mark.parametrize(("keywords", "expected"), [({}, 1), ({"threads": None}, 2), ({"threads": 3}, 3)])
def test_it_holds_pytorchs_threads_while_it_learns(algorithm, keywords, expected):
    seen = set()
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        new_model(algorithm, **keywords).learn(32, lambda *_: seen.add(torch.get_num_threads()))
        assert (seen, torch.get_num_threads()) == ({expected}, 2)
    finally:
        torch.set_num_threads(before)


def test_only_the_graph_network_stays_on_the_cpu_beside_a_gpu(algorithm, monkeypatch):
    model = new_model(algorithm)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert reloaded(model).device.type == new_model(algorithm).device.type == "cpu"
    assert to_sb3(model, SMALL).device.type == "cpu"
    for policy, device in (("conv", None), ("MlpPolicy", None), ("graph", "auto")):
        assert algorithm(policy, SMALL, device=device, _init_setup_model=False).device.type == "cuda"


def test_learn_shows_its_progress_unless_told_not_to(algorithm, capsys):
    new_model(algorithm).learn(PIECE, progress_bar=False)
    assert capsys.readouterr() == ("", "")
    new_model(algorithm).learn(PIECE)
    out, err = capsys.readouterr()
    assert not out and re.search(r"Training: 100%, 512 steps, won \d+% of \d+ validation games\n$", err)


def test_a_wrong_argument_is_refused_by_its_name(algorithm):
    other_policy = MinesweeperQPolicy if algorithm is MinesweeperPPO else MinesweeperPolicy
    two_rules = MixedBoards([make_vec_env(), make_vec_env(first_click="opening")])
    for arguments, keywords, words in (
        (("graph", "begginer"), {}, "env must be one of"),
        (("cnn", SMALL), {}, "'graph', 'conv'"),
        ((other_policy, SMALL), {}, f"is not for {algorithm.__name__}"),
        (("graph", SMALL), {"policy_kwargs": {"network": "conv"}}, "given twice"),
        (("graph", SMALL), {"policy_kwargs": {"mines": 5}}, "mines=5, and env has 4"),
        (("graph", make_vec_env()), {"n_envs": 8}, "n_envs"),
        (("graph", SMALL), {"learning_rate": -1}, "learning_rate"),
        (("graph", SMALL), {"halved_after": 0}, "halved_after"),
        (("graph", SMALL), {"threads": 0}, "threads"),
        ((load_agent("ppo").network, two_rules), {}, "tell_rule"),
    ):
        with pytest.raises(InputError, match=words):
            algorithm(*arguments, **keywords)
    with pytest.raises(TypeError, match="no argument gama"):
        reloaded(new_model(algorithm), gama=0.5)
    with pytest.raises(InputError, match="halved_after"):
        reloaded(new_model(algorithm), halved_after=-1)


def test_a_schedule_follows_the_updates_and_ends_where_the_user_sets_a_value(algorithm):
    def gamma_after(model):
        return model.learn(PIECE, reset_num_timesteps=False).gamma

    model = new_model(algorithm, schedules={"gamma": [[0, 0.2], [1000, 0.7]]})
    assert gamma_after(model) == pytest.approx(0.2 + 0.5 * model._n_updates / 1000) and model._n_updates
    assert gamma_after(reloaded(model)) > model.gamma
    assert gamma_after(reloaded(model, gamma=0.1)) == 0.1
    model.gamma = 0.3
    assert gamma_after(model) == 0.3


def test_an_argument_that_is_given_is_held_and_one_that_is_left_out_moves(algorithm):
    given = new_model(algorithm, gamma=0.5)
    left_out = new_model(algorithm)
    first = left_out.gamma
    for model in (given, left_out):
        model._n_updates = 10**6
        model.learn(PIECE)
    assert given.gamma == 0.5 and left_out.gamma > first
