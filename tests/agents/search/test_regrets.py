import numpy as np
import pytest

from mines_agents import load_agent
from mines_agents.search.regrets import regrets_of
from mines_agents.search.safest import Reason
from mines_env import Configuration, mine_probabilities, outcomes
from references import best_win_rate, scattered_position, state


def all_regrets(codes, mines):
    return regrets_of(codes[None], mines, np.arange(codes.size)[None])[0].reshape(codes.shape)


def guesses(shape, density, clicks, count):
    """Positions that have no safe cell, and are not over."""
    random = np.random.default_rng(0)
    while count:
        codes, mines = scattered_position(random, shape, density, clicks)
        if 0 < mine_probabilities(codes, mines)[codes == 0].min(initial=1) < 1:
            count -= 1
            yield codes, mines


def test_an_endgames_regrets_are_those_of_perfect_play():
    for codes, mines in guesses((3, 3), 0.3, 2, 8):
        wins = np.zeros(codes.shape)
        for y, x in np.argwhere(codes == 0):
            after = codes.copy()
            for number, chance in enumerate(outcomes(codes, mines, x, y)[:9]):
                after[y, x] = number + 1
                wins[y, x] += chance and chance * best_win_rate(after, mines)
        np.testing.assert_allclose(all_regrets(codes, mines), 1 - wins / wins.max(), atol=1e-9)


def test_look_ahead_spares_the_solvers_guess_and_blames_the_riskiest():
    solver, own, riskiest = load_agent("solver"), [], []
    for codes, mines in guesses((10, 10), 0.2, 1, 20):
        (move,), (reason,) = solver.explain(codes[None], Configuration(width=10, height=10, mines=mines))
        risks = np.where(codes == 0, mine_probabilities(codes, mines), 0)
        if reason == Reason.LOOK_AHEAD and risks.max() > 0.35:
            regrets = all_regrets(codes, mines)
            own.append(regrets.flat[move]), riskiest.append(regrets.flat[risks.argmax()])
    assert len(own) > 3 and np.mean(own) < 0.01 and np.mean(riskiest) > 0.1


@pytest.mark.parametrize("codes", [state("...", "...", "..."), state("1..", "1..", "...")], ids=["untouched", "safe"])
def test_a_position_that_needs_no_guess_has_no_regrets(codes):
    assert np.isnan(all_regrets(codes, 2)).all()
