"""A user's module gets what the graph network gets, and sees what the manual says."""

import json
import subprocess
import sys
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from torch import nn

import own_networks
from mines_agents import (
    DQN_SETTINGS,
    PPO_SETTINGS,
    ConvNetwork,
    MaskedDQN,
    MinesweeperPolicy,
    MinesweeperQPolicy,
    NetworkAgent,
    evaluate,
    load_agent,
    make_positions,
    make_practice_env,
    make_vec_env,
    resume,
    show,
    to_sb3,
    train,
)
from mines_agents.networks.planes import random_views
from mines_agents.networks.user_module import PlanesNetwork
from mines_env import Configuration, FieldState, InputError
from mines_env.mixed.padding import Padding

SMALL = Configuration(width=4, height=4, mines=2)
WIDE = Configuration(width=7, height=5, mines=6)
METHODS = {
    "ppo": {"steps": 1024, "settings": {"n_envs": 32}},
    "dqn": {"steps": 1024, "settings": {"n_envs": 32}},
    "imitation": {"steps": 256, "settings": {"batches": 2}},
}
ALGORITHMS = {
    "ppo": partial(PPO, MinesweeperPolicy, **PPO_SETTINGS, seed=0),
    "dqn": partial(MaskedDQN, MinesweeperQPolicy, **DQN_SETTINGS, seed=0),
}
by_algorithm = pytest.mark.parametrize("make_model", ALGORITHMS.values(), ids=ALGORITHMS)


def positions(config, count=20):
    return make_positions(config, count).states


def moves_of(result):
    return [record.moves.tolist() for record in result.records]


@pytest.mark.parametrize("observation", ["state", "one_hot", "scaled"])
def test_the_planes_are_the_codes_and_the_density_with_zeros_for_padding(observation):
    envs = make_vec_env("Minesweeper-Mixed-v0", 8, seed=1, boards=[SMALL, WIDE], observation=observation)
    model = PPO(MinesweeperPolicy, envs, policy_kwargs={"network": own_networks.Watching})
    envs.reset()
    seen = envs.step(np.zeros(8, int))[0]
    model.predict(seen)
    planes = model.policy.network.module.planes.numpy()
    assert (planes.shape, planes.dtype) == ((8, 12, 5, 7), np.float32)
    games = envs.get_attr("game")
    assert {game.config for game in games} == {SMALL, WIDE}
    for game, own in zip(games, planes, strict=True):
        state = game.state_layer
        expected = np.zeros((12, 5, 7))
        for (y, x), code in np.ndenumerate(state):
            expected[code, y, x] = 1
            expected[11, y, x] = game.config.mines / (state == FieldState.UNOPENED).sum()
        np.testing.assert_allclose(own, expected, rtol=1e-6)


def test_the_last_plane_is_zero_if_the_count_is_not_known():
    env = gymnasium.make("Minesweeper-v0")
    model = PPO(MinesweeperPolicy, env, policy_kwargs={"network": own_networks.Watching})
    model.predict(env.reset(seed=0)[0])
    assert not model.policy.network.module.planes[:, 11].any()
    evaluate(model, "beginner", 1)
    assert not model.policy.network.module.planes[:, 11].any()


def test_the_outputs_are_the_modules_own_numbers():
    states = positions(WIDE)
    network = PlanesNetwork(own_networks.Watching)
    outputs = network(states, WIDE.mines)
    numbers = network.module(network.module.planes).flatten(2)
    unopened = torch.from_numpy(states == FieldState.UNOPENED).flatten(1)
    assert torch.equal(outputs.logits[unopened], numbers[:, 0][unopened])
    assert (outputs.logits.softmax(dim=1)[~unopened] == 0).all()
    assert torch.equal(outputs.values, numbers[:, 1])
    assert torch.equal(outputs.risks, numbers[:, 1])


@pytest.mark.parametrize("make", [own_networks.Plain, ConvNetwork])
def test_a_board_that_was_padded_in_training_is_judged_the_same_in_play(make):
    states = positions(SMALL)
    network = PlanesNetwork(make)
    in_training = network(Padding(8, 8).boards(states), SMALL.mines).values.view(-1, 8, 8)[:, :4, :4]
    in_play = NetworkAgent(network).outputs(states, SMALL).values
    np.testing.assert_allclose(in_play, in_training.detach().flatten(1), atol=1e-6)


def test_a_module_that_takes_any_size_gets_no_padding():
    padding = Padding(6, 8)
    states = np.concatenate([padding.boards(positions(SMALL, 2)), padding.boards(positions(WIDE, 3))])
    network = PlanesNetwork(own_networks.WatchingAnySize)
    network(states, np.array([2, 2, 6, 6, 6]))
    assert network.module.shapes == ((2, 12, 4, 4), (3, 12, 5, 7))


