"""A model, a saved model and a bare module are agents, and an agent with a network becomes a run folder."""

import re
import shutil
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack
from torch import nn

import own_networks
from examples import ROOT
from mines_agents import (
    ConvNetwork,
    MaskedDQN,
    MinesweeperPolicy,
    MinesweeperPPO,
    NetworkAgent,
    as_model,
    benchmark,
    evaluate,
    load_agent,
    load_recipe,
    make_positions,
    make_vec_env,
    plots,
    results_table,
    resume,
    show,
    to_planes,
    train,
)
from mines_env import Configuration, InputError

BOARD = Configuration(width=5, height=4, mines=3)
FLAGS = "--width 5 --height 4 --mines 3"
QUICK = {"ppo": {"n_envs": 32}, "dqn": {"n_envs": 32}, "imitation": {"batches": 2}}


def moves_of(agent, **keywords):
    return [record.moves.tolist() for record in evaluate(agent, BOARD, 30, **keywords).records]


def new_envs():
    return make_vec_env(n_envs=32, **vars(BOARD))


MODELS = {
    "ppo": lambda: MinesweeperPPO("graph", BOARD, rollout_size=1024, seed=7),
    "dqn": lambda: MaskedDQN("conv", BOARD, seed=7),
    "stock": lambda: PPO(MinesweeperPolicy, new_envs(), n_steps=32, n_epochs=1, seed=7),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", MODELS)
def test_a_model_plays_the_same_as_an_agent_a_zip_and_a_folder(kind, mines):
    model = MODELS[kind]().learn(1024)
    model.save("model")
    agent = load_agent(model)
    agent.save("run")
    load_agent("model.zip").save("of-zip")
    games = moves_of(model)
    assert all(moves_of(one) == games for one in (agent, "model.zip", "run", "of-zip"))
    recipe = load_recipe("run")
    assert (recipe.board, recipe.steps_done, recipe.learned_from) == (BOARD, 1024, "reward alone")
    assert recipe.curve == getattr(model, "curve", [])
    assert as_model("model.zip", BOARD).predict(np.zeros((4, 5), np.uint8))[0] == games[0][0]
    show("model.zip", BOARD).save("game.html")

    expected = {"method": "dqn", "network": "conv"} if kind == "dqn" else {"method": "ppo", "network": "graph"}
    for row in results_table(evaluate(one, BOARD, 2) for one in (model, agent, "model.zip", "run")):
        assert row | expected | {"steps": 1024, "training_seed": 7} == row
    for name in ("run", "model.zip"):
        assert mines(f"eval --agent {name} --games 5 {FLAGS}").code == 0
        assert mines(f"train --from {name} --out on-{name} --steps 1 {FLAGS}").code == 0
        exported = mines(f"export --agent {name} --onnx model.onnx")
        assert ("only the graph network" in exported.err) == bool(exported.code) == (kind == "dqn")
    model.learn(1024)
    assert moves_of(agent) == games


@pytest.mark.filterwarnings("ignore:.*games were truncated")
@pytest.mark.parametrize("algorithm", [PPO, A2C, DQN, QRDQN, MaskablePPO, RecurrentPPO, MaskedDQN, MinesweeperPPO])
def test_a_saved_model_of_a_stock_policy_plays_by_its_own_algorithm_and_is_no_folder(algorithm, tmp_path):
    sizes = {"buffer_size": 100} if issubclass(algorithm, DQN | QRDQN) else {}
    model = algorithm("MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy", new_envs(), **sizes)
    model.save(tmp_path / "model")
    agent = load_agent(tmp_path / "model.zip")
    assert type(agent.model) is algorithm and moves_of(agent) == moves_of(model)
    assert results_table(evaluate(agent, BOARD, 1))[0]["network"] == type(model.policy).__name__
    with pytest.raises(InputError, match="no network"):
        agent.save(tmp_path / "run")


def test_what_is_no_model_or_plays_another_game_is_refused(tmp_path):
    (tmp_path / "notes.zip").write_text("no archive")
    with pytest.raises(InputError, match="not a saved model"):
        load_agent(tmp_path / "notes.zip")
    with pytest.raises(InputError, match=r"with its \.zip"):
        load_agent(tmp_path / "notes")
    with pytest.raises(InputError, match="VecFrameStack"):
        load_agent(PPO("MlpPolicy", VecFrameStack(new_envs(), 2)))
    for name in ("random", "greedy", "solver"):
        with pytest.raises(InputError, match=f"{name}.* has no network"):
            load_agent(name).save(tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("make", [own_networks.Plain, own_networks.normalised, ConvNetwork, partial(ConvNetwork, 4, 1)])
def test_a_bare_module_plays_its_highest_logit(make, tmp_path):
    module = make().eval()
    states = make_positions(BOARD, 50, progress=False).states
    logits = module(torch.from_numpy(to_planes(states, BOARD.mines)))[:, 0].detach().numpy()
    logits = np.where(states == 0, logits, -np.inf).reshape(50, -1)
    for agent in (load_agent(module), NetworkAgent(module)):
        np.testing.assert_allclose(logits[range(50), agent.act(states, BOARD)], logits.max(axis=1), atol=1e-3)
    agent.save(tmp_path)
    assert moves_of(load_agent(tmp_path, network=None if make is ConvNetwork else make)) == moves_of(module)
    assert (load_recipe(tmp_path).method, load_recipe(tmp_path).board) == ("other", None)


def test_a_network_of_ours_keeps_its_play_as_a_bare_module(tmp_path):
    for name, network in {"graph": load_agent("dqn").network, "conv": MODELS["dqn"]().policy.network}.items():
        load_agent(network).save(tmp_path / name)
        assert moves_of(tmp_path / name) == moves_of(network)
        assert "not recorded" in load_recipe(tmp_path / name).learned_from


def test_save_follows_the_rules_of_a_runs_folder(tmp_path):
    train(tmp_path / "run", BOARD, steps=1, settings=QUICK["ppo"])
    with pytest.raises(InputError, match="already holds a run"):
        load_agent("ppo").save(tmp_path / "run")
    with pytest.raises(InputError, match="was loaded from"):
        load_agent(tmp_path / "run").save(tmp_path / "run", overwrite=True)
    load_agent("ppo").save(tmp_path / "run", overwrite=True)
    assert load_agent(tmp_path / "run").weights_hash == load_agent("ppo").weights_hash
    with pytest.raises(InputError, match="no run to resume"):
        resume(tmp_path / "run")
    (tmp_path / "curve.csv").write_text("my own notes")
    with pytest.raises(InputError, match=r"curve\.csv"):
        load_agent("ppo").save(tmp_path, overwrite=True)


def test_a_sweep_can_be_run_again(tmp_path):
    def stop(recipe):
        if recipe.steps_done:
            raise KeyboardInterrupt

    run = partial(train, tmp_path, BOARD, steps=1024, settings=QUICK["ppo"], resume=True)
    with pytest.raises(KeyboardInterrupt):
        run(observer=stop)
    assert load_recipe(tmp_path).progress < 1
    finished = run()
    weights = load_agent(tmp_path).weights_hash
    assert finished.steps_done == 1024 and run(observer=stop) == finished
    others = {"seed": 1, "steps": 2048, "method": "dqn", "channels": 8, "start_from": "ppo", "boards": ["beginner"]}
    for name, value in others.items():
        with pytest.raises(InputError, match=f"whose {name} differs"):
            run(**{name: value})
    with pytest.raises(InputError, match="whose gamma differs"):
        run(settings=QUICK["ppo"] | {"gamma": 0.5})
    with pytest.raises(InputError, match="network"):
        run(network="conv")
    assert (load_recipe(tmp_path), load_agent(tmp_path).weights_hash) == (finished, weights)


@pytest.mark.parametrize("method", QUICK)
def test_a_curve_counts_the_games_that_were_played(method, tmp_path):
    """With one safe cell, each step is a whole game."""
    board = Configuration(width=3, height=3, mines=8)
    train(tmp_path, board, method=method, steps=1024, settings=QUICK[method])
    curve = resume(tmp_path, steps=2048).curve
    assert [point.episodes for point in curve] == [point.steps for point in curve] and curve[-1].steps == 2048
    axes = plots.plot_learning_curves({"mine": tmp_path}, against="episodes")
    assert "Games" in axes.get_xlabel()


class WithTanh(own_networks.Plain):
    def __init__(self):
        super().__init__()
        self.layers[1] = nn.Tanh()


class Moved(own_networks.Plain):
    pass


def test_another_class_whose_tensors_fit_is_refused_and_a_moved_one_passes(tmp_path):
    run = tmp_path / "run"
    train(run, BOARD, network=own_networks.Plain, steps=1, settings=QUICK["ppo"])
    before = {path.name: path.read_bytes() for path in run.iterdir()}
    for use in (
        partial(load_agent, run),
        partial(resume, run, steps=2000),
        partial(train, run, BOARD, steps=1, settings=QUICK["ppo"], resume=True),
        partial(train, tmp_path / "child", start_from=run, steps=1),
    ):
        with pytest.raises(InputError, match="outputs for a fixed board differ"):
            use(network=WithTanh)
    assert before == {path.name: path.read_bytes() for path in run.iterdir()}
    assert moves_of(load_agent(run, network=Moved)) == moves_of(load_agent(run, network=own_networks.Plain))


def test_an_older_folder_needs_the_same_name_or_word_that_it_has_moved(mines, tmp_path):
    shutil.copytree(ROOT / "tests" / "fixtures" / "run-v3", "run")
    (tmp_path / "new_home.py").write_text("from own_networks import normalised as made\ndef net(): return made()\n")
    for command in ("eval --agent run --games 2", "train --out run --resume"):
        refused = mines(f"{command} --network new_home:net")
        assert refused.code and "--network own_networks:normalised=new_home:net" in refused.err
        assert mines(f"{command} --network own_networks:normalised=new_home:net").code == 0
    assert load_agent(ROOT / "tests" / "fixtures" / "run-v3", network={"own_networks:normalised": "new_home:net"})


def test_outputs_that_are_nan_are_an_error_and_a_failed_trial(tmp_path):
    module = own_networks.Plain()
    graph = load_agent("ppo")
    stock = MaskedDQN("MlpPolicy", BOARD)
    for broken in (module, graph.network, stock.policy):
        for parameter in broken.parameters():
            parameter.data.fill_(torch.nan)
    for agent in (module, graph, stock):
        with pytest.raises(InputError, match="NaN"):
            evaluate(agent, BOARD, 5)
    with pytest.warns(UserWarning, match="failed"):
        card = benchmark.run(lambda trial: trial.follow(module), "nan", tmp_path, [benchmark.Task("t", BOARD, 9)], 1)
    assert card.scores == {} and "NaN" in str(card.failures)


@pytest.mark.parametrize("method", QUICK)
@pytest.mark.parametrize("network", ["graph", "conv"])
def test_training_says_that_it_has_diverged(network, method, tmp_path):
    with pytest.raises(InputError, match="diverged"):
        train(
            tmp_path,
            BOARD,
            method=method,
            network=network,
            steps=20_000,
            settings=QUICK[method] | {"learning_rate": 1e12},
        )


class WithAutocast(own_networks.Plain):
    def forward(self, planes):
        with torch.autocast("cpu", torch.bfloat16):
            return super().forward(planes)


@pytest.mark.parametrize("method", QUICK)
@pytest.mark.parametrize("make", [WithAutocast, lambda: own_networks.Plain().bfloat16()])
def test_half_precision_trains_and_plays(make, method, tmp_path):
    train(tmp_path, BOARD, method=method, network=make, steps=768, settings=QUICK[method])
    before = load_agent(tmp_path, network=make).weights_hash
    resume(tmp_path, network=make, steps=4096 if method == "dqn" else 1536)
    agent = load_agent(tmp_path, network=make)
    assert agent.weights_hash != before and len(moves_of(agent)) == len(moves_of(make()))


@pytest.mark.parametrize("method", QUICK)
@pytest.mark.parametrize(("width", "height"), [(6, 6), (9, 9), (12, 7)])
def test_a_dense_module_gets_its_own_board_and_names_it_on_another(method, width, height, tmp_path):
    def dense():
        cells = width * height
        return nn.Sequential(nn.Flatten(), nn.Linear(12 * cells, 2 * cells), nn.Unflatten(1, (2, height, width)))

    board = Configuration(width=width, height=height, mines=4)
    train(tmp_path / "run", board, method=method, network=dense, steps=1, settings=QUICK[method])
    for use in (
        partial(evaluate, load_agent(tmp_path / "run", network=dense), "expert", 1),
        partial(train, tmp_path / "other", "expert", method=method, network=dense),
    ):
        with pytest.raises(InputError, match=f"needs a board of {width}x{height}, and this one is 30x16"):
            use()
    load_agent(dense()).save(tmp_path / "bare")
    assert evaluate(load_agent(tmp_path / "bare", network=dense), board, 1).games == 1


def test_a_model_that_wins_next_to_nothing_is_told_of_a_page_that_exists():
    said = str(evaluate(PPO("MlpPolicy", gymnasium.make("Minesweeper-v0"), seed=0), "beginner", 20))
    assert (ROOT / re.search(r"docs/\S+\.md", said)[0]).is_file()
    assert all("docs/" not in str(evaluate(name, "beginner", 20)) for name in ("ppo", "random"))
