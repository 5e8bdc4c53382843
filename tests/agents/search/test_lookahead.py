import collections

import numpy as np
import pytest

from mines_agents.search.fifty_fifty import excused_risks, forced_fifty_fifty
from mines_agents.search.lookahead import BUDGET, rank_candidates, score_guesses
from mines_agents.search.safest import NO_SPOT, Reason, survey
from mines_agents.search.two_ply import look_again, near_ties
from mines_agents.search.value import fitted_value, load_value_network
from mines_env.solver.clues import cell_of, read_position
from mines_env.solver.counting import count_layouts
from references import fitting_layouts, scattered_position

JUDGE = load_value_network()


def guessing_positions(count):
    random = np.random.default_rng(0)
    while count:
        codes, mines = scattered_position(random, (4, 4), 0.25, 1)
        if survey(codes, mines)[3] == Reason.SAFEST and mines <= 4:
            count -= 1
            yield codes, mines


def outcomes(codes, mines, spot):
    """By brute force: the chance of each number that a spot could show, and the state layer with it."""
    y, x = divmod(cell_of(spot, read_position(codes, mines).stride), codes.shape[1])
    layouts = list(fitting_layouts(codes, mines))
    numbers = [layout[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].sum() for layout in layouts if not layout[y, x]]
    for number, count in collections.Counter(numbers).items():
        after = codes.copy()
        after[y, x] = number + 1
        yield count / len(layouts), after


def value(codes, mines):
    position = read_position(codes, mines)
    return fitted_value(position, count_layouts(position, BUDGET), JUDGE)


def next_guess(codes, mines):
    """The best score of look-ahead, where that would choose the next move."""
    position, odds, _, reason = survey(codes, mines)
    if reason != Reason.SAFEST or forced_fifty_fifty(position) != NO_SPOT:
        return None
    excused, flip = excused_risks(position, odds, BUDGET)
    candidates = rank_candidates(position, odds, excused, 0.2, 4, True)
    return score_guesses(position, odds, excused, candidates, JUDGE, 0.0).max() if flip == NO_SPOT else None


@pytest.mark.slow
def test_scores_weigh_each_outcome_by_its_share_of_the_layouts():
    looked_further = 0
    for codes, mines in guessing_positions(8):
        position, odds, _, _ = survey(codes, mines)
        nothing_excused = np.zeros(len(position.clues))
        candidates = rank_candidates(position, odds, nothing_excused, 0.2, 3, True)
        first = score_guesses(position, odds, nothing_excused, candidates, JUDGE, 1.0)
        second = look_again(position, odds, nothing_excused, candidates, JUDGE)
        for index, spot in enumerate(candidates):
            shares, afters = zip(*outcomes(codes, mines, spot), strict=True)
            values = [value(after, mines) for after in afters]
            further = [share > 0.04 and next_guess(after, mines) for share, after in zip(shares, afters, strict=True)]
            assert first[index] == pytest.approx(np.dot(shares, values) * (len(shares) > 1))
            assert second[index] == pytest.approx(np.dot(shares, np.where(np.array(further, bool), further, values)))
            looked_further += any(further)
    assert looked_further > 5


@pytest.mark.parametrize(
    ("scores", "closeness", "rivals"),
    [
        ([0.5, 0.6, 0.599, 0.59], 0.01, [1, 2]),
        ([0.6, 0.599, 0.6, 0.599], 0.01, [0, 1]),
        ([0.597, 0.598, 0.599, 0.6], 0.01, [3, 2, 1]),
        ([0.6, 0.599], 0.0, []),
        ([0.0, 0.0], 0.01, []),
    ],
)
def test_near_ties_are_the_best_three_scores_that_differ(scores, closeness, rivals):
    assert near_ties(np.arange(len(scores)), np.array(scores), closeness).tolist() == rivals