def test_random_views_are_the_symmetries_of_each_board_and_leave_padding_alone():
    cells = np.arange(5 * 7).reshape(5, 7)
    for (height, width), count in {(4, 4): 8, (5, 7): 4, (3, 5): 4}.items():
        board = cells[:height, :width]
        symmetries = [np.rot90(side, turns).tolist() for side in (board, board.T) for turns in range(4)]
        views = np.unique(random_views(np.tile((height, width), (300, 1)), (5, 7)), axis=0).reshape(-1, 5, 7)
        assert len(views) == count
        for view in views:
            assert view[:height, :width].tolist() in symmetries
            view[:height, :width] = board
            assert np.array_equal(view, cells)


def test_each_value_of_a_turned_board_returns_to_its_own_cell():
    states = Padding(8, 8).boards(positions(SMALL))
    network = PlanesNetwork(partial(nn.Conv2d, 12, 2, 1))
    upright = network(states, 2).values
    network.turns_boards = True
    torch.testing.assert_close(network(states, 2).values, upright)
    network = PlanesNetwork(own_networks.Plain)
    upright = network(states, 2).values
    network.turns_boards = True
    assert not torch.allclose(network(states, 2).values, upright)
    assert torch.equal(network.eval()(states, 2).values, upright)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "steps", "settings"),
    [("ppo", 20_000, {"n_envs": 64}), ("dqn", 6000, {}), ("imitation", 16_000, {"batches": 4})],
)
def test_it_learns_by_every_method(method, steps, settings, tmp_path):
    train(tmp_path, SMALL, method=method, network=own_networks.Plain, steps=steps, settings=settings)
    won = evaluate(load_agent(tmp_path, network=own_networks.Plain), SMALL, 500).win_rate
    assert won > evaluate("random", SMALL, 500).win_rate + 0.25


@pytest.mark.parametrize("method", METHODS)
def test_a_run_keeps_buffers_resumes_and_plays_in_evaluation_mode(method, tmp_path):
    make = own_networks.normalised
    first = train(tmp_path, WIDE, method=method, network=make, **METHODS[method])
    assert (first.network, first.architecture) == ("own_networks:normalised", {"curved_values": method == "dqn"})
    agent = load_agent(tmp_path, network=make)
    assert agent.network.module[1].running_mean.any()
    validation = first.curve[-1]
    assert round(evaluate(agent, WIDE, validation.games, seed=5 * 10**8).win_rate, 4) == validation.win_rate

    agent.network.train()
    agent.network.module[1].eval()
    before = agent.weights_hash
    assert moves_of(evaluate(agent, WIDE, 30)) == moves_of(evaluate(load_agent(tmp_path, network=make), WIDE, 30))
    assert (agent.weights_hash, agent.network.module[1].training) == (before, False)
    assert agent.network.module[3].training

    assert resume(tmp_path, network=make, steps=4 * first.steps_done).steps_done > first.steps_done
    assert load_agent(tmp_path, network=make).weights_hash != before


@by_algorithm
def test_a_model_plays_the_same_by_every_route(make_model, tmp_path):
    model = make_model(make_practice_env(SMALL, 32), policy_kwargs={"network": own_networks.normalised}).learn(1024)
    model.policy.set_training_mode(True)
    games = moves_of(evaluate(model, SMALL, 30))
    model.save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model")
    assert moves_of(evaluate(loaded, SMALL, 30)) == games
    assert (
        moves_of(evaluate(model, make_env=lambda: gymnasium.make("Minesweeper-v0", **vars(SMALL)), games=30)) == games
    )
    assert evaluate(loaded, "expert", 2).games == 2


@by_algorithm
def test_to_sb3_copies_it(make_model):
    model = make_model(make_practice_env(SMALL, 32), policy_kwargs={"network": own_networks.Plain}).learn(1024)
    copied = to_sb3(model, make_vec_env(n_envs=8, **vars(SMALL)))
    assert moves_of(evaluate(copied, SMALL, 30)) == moves_of(evaluate(model, SMALL, 30))


@pytest.mark.parametrize(("first", "second"), [("ppo", "ppo"), ("dqn", "dqn")])
def test_fine_tuning_by_default_starts_from_the_parents_play(first, second, tmp_path):
    train(tmp_path / "parent", SMALL, method=first, network="conv", **METHODS[first])
    child = train(tmp_path / "child", SMALL, start_from=tmp_path / "parent", steps=1024)
    assert child.method == second
    assert child.curve[0].win_rate == evaluate(tmp_path / "parent", SMALL, child.curve[0].games, 5 * 10**8).win_rate


@pytest.mark.slow
def test_workers_and_the_viewer_take_it(tmp_path):
    train(tmp_path, SMALL, network=own_networks.Plain, **METHODS["ppo"])
    agent = load_agent(tmp_path, network=own_networks.Plain)
    assert moves_of(evaluate(agent, SMALL, 3000, workers=2)) == moves_of(evaluate(agent, SMALL, 3000))
    show(agent, SMALL, seed=1).save(tmp_path / "with.html")
    show(agent.act, SMALL, seed=1).save(tmp_path / "without.html")
    assert (tmp_path / "with.html").stat().st_size > (tmp_path / "without.html").stat().st_size + 20
    assert agent.act(np.zeros((0, 4, 4), np.uint8), SMALL).shape == (0,)


