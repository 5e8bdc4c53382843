"""The PyTorch module behaves as one, though compiled code stands in for it where it can."""

import gymnasium
import numpy as np
import pytest
import torch

from mines_agents import load_agent, to_sb3
from mines_env import Configuration
from references import state

STATES = state("01...", "02...", "01...", "11...")[None]
CONFIG = Configuration(width=5, height=4, mines=5)


def test_a_hook_on_any_layer_fires_without_gradients():
    network, fired = load_agent("ppo").network, set()
    layers = {name: part for name, part in network.named_modules() if not isinstance(part, torch.nn.ModuleList)}
    for name, layer in layers.items():
        layer.register_forward_hook(lambda *_, name=name: fired.add(name))
    with torch.no_grad():
        network(STATES, 5)
    assert fired == layers.keys()


@pytest.mark.parametrize(
    "negate",
    [
        lambda network: network.heads.register_forward_hook(lambda *call: -call[2]),
        lambda network: setattr(network, "heads", torch.nn.Sequential(network.heads, Negation())),
        lambda network: torch.nn.utils.parametrize.register_parametrization(network.heads, "weight", Negation()),
    ],
)
def test_a_changed_module_changes_the_play_of_an_agent_and_of_a_model(negate):
    agent = load_agent("ppo")
    model, before = (
        to_sb3(agent, gymnasium.make("Minesweeper-v0", width=5, height=4, mines=5)),
        agent.act(STATES, CONFIG),
    )
    negate(agent.network), negate(model.policy.network)
    assert model.predict(STATES, deterministic=True)[0] == agent.act(STATES, CONFIG) != before
    assert agent.weights_hash == ""


class Negation(torch.nn.Module):
    def forward(self, values):
        return -values


def test_doubles_and_second_derivatives():
    network = load_agent("imitation").network
    single = network(STATES, 5).risks
    network.double()
    with torch.no_grad():
        for forward in (network, network.infer):
            assert torch.allclose(forward(STATES, 5).risks, single.double(), atol=1e-3)

    def risks(bias):
        return torch.func.functional_call(network, {"number_amounts.bias": bias}, (STATES, 5)).risks.sum()

    assert torch.autograd.gradgradcheck(risks, [network.number_amounts.bias], fast_mode=True)


@pytest.mark.parametrize(("name", "trained", "noise"), [("ppo", "values", "risks"), ("imitation", "risks", "values")])
def test_an_output_that_was_never_trained_is_none(name, trained, noise):
    agent = load_agent(name)
    config = Configuration(width=STATES.shape[2], height=STATES.shape[1], mines=5)
    for outputs in (agent.outputs(STATES, config), agent.network(STATES, 5)):
        assert getattr(outputs, trained).shape == outputs.logits.shape
        assert getattr(outputs, noise) is None
    agent.network.untrained = None
    assert np.isfinite(getattr(agent.network(STATES, 5), noise).detach().numpy()).all()


def test_a_backward_hook_fires_and_the_quick_steps_give_the_same_gradient():
    network = load_agent("imitation").network
    fired = []
    network(STATES, 5).risks.sum().backward()
    quick = [parameter.grad.clone() for parameter in network.parameters() if parameter.grad is not None]
    network.zero_grad()
    network.last_update.out.register_full_backward_hook(lambda *_: fired.append(True))
    network(STATES, 5).risks.sum().backward()
    plain = [parameter.grad for parameter in network.parameters() if parameter.grad is not None]
    assert fired == [True]
    for one, other in zip(quick, plain, strict=True):
        assert torch.allclose(one, other, rtol=1e-3, atol=1e-3)
