import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from mines_env import Configuration, Minesweeper, mine_probabilities, sample_layouts
from references import counts, scattered_position, state


def fits(codes, layout):
    is_number = (codes > 0) & (codes < 10)
    return not layout[is_number].any() and layout[codes == 11].all() and (counts(layout) + 1 == codes)[is_number].all()


def all_layouts(codes, mines):
    for cells in itertools.combinations(np.flatnonzero((codes == 0) | (codes >= 10)), mines):
        if fits(codes, layout := np.isin(np.arange(codes.size), cells).reshape(codes.shape)):
            yield layout.tobytes()


def small_positions():
    random = np.random.default_rng(0)
    yield from (scattered_position(random, shape, 0.25, 4) for shape in [(3, 5), (4, 4), (2, 8), (1, 14)] * 3)
    yield state("1*F.", "12..", "...."), 3
    yield state(".1...1...1.", "..........."), 4  # Three parts, which the mine count ties together.


@pytest.mark.parametrize(("codes", "mines"), list(small_positions()))
def test_every_layout_that_fits_is_as_likely(codes, mines):
    expected = set(all_layouts(codes, mines))
    drawn = Counter(layout.tobytes() for layout in sample_layouts(codes, mines, n=60 * len(expected), seed=0))
    assert drawn.keys() == expected
    assert len(drawn) == 1 or chisquare(list(drawn.values())).pvalue > 1e-4


@pytest.mark.parametrize(("width", "height", "mines"), [(30, 16, 99), (50, 40, 420)], ids=["expert", "in logarithms"])
def test_samples_average_to_the_probabilities(width, height, mines):
    for seed in range(3):
        game = Minesweeper.create_game(Configuration(width=width, height=height, mines=mines), seed)
        game.open(0, 0)
        for y, x in np.random.default_rng(seed).permutation(np.argwhere(~game.mine_layer))[:25]:
            game.open(x, y)
        layouts, chances = (
            sample_layouts(game.state_layer, mines, 4000, seed),
            mine_probabilities(game.state_layer, mines),
        )
        assert (layouts.sum(axis=(1, 2)) == mines).all() and fits(game.state_layer, layouts[0])
        spread = np.sqrt(chances * (1 - chances) / 4000)
        assert (np.abs(layouts.mean(axis=0) - chances) <= 5 * spread + (spread > 0) / 2000).all()


def test_seeds_and_errors():
    codes = state("1....", ".....")
    assert np.array_equal(sample_layouts(codes, 3, 5, seed=1), sample_layouts(codes, 3, 9, seed=1)[:5])
    assert not np.array_equal(sample_layouts(codes, 3, 50), sample_layouts(codes, 3, 50))
    for arguments, message in (((codes, 0), "no layout"), ((state("3."), 1), "no layout"), ((codes, 1, -1), "n must")):
        with pytest.raises(ValueError, match=message):
            sample_layouts(*arguments)


def test_an_untouched_board_has_layouts_only_if_the_click_is_unprotected():
    untouched = np.zeros((2, 2), np.uint8)
    assert sample_layouts(untouched, 3, 50, seed=0, first_click="any").any(axis=0).all()
    for rule in ({}, {"first_click": "opening"}):
        with pytest.raises(ValueError, match="first_click='any'"):
            sample_layouts(untouched, 3, **rule)
