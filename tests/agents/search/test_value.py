import itertools

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from mines_agents import load_agent
from mines_agents.search.features import describe, find_regions
from mines_agents.search.safest import MOVE_BUDGET, mark_certain
from mines_agents.search.value import NO_NETWORK, fitted_value, load_value_network, value_network_for
from mines_env import Configuration
from mines_env.solver.clues import HIDDEN, SAFE, read_position
from mines_env.solver.counting import count_layouts
from references import scattered_position, state


def counted(codes, mines):
    position = read_position(codes, mines)
    return position, count_layouts(position, MOVE_BUDGET)


def positions(count):
    random = np.random.default_rng(0)
    return [counted(*scattered_position(random, (7, 12), 0.22, random.integers(1, 60))) for _ in range(count)]


def value(codes, mines):
    return fitted_value(*counted(codes, mines), load_value_network())


def test_regions_are_the_hidden_cells_that_touch_or_share_a_number():
    counts = set()
    for position, odds in positions(60):
        clues, stride, _ = position = mark_certain(position, odds.chances)
        places = np.array(np.divmod(np.arange(len(clues)), stride)).T
        hidden = np.flatnonzero(clues == HIDDEN)
        touched = (np.abs(places[hidden, None] - places).max(axis=2) <= 1) & (clues <= SAFE)
        is_number = clues != HIDDEN
        linked = touched[:, hidden] | (touched[:, is_number] @ touched[:, is_number].T)
        count, labels = connected_components(linked)

        spots, starts = find_regions(position)
        found = [set(spots[start:end]) & set(hidden) for start, end in itertools.pairwise(starts)]
        assert sorted(map(sorted, found)) == sorted(sorted(hidden[labels == label]) for label in range(count))
        counts.add(count)
    assert max(counts) > 2


@pytest.mark.slow
def test_the_value_is_the_product_of_the_networks_chances_for_the_regions():
    network = load_value_network()
    for position, odds in positions(60):
        rows = describe(position._replace(clues=position.clues.copy()), odds)
        for layer in network:
            sums = rows @ layer[:-1] + layer[-1]
            rows = sums * expit(sums)
        assert fitted_value(position, odds, network) == pytest.approx(expit(sums).prod())


def test_the_shipped_weights_fit_the_features():
    def corner(number, mines=99):
        codes = np.zeros((16, 30), np.uint8)
        codes[0, 0] = number + 1
        return value(codes, mines)

    assert 0.7 > corner(0) > corner(1) > 0.3
    assert corner(0, mines=60) > 0.85 and corner(0, mines=120) < 0.3
    assert value(state("1.", "11"), 1) == 1


@pytest.mark.parametrize(
    ("shape", "mines", "is_known"),
    [
        ((9, 9), 10, True),
        ((16, 30), 99, True),
        ((30, 16), 99, True),
        ((16, 30), 170, False),
        ((16, 30), 10, False),
        ((2, 30), 10, False),
        ((30, 30), 180, False),
    ],
)
def test_the_value_is_used_only_on_boards_like_those_that_it_was_fitted_on(shape, mines, is_known):
    assert (value_network_for(shape, mines) is not NO_NETWORK) == is_known


@pytest.mark.parametrize("without", ["fitted_breadth", "closeness"])
def test_the_default_solver_plays_by_it_and_takes_a_second_look(without):
    random, agent, plain = np.random.default_rng(1), load_agent("solver"), load_agent("solver")
    plain._effort = plain._effort._replace(**{without: 0 * getattr(plain._effort, without)})
    differences = 0
    for _ in range(200):
        codes, mines = scattered_position(random, (12, 12), 0.2, 2)
        config = Configuration(width=12, height=12, mines=mines)
        differences += agent.act(codes[None], config)[0] != plain.act(codes[None], config)[0]
    assert differences > 0
