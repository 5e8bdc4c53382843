import copy

import pytest
import torch
from torch import nn

from mines_agents import load_agent, to_sb3
from mines_agents.networks.optimizer import Soap

MODULES = {
    "convolutions": lambda: nn.Sequential(nn.Unflatten(1, (1, 2, 2)), nn.Conv2d(1, 4, 2), nn.Flatten()),
    "no square": lambda: nn.Sequential(nn.Linear(4, 6), nn.Linear(6, 4)),
    "only a square": lambda: nn.Linear(4, 4, bias=False),
    "squares of two sizes": lambda: nn.Sequential(nn.Linear(4, 6), nn.Linear(6, 6), nn.Linear(6, 4), nn.Linear(4, 4)),
}


def fit(module, optimizer, steps):
    inputs = torch.randn(64, 4, generator=torch.Generator().manual_seed(0), dtype=next(module.parameters()).dtype)

    def closure():
        optimizer.zero_grad()
        loss = (module(inputs) - inputs.flip(1)).square().mean()
        loss.backward()
        return loss.item()

    return [optimizer.step(closure) for _ in range(steps)]


@pytest.mark.parametrize("every_matrix", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("make", MODULES.values(), ids=MODULES)
def test_it_fits_any_module(make, dtype, every_matrix):
    torch.manual_seed(0)
    module = make().to(dtype)
    losses = fit(module, Soap(module.parameters(), lr=0.03, every_matrix=every_matrix), 150)
    assert losses[-1] < losses[0] / 100


def test_without_a_square_matrix_it_is_adam_with_a_rate_for_each_group():
    def groups(module):
        return [{"params": module[0].parameters(), "lr": 0.001}, {"params": module[1].parameters()}]

    ours = MODULES["no square"]()
    theirs = copy.deepcopy(ours)
    expected = fit(theirs, torch.optim.Adam(groups(theirs), lr=0.02, betas=(0.9, 0.99)), 20)
    assert fit(ours, Soap(groups(ours), lr=0.02), 20) == pytest.approx(expected, rel=1e-4)


def test_layers_that_are_frozen_in_mid_training_stay():
    model = to_sb3(load_agent("ppo"), "beginner", n_envs=32, rollout_size=512, seed=0).learn(512)
    network = model.policy.network
    network.number_updates.requires_grad_(False)
    before = copy.deepcopy(network.state_dict())
    model.learn(512)
    moved = {name for name, weights in network.state_dict().items() if not torch.equal(weights, before[name])}
    assert "heads.weight" in moved and not any(name.startswith("number_updates") for name in moved)


def test_momentum_and_weight_decay_are_those_of_adamw():
    torch.manual_seed(0)
    ours = torch.nn.Parameter(torch.randn(5))
    theirs = torch.nn.Parameter(ours.detach().clone())
    optimizers = {
        ours: Soap([ours], lr=0.1, momentum=0.5, weight_decay=0.3),
        theirs: torch.optim.AdamW([theirs], lr=0.1, betas=(0.5, 0.99), weight_decay=0.3),
    }
    for gradient in torch.randn(10, 5):
        for parameter, optimizer in optimizers.items():
            parameter.grad = gradient
            optimizer.step()
    assert torch.allclose(ours, theirs, atol=1e-5)
