import dataclasses
import math

import numpy as np
import pytest

from mines_env import Configuration, FieldState


def test_levels_and_codes():
    assert [str(Configuration.from_level(name)) for name in ("beginner", "intermediate", "expert")] == [
        "9x9/10",
        "16x16/40",
        "30x16/99",
    ]
    assert [FieldState.UNOPENED, FieldState.OPENED_0, FieldState.OPENED_8, FieldState.FLAG, FieldState.OPENED_MINE] == [
        0,
        1,
        9,
        10,
        11,
    ]


@pytest.mark.parametrize(
    ("rate", "mines"), [(0.145, 15), (0.125, 13), (0.144, 14), (0, 0), (1e-9, 0), (np.float32(0.145), 15)]
)
def test_a_rate_is_read_as_a_decimal_and_halves_go_up(rate, mines):
    assert Configuration(width=10, height=10, mine_rate=rate).mines == mines


@pytest.mark.parametrize(
    ("first_click", "width", "height", "most"),
    [("any", 4, 3, 11), ("safe", 1, 1, 0), ("opening", 4, 4, 7), ("opening", 1, 5, 2), ("no_guess", 5, 2, 4)],
)
def test_the_most_mines(first_click, width, height, most):
    assert Configuration(width=width, height=height, mines=most, first_click=first_click).mines == most
    with pytest.raises(ValueError, match=f"from 0 to {most}, got {most + 1}"):
        Configuration(width=width, height=height, mines=most + 1, first_click=first_click)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"width": 0}, ValueError, "width .* 1 to 1024, got 0"),
        ({"height": 1025}, ValueError, "height"),
        ({"width": 2.5}, TypeError, "width"),
        ({"mines": True}, TypeError, "mines"),
        ({"mines": -1}, ValueError, "mines"),
        ({"mines": None}, ValueError, "exactly one"),
        ({"mine_rate": 0.1}, ValueError, "exactly one"),
        ({"mines": None, "mine_rate": math.nan}, ValueError, "mine_rate"),
        ({"mines": None, "mine_rate": 1.0}, ValueError, "mine_rate"),
        ({"mines": None, "mine_rate": "0.1"}, TypeError, "mine_rate"),
        ({"first_click": "lucky"}, ValueError, "'no_guess', got 'lucky'"),
    ],
)
def test_bad_values(change, error, message):
    with pytest.raises(error, match=message):
        Configuration(**{"width": 5, "height": 5, "mines": 3} | change)


def test_a_changed_size_needs_its_mines():
    with pytest.raises(ValueError, match="needs mines or mine_rate"):
        Configuration.from_level("expert", width=10)


def test_it_is_immutable():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Configuration.from_level("expert").mines = 1
