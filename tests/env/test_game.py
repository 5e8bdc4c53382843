import math
from collections import Counter

import ms_toollib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.stats import chisquare

from mines_env import Configuration, FieldState, GameStatus, Minesweeper
from references import NaiveGame, counts, for_toollib, layout


def opened(config, seed, x, y):
    game = Minesweeper.create_game(config, seed)
    game.open(x, y)
    return game


@settings(max_examples=300)
@given(
    shape=st.sampled_from([(1, 1), (1, 17), (17, 1), (2, 2), (2, 9), (9, 2), (5, 8), (16, 30)]),
    density=st.sampled_from([0, 0.05, 0.15, 0.6]),
    seed=st.integers(0, 2**32),
)
def test_the_rules_equal_a_naive_game(shape, density, seed):
    random = np.random.default_rng(seed)
    mines = random.random(shape) < (max(density, 0.1) if shape == (16, 30) else density)
    mines.flat[random.integers(mines.size)] = False
    game, naive = Minesweeper.from_layout(mines), NaiveGame(mines)
    for _ in range(40):
        y, x = (int(random.integers(side)) for side in shape)
        move = random.choice(["open", "toggle_flag", "chord"], p=[0.1, 0.8, 0.1] if mines[y, x] else [0.5, 0.15, 0.35])
        assert getattr(game, move)(x, y) == getattr(naive, move)(x, y)
        assert game.status.name == naive.status
        assert np.array_equal(game.state_layer, naive.state_layer)
    assert np.array_equal(game.mine_layer, mines)


def assert_floods(mines, y, x):
    around = np.ones((3, 3), int)
    numbers = ndimage.convolve(mines.astype(int), around, mode="constant")
    regions = ndimage.label(numbers == 0, around)[0]
    game = Minesweeper.from_layout(mines)
    game.open(x, y)
    assert np.array_equal(game.state_layer, ndimage.binary_dilation(regions == regions[y, x], around) * (numbers + 1))


