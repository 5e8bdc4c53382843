import math
from fractions import Fraction

import gymnasium
import ms_toollib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mines_env import Configuration, GameStatus, Minesweeper, SolverLimitError, mine_probabilities
from mines_env.solver.counting import chance
from references import counts, fitting_layouts, for_toollib, scattered_position


def open_certain_cells(game, probabilities):
    """Open the cells that `probabilities(state)` calls safe, until it finds none."""
    while game.status == GameStatus.PLAYING:
        codes = game.state_layer
        safe = np.argwhere((probabilities(codes) == 0) & (codes == 0)).tolist()
        if not safe:
            return
        for y, x in safe:
            game.open(x, y)


def toollib_probabilities(codes):
    return np.array(ms_toollib.cal_probability_onboard(for_toollib(codes), 99)[0])


@settings(max_examples=300)
@given(
    shape=st.sampled_from([(1, 11), (9, 1), (2, 6), (3, 5), (4, 4)]), seed=st.integers(0, 2**32), damage=st.booleans()
)
def test_probabilities_equal_brute_force(shape, seed, damage):
    random = np.random.default_rng(seed)
    codes, mines = scattered_position(random, shape, 0.3, random.integers(1, 7))
    if damage:  # A flag, an opened mine or a wrong number, which may leave no layout.
        codes.flat[random.integers(codes.size)] = random.choice([1, 2, 3, 10, 11])
        mines = max(0, mines + int(random.integers(-1, 2)))
    layouts = list(fitting_layouts(codes, mines))
    if not layouts:
        with pytest.raises(ValueError, match="mines"):
            mine_probabilities(codes, mines)
        return
    expected, found = np.mean(layouts, axis=0), mine_probabilities(codes, mines, "any")
    assert np.allclose(found, expected, rtol=0, atol=1e-12)
    assert np.array_equal(np.isin(found, (0, 1)), np.isin(expected, (0, 1)))


def test_probabilities_equal_ms_toollib_on_expert_games():
    def compared(codes):
        ours = mine_probabilities(codes, 99)
        assert np.abs(ours - toollib_probabilities(codes))[codes == 0].max() < 1e-9
        return ours

    for seed in range(8):
        game = Minesweeper.create_game(Configuration.from_level("expert", first_click="opening"), seed)
        game.open(3, 3)
        open_certain_cells(game, compared)


@pytest.mark.parametrize("mines", [1, 2, 2000, 9990])
def test_huge_counts_neither_overflow_nor_round(mines):
    codes = np.zeros((100, 100), np.uint8)
    codes[0, 0] = codes[0, 2] = 2
    # Two 1s that share two cells: one mine there, or one in each number's own cells.
    shared, apart = 2 * math.comb(9992, mines - 1), 3 * math.comb(9992, mines - 2) if mines > 1 else 0
    found = mine_probabilities(codes, mines)
    assert found[0, 1] == pytest.approx(float(Fraction(shared, 2 * (shared + apart))), abs=1e-10)
    assert found.sum() == pytest.approx(mines)


def test_a_long_frontier_on_a_large_board():
    random = np.random.default_rng(0)
    mines = random.permutation(10_000).reshape(100, 100) < 2000
    shown = (random.random(mines.shape) < 0.25) & ~mines
    found = mine_probabilities(np.where(shown, counts(mines) + 1, 0), 2000)
    assert found.sum() == pytest.approx(2000)
    assert (found[mines] > 0).all() and (found[~mines] < 1).all()


def test_an_unlikely_cell_is_not_called_safe():
    codes = np.zeros((1000, 1000), np.uint8)
    codes[0, 0:20:2] = 2
    found = mine_probabilities(codes, 10)
    assert 0 < found[codes == 0].min() < 1e-4 and found.max() < 1


def test_extreme_odds_stay_between_zero_and_one():
    assert 0 < chance.py_func(-5000.0, -4500.0, True) < chance.py_func(0.0, -5000.0, True) < 1
    assert 0 < chance.py_func(1.0, 1e300, False) < chance.py_func(1e300, 1.0, False) < 1


def test_a_position_built_to_be_hard_hits_the_limit():
    codes = np.zeros((61, 61), np.uint8)
    codes[1::2, 1::2] = 4
    with pytest.raises(SolverLimitError):
        mine_probabilities(codes, 1200)


@pytest.mark.parametrize(
    ("codes", "mines", "message"),
    [
        ([[0, 12]], 1, "0 to 11, got 12"),
        ([[0, -1]], 1, "got -1"),
        ([0, 0], 1, "shape"),
        ([[0, 0]], 3, "mines"),
        ([[0, 0]], -1, "mines"),
        ([[9, 0]], 1, "no layout"),
        ([[1, 11]], 1, "no layout"),
    ],
)
def test_bad_positions(codes, mines, message):
    with pytest.raises(ValueError, match=message):
        mine_probabilities(codes, mines)


@pytest.mark.parametrize(("x", "y"), [(0, 0), (15, 8), (29, 4)])
def test_ms_toollib_clears_no_guess_boards_by_certain_cells(x, y):
    games = [Minesweeper.create_game(Configuration.from_level("expert", first_click="no_guess"), x) for _ in range(2)]
    for game in games:
        game.open(x, y)
    assert np.array_equal(games[0].mine_layer, games[1].mine_layer) and game.mine_layer.sum() == 99
    assert game.state_layer[y, x] == 1
    open_certain_cells(game, toollib_probabilities)
    assert game.status == GameStatus.WON


def test_a_hopeless_density_is_an_error_and_changes_nothing():
    envs = gymnasium.make_vec("Minesweeper-Expert-v0", 2, mines=240, first_click="no_guess")
    envs.reset(seed=0)
    with pytest.raises(SolverLimitError, match=r"50\.0%"):
        envs.step([100, 200])
    assert envs.action_masks().all() and not envs.unwrapped.mines_placed.any()


def test_a_first_click_that_finds_no_layout_is_not_recorded(monkeypatch):
    monkeypatch.setattr("mines_env.solver.no_guess.BUDGET", 0)
    env = gymnasium.make("Minesweeper-v0", first_click="no_guess").unwrapped
    env.history = []
    env.reset(seed=0)
    with pytest.raises(SolverLimitError):
        env.step(40)
    with pytest.raises(SolverLimitError):
        env.game.open(4, 4)
    assert env.game.moves == []
