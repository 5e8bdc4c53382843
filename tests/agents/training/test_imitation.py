from dataclasses import replace

import numpy as np
import pytest
import torch

from mines_agents import load_agent
from mines_agents.training import imitation
from mines_agents.training.imitation import SETTINGS, ImitationLearner
from mines_env import Configuration, mine_probabilities

BOARD = Configuration(width=8, height=8, mines=13)


def learner_of(network, settings):
    return ImitationLearner(network, replace(load_agent("imitation").recipe, settings=settings), [BOARD], seed=0)


def positions_seen(**settings):
    network, seen = load_agent("imitation").network, []
    network.register_forward_pre_hook(lambda _, arguments: seen.extend(arguments[0]))
    learner = learner_of(network, SETTINGS | {"batches": 1, "batch_size": 32, "learning_rate": 0.0} | settings)
    for _ in range(6):
        learner.update(0, 0.0)
    assert all(parameter.isfinite().all() for parameter in network.parameters())
    return [codes for codes in seen if np.count_nonzero(codes) > 1]


def safe_cells(codes):
    return np.count_nonzero((mine_probabilities(codes, BOARD.mines) == 0) & (codes == 0))


def test_skipping_the_certain_leaves_guesses_and_covering_again_puts_one_safe_cell_among_them():
    assert {safe_cells(codes) for codes in positions_seen(skip_certain=1.0, regret_weight=1.0)} == {0}
    covered = [safe_cells(codes) for codes in positions_seen(skip_certain=1.0, cover_again=1.0)]
    assert max(covered) == 1 and np.mean(covered) > 0.3


def test_the_regret_loss_is_the_expected_regret_among_the_weighed_cells():
    logits = torch.tensor([[3.0, 1.0, 50.0], [1.0, 1.0, 1.0]]).log()
    regrets = torch.tensor([[0.0, 0.4, torch.nan], [torch.nan] * 3])
    assert imitation.regret_loss(logits, regrets).item() == pytest.approx((0.4 / 4 + 0) / 2)
