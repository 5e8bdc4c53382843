import numpy as np
import pytest

from mines_agents import action_values
from mines_agents.search.action_values import wins_if_safe
from mines_env import SolverLimitError, outcomes
from mines_env.solver.positions import kept_clear
from references import best_win_rate, scattered_position, state


@pytest.mark.parametrize(
    ("side", "mines", "won", "layouts"),
    [(2, 1, 1, 3), (3, 2, 24, 28), (3, 3, 33, 56), (4, 2, 102, 105), (4, 4, 961, 1365)],
)
def test_the_best_first_click_wins_the_known_optimal_counts(side, mines, won, layouts):
    values = action_values(np.zeros((side, side), np.uint8), mines)
    assert values.max() == pytest.approx(won / layouts)
    assert layouts != 1365 or values[0, 0] < values[0, 1]  # There the best start is an edge.


@pytest.mark.parametrize("seed", range(10))
def test_each_value_is_the_mean_of_perfect_play_over_what_the_cell_may_show(seed):
    codes, mines = scattered_position(np.random.default_rng(seed), (3, 3), 0.3, 1 + seed % 2)
    values = action_values(codes, mines)
    assert np.array_equal(np.isnan(values), codes > 0)
    for y, x in np.argwhere(codes == 0):
        expected, after = 0, codes.copy()
        for number, chance in enumerate(outcomes(codes, mines, x, y)[:9]):
            after[y, x] = number + 1
            expected += chance and chance * best_win_rate(after, mines)
        assert values[y, x] == pytest.approx(expected)


def test_rules_padding_and_limits():
    untouched = np.zeros((3, 4), np.uint8)
    np.testing.assert_allclose(action_values(untouched, 2, "any"), action_values(untouched, 2) * 10 / 12)
    assert action_values(untouched, 2, "opening")[0, 0] == pytest.approx(
        best_win_rate(state("0...", "....", "...."), 2)
    )
    padded = action_values(np.pad(untouched, (0, 1), constant_values=11), 2, shape=(3, 4))
    np.testing.assert_array_equal(padded, np.pad(action_values(untouched, 2), (0, 1), constant_values=np.nan))
    for rule in ("any", "safe"):
        with pytest.raises(SolverLimitError, match="at most 65,535"):
            action_values(np.zeros((16, 30), np.uint8), 99, rule)
    for message, arguments in ("no_guess", (untouched, 2, "no_guess")), ("lost", (state("*.", ".."), 1)):
        with pytest.raises(ValueError, match=message):
            action_values(*arguments)


def test_all_cells_share_one_budget(monkeypatch):
    """Each cell of this board alone fits the budget."""
    monkeypatch.setattr("mines_agents.search.action_values._MOST_OPERATIONS", 10**6)
    untouched = np.zeros((7, 7), np.uint8)
    cell = kept_clear((7, 7), 3, 3, "safe")
    assert wins_if_safe(untouched, 1, cell, 48, np.array([10**6])) == 48
    with pytest.raises(SolverLimitError, match="budget"):
        action_values(untouched, 1)
