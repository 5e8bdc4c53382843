"""One set of weights, by every route: compiled, PyTorch, Stable-Baselines3 and ONNX."""

import pickle
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch

from mines_agents import Architecture, evaluate, load_agent, to_sb3
from mines_agents.baselines.network_agent import NetworkAgent
from mines_agents.networks.graph.export import onnx_model
from mines_agents.networks.graph.module import MinesweeperNetwork
from mines_env import Configuration
from references import scattered_position, state

RUN_V1 = Path(__file__).parents[2] / "fixtures" / "run-v1"
SHAPES = [
    Architecture(mine_count=True, start="fixed"),
    Architecture(channels=5, rounds=1, blocks=3),
    Architecture(channels=5, rounds=3, curved_values=True),
    Architecture(channels=5, rounds=2, blocks=2, mine_count=True),  # Too few rounds to feed back the mines left.
    Architecture(channels=40, rounds=4, blocks=3, mine_count=True, last_rounds=3, start="learned"),
]


def positions(shape):
    """Untouched, in progress, flagged, lost and padded."""
    random = np.random.default_rng(0)
    scattered, mines = scattered_position(random, shape, 0.2, shape[0] * shape[1] // 6)
    marked, padded = scattered.copy(), np.zeros(shape, np.uint8)
    marked[(marked == 0) & (random.random(shape) < 0.2)], marked[-1, -1] = 10, 11
    padded[3:], padded[:, 4:] = 11, 11
    return np.stack([np.zeros(shape, np.uint8), scattered, marked, padded]), mines


class Exported:
    def __init__(self, model):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(model, options)

    def logits(self, states, mines):
        return self.session.run(["logits"], {"state": states, "mines": np.full(len(states), mines, np.int64)})[0]

    def act(self, states, config):
        return self.logits(states, config.mines).reshape(len(states), -1).argmax(axis=1)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["safe", "opening"])
@pytest.mark.parametrize("architecture", SHAPES)
def test_compiled_code_and_onnx_give_pytorchs_outputs(architecture, rule):
    torch.manual_seed(0)
    network = MinesweeperNetwork(architecture)
    exported = Exported(onnx_model(network.weights(), rule).SerializeToString())
    for shape in ((1, 2), (7, 1), (5, 5), (16, 30)):
        states, mines = positions(shape)
        expected = torch.stack(network(states, mines, rule == "opening")).detach().numpy()
        with torch.no_grad():
            assert np.allclose(torch.stack(network.infer(states, mines, rule == "opening")), expected, atol=1e-4)
        logits = exported.logits(states, mines)
        assert (logits.shape, logits.dtype) == (states.shape, np.float32)
        assert np.allclose(logits.reshape(4, -1), expected[0], atol=1.2e-3)  # The best cells are break_ties.


def test_the_stored_network_keeps_its_logits_and_its_hash():
    agent, position = load_agent(RUN_V1), state("01...", "12...", ".F...")
    assert agent.weights_hash == "7e6a54532f036cdcce580018cec11fcecca3584fcd4de48ef8a23c59f6407296"
    expected = np.array([-3.1646, 1.7771, 1.9207, -3.2283, 0.5938, 1.259, -3.5655, -1.3477, 1.7317, 1.9207])
    policy = agent.policy(position[None], Configuration(width=5, height=3, mines=3))[0][position == 0]
    assert np.allclose(np.log(policy / policy.max()), expected - expected.max(), atol=2e-3)
    assert np.allclose(agent.network(position[None], 3).logits.detach()[0, position.ravel() == 0], expected, atol=1e-3)


@pytest.mark.parametrize("rule", ["safe", "opening"])
@pytest.mark.parametrize("name", [RUN_V1, "ppo", "dqn", "imitation"])
def test_every_route_plays_the_same_games(name, rule, mines):
    config, agent = Configuration.from_level("beginner", first_click=rule), load_agent(name)
    assert mines(f"export --first-click {rule} --onnx model.onnx --agent", name).code == 0
    model = to_sb3(load_agent(name), gymnasium.make("Minesweeper-v0", first_click=rule), batch_size=8)

    def by(choose):
        return type("Route", (), {"act": lambda _, states, config: choose(states)})()

    routes = [
        model,
        Exported("model.onnx"),
        by(lambda states: model.predict(states, deterministic=True)[0]),
        by(lambda states: agent.policy(states, config).reshape(len(states), -1).argmax(axis=1)),
    ]
    expected = [game.moves.tolist() for game in evaluate(agent, config, 25).records]
    for route in routes:
        assert [game.moves.tolist() for game in evaluate(route, config, 25).records] == expected
    if name == RUN_V1:
        assert (expected[0][0] == 2 * 9 + 2) == (rule == "opening")


def test_an_agent_follows_changes_to_its_module():
    agent, config = load_agent(RUN_V1), Configuration(width=5, height=3, mines=3)
    position, before = state("01...", "12...", ".....")[None], agent.weights_hash
    with torch.no_grad():
        agent.network.heads.weight.zero_()
    assert agent.weights_hash != before and np.allclose(agent.policy(position, config)[position == 0], 1 / 11)
    assert NetworkAgent(agent.network).act(position[:0], config).shape == (0,)


@pytest.mark.slow
def test_an_agent_plays_from_read_only_memory_as_ray_hands_it_over():
    agent, config, buffers = load_agent("ppo"), Configuration.from_level("beginner"), []
    wins = evaluate(agent, config, 20).wins
    message = pickle.dumps(agent, protocol=5, buffer_callback=buffers.append)
    assert buffers and evaluate(pickle.loads(message, buffers=[bytes(one) for one in buffers]), config, 20).wins == wins


def test_curved_values_are_the_same_by_both_routes_and_pass_their_gradient_straight():
    torch.manual_seed(0)
    plain = MinesweeperNetwork(Architecture(channels=5))
    curved = MinesweeperNetwork(Architecture(channels=5, curved_values=True))
    curved.load_state_dict(plain.state_dict())
    states, mines = positions((5, 5))
    outputs, values = (network(states, mines).values for network in (plain, curved))
    torch.testing.assert_close(values, 0.03 * torch.sinh(4 * outputs))
    compiled = NetworkAgent(curved.weights()).outputs(states, Configuration(width=5, height=5, mines=mines))
    np.testing.assert_allclose(compiled.values, values.detach(), atol=1e-5)
    (outputs.sum() + values.sum()).backward()
    torch.testing.assert_close(curved.heads.weight.grad, plain.heads.weight.grad)
