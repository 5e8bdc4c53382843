import numpy as np
import pytest
import torch
from torch.nn.functional import conv2d

from mines_agents import evaluate, load_agent
from mines_agents.networks.graph.module import Architecture, MinesweeperNetwork, _NeighbourSum, graph_on
from mines_agents.networks.graph.structure import build_graph
from mines_agents.networks.optimizer import Soap
from mines_env import Configuration
from mines_env.mixed.padding import Padding
from references import scattered_position

CODES, MINES = scattered_position(np.random.default_rng(0), (7, 10), 0.2, 6)


@pytest.fixture
def logits():
    torch.manual_seed(0)
    network = MinesweeperNetwork(Architecture(mine_count=True))
    return lambda states, mines=MINES: (
        network.infer(np.ascontiguousarray(states), mines).logits.detach().numpy().reshape(states.shape)
    )


def test_the_neighbour_sum_is_a_convolution_with_the_right_gradient():
    graph = graph_on(torch.device("cpu"), np.stack([CODES, CODES[::-1]]))
    features = torch.randn(len(graph.places), 1, dtype=torch.double, requires_grad=True)
    dense = (
        torch.zeros(2 * CODES.size, dtype=torch.double)
        .index_copy(0, graph.places, features[:, 0])
        .view(2, 1, *CODES.shape)
    )
    expected = (conv2d(dense, torch.ones(1, 1, 3, 3, dtype=torch.double), padding=1) - dense).flatten()[graph.places]
    assert torch.allclose(
        _NeighbourSum.apply(features, graph.unopened_to_unopened, graph.unopened_to_unopened)[:, 0], expected
    )
    frontier = torch.randn(len(graph.frontier_to_number.starts) - 1, 1, dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda rows: _NeighbourSum.apply(rows, graph.number_to_frontier, graph.frontier_to_number), frontier
    )


@pytest.mark.parametrize("turn", [np.fliplr, np.flipud, np.transpose, np.rot90])
def test_the_network_has_the_boards_symmetries(logits, turn):
    assert np.allclose(logits(turn(CODES)[None])[0], turn(logits(CODES[None])[0]), atol=1e-4)


def test_padding_and_company_change_nothing_but_the_mine_count_does(logits):
    batch = Padding(9, 12).boards(np.stack([CODES, CODES[::-1], np.zeros_like(CODES), np.ones_like(CODES)]))
    assert np.allclose(logits(batch)[0, :7, :10], logits(CODES[None])[0], atol=1e-4)
    assert np.isfinite(logits(batch)).all()
    assert not np.allclose(logits(CODES[None], MINES + 5), logits(CODES[None]), atol=1e-4)


def test_play_computes_what_training_does(logits):
    with torch.no_grad():
        at_play = logits(CODES[None])
    assert np.allclose(at_play, logits(CODES[None]), atol=1e-4)


def test_soap_solves_a_badly_conditioned_problem_faster_than_adam():
    def final_loss(optimizer_class):
        torch.manual_seed(0)
        inputs = torch.randn(256, 8) * torch.logspace(-2, 0, 8) @ torch.linalg.qr(torch.randn(8, 8))[0]
        layer, targets = torch.nn.Linear(8, 8), inputs @ torch.randn(8, 8)
        optimizer = optimizer_class(layer.parameters(), lr=0.02)
        for _ in range(300):
            optimizer.zero_grad()
            (loss := (layer(inputs) - targets).square().mean()).backward()
            optimizer.step()
        return loss.item()

    assert final_loss(Soap) < 0.75 * final_loss(torch.optim.Adam)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "learned_from"), [("ppo", "reward alone"), ("dqn", "reward alone"), ("imitation", "the solver's labels")]
)
def test_the_shipped_agents_stay_above_a_floor(name, learned_from):
    agent = load_agent(name)
    assert agent.recipe.learned_from == learned_from
    assert evaluate(agent, Configuration.from_level("beginner"), games=500, seed=0).win_rate > 0.86
    result = evaluate(agent, Configuration.from_level("expert", first_click="opening"), games=40, seed=0)
    assert result.win_rate > 0.25
    alone = evaluate(agent, result.config, games=1, seed=7)
    assert np.array_equal(alone.records[0].moves, result.records[7].moves)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(1, 12), (12, 1), (9, 2), (8, 11)])
def test_numbers_share_a_row_exactly_when_their_count_and_unopened_neighbours_agree(shape):
    def lists(links):
        return [tuple(row) for row in np.split(links.neighbours, links.starts[1:])[:-1]]

    def numbers(graph):
        return list(zip(graph.counts, lists(graph.number_to_frontier), strict=True))

    states = np.random.default_rng(0).choice(np.array([0, 2, 2, 3], np.uint8), (60, *shape))
    whole, merged = build_graph(states), build_graph(states, True)
    every, kept = numbers(whole), numbers(merged)
    assert kept == list(dict.fromkeys(every)) != every
    assert [[kept[row] for row in rows] for rows in lists(merged.frontier_to_number)] == [
        [every[row] for row in rows] for rows in lists(whole.frontier_to_number)
    ]