def test_a_dense_module_trains_beside_the_drills_of_its_board(tmp_path):
    train(tmp_path, "beginner", network=own_networks.dense, **METHODS["ppo"])
    agent = load_agent(tmp_path, network=own_networks.dense)
    assert evaluate(agent, "beginner", 5).games == evaluate(agent, SMALL, 5).games


class Pair(own_networks.Plain):
    def forward(self, planes):
        return tuple(super().forward(planes).unbind(1))


@pytest.mark.parametrize(
    ("network", "error", "words"),
    [
        (partial(nn.Conv2d, 12, 1, 1), InputError, r"\(3, 2, 4, 4\).*gave \(3, 1, 4, 4\)"),
        (partial(nn.Conv2d, 12, 2, 3), InputError, r"\(3, 2, 4, 4\).*gave \(3, 2, 2, 2\)"),
        (partial(nn.Conv2d, 11, 2, 1), RuntimeError, r"gets planes \(n, 12, height, width\)"),
        (Pair, InputError, "one tensor.*gave a tuple"),
        (nn.ReLU, InputError, "no parameters"),
        (nn.Conv2d, TypeError, "with no arguments"),
        (lambda: 3, TypeError, "must make a torch.nn.Module"),
        ("cnn", InputError, "'graph', 'conv'"),
    ],
)
def test_a_wrong_network_is_refused_at_once(network, error, words, tmp_path):
    for make_model in ALGORITHMS.values():
        with pytest.raises(error, match=words):
            make_model(make_vec_env(n_envs=8, **vars(SMALL)), policy_kwargs={"network": network})
    with pytest.raises(error, match=words):
        train(tmp_path / "run", SMALL, network=network, steps=1)
    assert not (tmp_path / "run").exists()


def test_the_graph_networks_sizes_are_refused_for_another(tmp_path):
    with pytest.raises(InputError, match="rounds is a size of the graph network"):
        train(tmp_path, SMALL, network="conv", rounds=3)
    with pytest.raises(InputError, match="architecture is the shape of the graph network"):
        PPO(MinesweeperPolicy, make_vec_env(), policy_kwargs={"network": "conv", "architecture": {"rounds": 3}})


@pytest.mark.slow
def test_the_commands_take_it_and_a_folder_never_imports_it(mines, tmp_path, monkeypatch):
    (tmp_path / "my_net.py").write_text("from own_networks import Plain\nclass Mine(Plain): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    board = "--width 4 --height 4 --mines 2"
    own = "--network my_net:Mine"
    trained = mines(f"train --method dqn {own} --out run --steps 1024 {board}")
    assert f"mines eval --agent run {own} {board}" in trained.err
    assert json.loads((tmp_path / "run" / "recipe.json").read_text())["network"] == "my_net:Mine"

    del sys.modules["my_net"]
    for command in ("eval --agent run", "train --out run --resume", "train --out new --from run", "watch --agent run"):
        refused = mines(command)
        assert refused.code and own in refused.err
    assert "only the graph network" in mines("export --agent run --onnx run.onnx").err
    assert "my_net" not in sys.modules

    for command in (
        f"eval --agent run --agent ppo --games 50 --records games.csv {board}",
        f"eval --agent run --games 5 --quick {board}",
        "train --out run-2 --from run --steps 1 --method imitation",
        f"watch --agent run --html game.html {board}",
        "explain games.csv --agent run --png loss.png",
        "train --out run --resume --steps 2048",
    ):
        outcome = mines(f"{command} {own}")
        assert outcome.code == 0 and "is not shown" not in outcome.err, outcome.err
    assert "does not fit the stored weights" in mines("eval --agent run --network own_networks:normalised").err
    assert "only for a run folder" in mines(f"eval --agent greedy {own}").err
    assert "built-in network 'graph'" in mines(f"eval --agent ppo {own}").err
    del sys.modules["my_net"]


def test_several_networks_go_with_their_folders_in_order(mines):
    for name in ("Plain", "normalised"):
        train(name, SMALL, network=getattr(own_networks, name), **METHODS["imitation"], method="imitation")
    command = "eval --games 3 --agent Plain --agent random --agent normalised"
    assert mines(f"{command} --network own_networks:Plain --network own_networks:normalised").code == 0
    assert "once for each of Plain, normalised" in mines(command + " --network a:b" * 3).err


def test_conv_is_built_in_and_says_why_it_needs_pytorch(tmp_path):
    assert train(tmp_path, SMALL, network=ConvNetwork, **METHODS["ppo"]).network == "conv"
    agent = load_agent(tmp_path)
    assert type(agent.network.module) is ConvNetwork
    with pytest.raises(InputError, match="only the graph network can be run without PyTorch"):
        _ = agent.weights
    code = f"import sys; sys.modules['torch'] = None; import mines_agents; mines_agents.load_agent({str(tmp_path)!r})"
    assert (
        "plays only in PyTorch" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_conv_keeps_its_shape_because_stored_weights_name_only_conv():
    assert sum(parameter.numel() for parameter in ConvNetwork().parameters()) == 15_698
