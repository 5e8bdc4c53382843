"""Compiled callers get our own `np.empty`, `np.zeros`, `np.full`, `min` and `max`, which must equal Python's."""

import numpy as np
import pytest

from mines_env.plumbing.compiling import compiled


def arrays_and_extremes(size, number):
    empty = np.empty((size, 2, 3), np.int32)
    empty[:] = 7
    arrays = (
        empty,
        np.zeros(size),
        np.zeros((3, size), np.bool_),
        np.full(size, number),
        np.full((size, 1), -1, np.int8),
    )
    return arrays, (min(size, number), max(number, size), min(np.uint8(200), size, -1), max(size, np.int32(-2), 1))


inner = compiled(arrays_and_extremes)


@compiled
def outer(size, number):
    return inner(size, number)


@pytest.mark.parametrize(("size", "number"), [(0, 0.5), (5, -np.inf), (300, np.nan)])
def test_the_stand_ins_equal_the_originals(size, number):
    (arrays, extremes), (expected, expected_extremes) = outer(size, number), arrays_and_extremes(size, number)
    np.testing.assert_equal(extremes, expected_extremes)
    for array, plain in zip(arrays, expected, strict=True):
        np.testing.assert_array_equal(array, plain, strict=True)
        assert array.flags.c_contiguous
