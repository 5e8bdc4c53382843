"""Training further keeps a network's settings and its strength, or is refused."""

import pytest
import torch
from stable_baselines3 import PPO
from torch.nn import functional

import own_networks
from mines_agents import (
    MaskedDQN,
    MinesweeperPPO,
    evaluate,
    load_agent,
    load_recipe,
    make_positions,
    make_vec_env,
    to_planes,
    to_sb3,
    train,
)
from mines_agents.algorithms import fitting
from mines_agents.algorithms.callbacks import VALIDATION_SEED
from mines_env import Configuration, InputError

BOARD = Configuration(width=4, height=4, mines=2)
PENALTY = {"reveal_reward": 0, "win_reward": 0}
BUDGETS = {"ppo": 40_000, "dqn": 10_000, "imitation": 16_000}


def result_of(agent):
    return evaluate(agent, BOARD, 1000, diagnose=True)


def assert_as_strong(agent, parent):
    before = result_of(parent)
    assert before.win_rate > evaluate("random", BOARD, 1000).win_rate + 0.3
    assert result_of(agent).adjusted.win_rate > before.adjusted.win_rate - 0.02


@pytest.fixture(autouse=True)
def shorter_fit(monkeypatch):
    monkeypatch.setattr(fitting, "_UPDATES", 300)


@pytest.mark.slow
@pytest.mark.parametrize("first", BUDGETS)
def test_a_conv_network_keeps_its_strength_by_every_method(first, tmp_path):
    parent = tmp_path / "parent"
    train(parent, BOARD, method=first, network="conv", steps=BUDGETS[first])
    for second in BUDGETS:
        recipe = train(tmp_path / second, method=second, start_from=parent, steps=4000)
        assert_as_strong(tmp_path / second, parent)
        if second == "dqn":  # It looks for a better start only if it has played from all of them before.
            assert (recipe.settings["exploring_starts"] > 0) == (first == "dqn")
        start = recipe.curve[0]  # It has few games, so the parent plays the same ones.
        assert start.win_rate > evaluate(parent, BOARD, start.games, VALIDATION_SEED).win_rate - 0.15
    if first == "dqn":  # It plays its logits from the start, before any call of learn.
        assert_as_strong(to_sb3(parent, algorithm=PPO), parent)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [MinesweeperPPO, MaskedDQN])
def test_a_pretrained_module_keeps_its_strength_and_a_new_one_learns_at_the_full_rate(algorithm, mines):
    torch.manual_seed(0)
    module = own_networks.Plain()
    assert algorithm(module, BOARD).learning_rate == algorithm(own_networks.Plain, BOARD).learning_rate
    data = make_positions(BOARD, 20_000, progress=False)
    planes = torch.from_numpy(to_planes(data.states, BOARD.mines))
    optimizer = torch.optim.Adam(module.parameters(), 0.01)
    for rows in torch.randint(20_000, (600, 64)):
        logits = module(planes[rows])[:, 0]
        loss = functional.binary_cross_entropy_with_logits(-logits, torch.from_numpy(data.risks[rows]))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    model = algorithm(module, BOARD, seed=0).learn(8000)
    assert_as_strong(model, module)
    if algorithm is MaskedDQN:
        assert model.exploring_starts == 0
        assert MaskedDQN(module, BOARD, exploring_starts=0.2).exploring_starts == 0.2
    load_agent(model).save("run")
    assert "not recorded" in load_recipe("run").learned_from
    outcome = mines("eval --agent run --network own_networks:Plain --width 4 --height 4 --mines 2 --games 200")
    assert f" {evaluate(model, games=200).wins} " in outcome.out


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ppo", "dqn", "imitation"])
def test_a_shipped_agent_keeps_its_own_settings_and_boards_at_a_small_rate(name, tmp_path):
    own = load_agent(name).recipe
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, start_from=name, method=own.method, steps=1, settings={"batch_size": 32}, observer=stop)
    recipe = load_recipe(tmp_path)
    assert (recipe.board, recipe.curriculum, recipe.architecture) == (
        own.board,
        own.curriculum,
        vars(load_agent(name).weights.architecture),
    )
    changed = {name for name, value in own.settings.items() if recipe.settings[name] != value}
    assert (
        {"learning_rate", "batch_size"} <= changed <= {"learning_rate", "batch_size", "halved_after", "early_ent_coef"}
    )
    assert recipe.settings["learning_rate"] < own.settings["learning_rate"] / 5
    if name != "imitation":
        model = to_sb3(name)
        assert (model.board, set(model.boards)) == (own.board, set(own.curriculum))
        assert (model.n_envs, model.batch_size) == (own.settings["n_envs"], own.settings["batch_size"])
        for setting in ("learning_rate", "halved_after", "gamma", "max_grad_norm"):
            assert getattr(model, setting) == recipe.settings[setting]