@pytest.mark.parametrize("width", [1, 2, 3, 7, 8, 21, 22, 31, 32, 33, 63, 64, 65, 127, 128, 129, 200])
def test_cascades_cross_the_borders_of_words(width):
    random = np.random.default_rng(width)
    for height in (1, 2, 3, 8, 9, 65, 130):
        for density in (0, 0.03, 0.08, 0.12):
            mines, y, x = random.random((height, width)) < density, random.integers(height), random.integers(width)
            mines[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = False
            assert_floods(mines, int(y), int(x))


@pytest.mark.parametrize("turned", [False, True])
def test_a_cascade_follows_a_corridor_that_winds_through_the_largest_board(turned):
    mines = np.zeros((1024, 1024), bool)
    mines[3::8, :-3] = mines[7::8, 3:] = True
    assert_floods(mines.T if turned else mines, 0, 0)


def test_cascades_equal_ms_toollib():
    for seed in range(30):
        game = opened(Configuration.from_level("expert", first_click="opening"), seed, 7, 9)
        truth = np.where(game.mine_layer, -1, counts(game.mine_layer)).tolist()
        assert ms_toollib.refresh_board(truth, [[10] * 30] * 16, [(9, 7)]) == for_toollib(game.state_layer)


@pytest.mark.parametrize(
    ("first_click", "width", "height", "mines", "free"),
    [
        ("any", 3, 2, 2, 6),
        ("any", 3, 2, 4, 6),
        ("safe", 3, 3, 2, 8),
        ("safe", 3, 3, 6, 8),
        ("opening", 4, 3, 2, 6),
        ("opening", 7, 2, 8, 10),
    ],
)
def test_every_allowed_layout_is_equally_likely(first_click, width, height, mines, free):
    config = Configuration(width=width, height=height, mines=mines, first_click=first_click)
    seen = Counter(opened(config, seed, 0, 1).mine_layer.tobytes() for seed in range(3000))
    assert len(seen) == math.comb(free, mines)
    assert chisquare(list(seen.values())).pvalue > 0.001


@pytest.mark.parametrize(
    ("first_click", "mines", "cells"),
    [
        ("any", 4, [3, 5, 8, 12]),
        ("safe", 4, [3, 5, 8, 12]),
        ("opening", 4, [3, 5, 8, 12]),
        ("safe", 26, [3, 5, 12, 20]),
    ],
)
def test_known_layouts(first_click, mines, cells):
    """A change here changes what a seed gives, and needs new environment ids."""
    found = opened(Configuration(width=6, height=5, mines=mines, first_click=first_click), 2**64 - 1, 2, 3).mine_layer
    assert np.flatnonzero(found if mines < 15 else ~found).tolist() == cells


@pytest.mark.parametrize("mines", [5, 12, 13, 20])
def test_two_safe_first_clicks_move_at_most_one_mine(mines):
    config = Configuration(width=5, height=5, mines=mines)
    for seed in range(100):
        first, second = opened(config, seed, 0, 0).mine_layer, opened(config, seed, 3, 2).mine_layer
        assert first.sum() == second.sum() == mines
        assert not first[0, 0] and not second[2, 3]
        assert (first & ~second).sum() <= 1


def test_an_opening_is_a_zero_wherever_it_lands_on_the_densest_board():
    config = Configuration(width=5, height=4, mines=11, first_click="opening")
    for y, x in np.ndindex(4, 5):
        game = opened(config, x + y, x, y)
        assert game.get_field_state(x, y) == FieldState.OPENED_0
        assert game.mine_layer.sum() == 11


@pytest.mark.parametrize("mines", [0, 1024**2 - 1])
def test_the_largest_board_is_won_in_one_move(mines):
    game = opened(Configuration(width=1024, height=1024, mines=mines), 0, 500, 3)
    assert game.status == GameStatus.WON
    assert game.mine_layer.sum() == mines


def test_a_mine_on_the_last_cell_is_a_loss_and_only_it_shows():
    game = Minesweeper.from_layout(layout("*.*."))
    assert (game.open(1, 0), game.open(2, 0), game.open(3, 0), game.open(2, 0)) == (False, True, False, False)
    assert (game.status, str(game)) == (GameStatus.LOST, ". 2 * .")


def test_mines_wait_for_the_first_click_that_opens():
    game = Minesweeper.create_game(Configuration(width=3, height=3, mines=8), 0)
    game.toggle_flag(0, 0)
    game.open(0, 0)
    assert not game.mines_placed
    game.open(2, 2)
    assert game.check_mine(0, 0) and not game.check_mine(-1, 0) and not game.check_mine(3, 0)


@pytest.mark.parametrize("method", ["open", "toggle_flag", "chord", "get_field_state"])
def test_cells_off_the_board_are_refused(method):
    game = Minesweeper.from_layout(layout("..*", "..."))
    for x, y in ((-1, 0), (0, -1), (3, 0), (0, 2)):
        with pytest.raises(ValueError, match="from 0 to"):
            getattr(game, method)(x, y)
    with pytest.raises(TypeError):
        getattr(game, method)(0.5, 0)
    assert not game.state_layer.any()


def test_layers_are_copies_and_a_layout_has_its_own_configuration():
    mines = layout("..*", "...")
    game = Minesweeper.from_layout(mines)
    mines[:] = game.mine_layer[:] = game.state_layer[:] = 1
    assert game.mine_layer.sum() == 1 and not game.state_layer.any()
    assert game.config == Configuration(width=3, height=2, mines=1, first_click="any")


@pytest.mark.parametrize("bad", [[[1, 1]], [[0, 2]], [0, 1], [[]], [[0], [0, 1]]])
def test_bad_layouts(bad):
    with pytest.raises(ValueError, match="layout must"):
        Minesweeper.from_layout(bad)


@pytest.mark.parametrize(
    ("seed", "cells"), [(0, [2, 6, 8, 10, 17]), (7, [1, 4, 6, 10, 28]), (2**64 - 1, [1, 3, 5, 8, 12])]
)
def test_known_openings(seed, cells):
    found = opened(Configuration(width=6, height=5, mines=5, first_click="opening"), seed, 2, 3).mine_layer
    assert np.flatnonzero(found).tolist() == cells