def stop(recipe):
    raise KeyboardInterrupt


@pytest.mark.parametrize("name", ["ppo", "dqn"])
def test_a_recipes_settings_are_accepted(name, tmp_path):
    settings = load_agent(name).recipe.settings
    recipe = train(tmp_path, BOARD, start_from=name, steps=1, settings=settings)
    assert recipe.settings | settings == recipe.settings
    assert to_sb3(name, BOARD, settings=settings).learning_rate == settings["learning_rate"]


def test_a_network_goes_on_at_no_more_than_its_last_rate(tmp_path):
    model = MinesweeperPPO("graph", BOARD, learning_rate=4e-4, halved_after=20, gamma=0.5, rewards={"win_reward": 2})
    last = model.learn(8192).policy.optimizer.param_groups[0]["lr"]
    recipe = train(tmp_path, start_from=model, steps=1)
    further = to_sb3(model)
    assert recipe.settings["learning_rate"] == further.learning_rate == last < 4e-4
    assert (recipe.settings["gamma"], recipe.settings["rewards"]["win_reward"]) == (0.5, 2)
    assert (further.gamma, further.learn(1).rewards["win_reward"]) == (0.5, 2)
    assert recipe.started_from.steps_done == 8192


def test_on_another_board_it_keeps_those_of_its_boards_that_fit():
    dense = Configuration(width=10, height=10, mines=30)
    boards = to_sb3("ppo", dense).boards
    assert {dense, Configuration.from_level("beginner")} < set(boards) and max(board.cells for board in boards) == 100


@pytest.mark.parametrize("name", ["ppo", "dqn"])
def test_other_rewards_are_refused_before_it_trains(name):
    quick = {"rollout_size": 512} if name == "ppo" else {}
    model = to_sb3(name, make_vec_env(n_envs=8, **vars(BOARD)), **quick)
    with pytest.raises(InputError, match=r"reveal_reward=0.*pays 1.*may_weaken=True"):
        model.learn(64)
    assert model.policy.network.weights_hash() == load_agent(name).weights_hash
    assert to_sb3(name, make_vec_env(n_envs=8, **vars(BOARD), **PENALTY), **quick).learn(64).num_timesteps
    assert to_sb3(name, make_vec_env(n_envs=8, **vars(BOARD)), may_weaken=True, **quick).learn(64).num_timesteps


@pytest.mark.parametrize("name", ["ppo", "imitation"])
def test_a_graph_network_that_plays_its_logits_is_refused_for_dqn(name, mines, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="may_weaken=True"):
        to_sb3(name, algorithm=MaskedDQN)
    with pytest.raises(InputError, match="give a learning_rate"):
        MaskedDQN(load_agent(name).network, BOARD)
    command = f"train --out run --from {name} --method dqn --width 4 --height 4 --mines 2 --steps 1"
    assert "--may-weaken" in mines(command).err and not (tmp_path / "run").exists()
    monkeypatch.setattr(fitting, "_UPDATES", 2)
    assert mines(f"{command} --may-weaken").code == 0


def test_a_graph_network_of_dqn_is_refused_for_imitation(tmp_path):
    with pytest.raises(InputError, match="may_weaken=True"):
        train(tmp_path, BOARD, start_from="dqn", method="imitation", steps=1)
    assert train(tmp_path, BOARD, start_from="dqn", method="imitation", steps=1, may_weaken=True).steps_done


def test_what_has_no_network_or_no_board_is_refused(tmp_path):
    with pytest.raises(InputError, match="source has no network"):
        to_sb3("greedy")
    with pytest.raises(InputError, match="give env"):
        to_sb3(own_networks.Plain())
    with pytest.raises(InputError, match="give config"):
        train(tmp_path, start_from=own_networks.Plain())


def test_labels_count_for_ever_in_a_model_too(tmp_path):
    to_sb3("imitation", BOARD).save(tmp_path / "model")
    assert load_agent(tmp_path / "model.zip").recipe.learned_from == "the solver's labels and reward"
