"""Arithmetic on numbers of layouts, which can be far too large for a float.

Up to 1,000 hidden cells, no count passes 2**1000 and weights are plain floats. Beyond that they are
logarithms (`logs` is true). Either way a weight is zero only if no layout is behind it.
"""

import math

import numpy as np

from mines_env.plumbing.compiling import inlined

MOST_CELLS_WITHOUT_LOGS = 1000

_ABOVE_ZERO = float(np.finfo(np.float64).tiny)
_BELOW_ONE = float(np.nextafter(1.0, 0.0))


@inlined
def weight(value: float, logs: bool) -> float:
    return np.log(value) if logs else value


@inlined
def nothing(logs: bool) -> float:
    return -math.inf if logs else 0.0


@inlined
def times(a: float, b: float, logs: bool) -> float:
    return a + b if logs else a * b


@inlined
def plus(a: float, b: float, logs: bool) -> float:
    if not logs:
        return a + b
    if min(a, b) == -math.inf:
        return max(a, b)
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


@inlined
def chance(mined: float, safe: float, logs: bool) -> float:
    """`mined / (mined + safe)`, never rounded to 0 or 1."""
    if mined == nothing(logs):
        return 0.0
    if safe == nothing(logs):
        return 1.0
    share = 1 / (1 + math.exp(safe - mined)) if logs else mined / (mined + safe)
    return min(max(share, _ABOVE_ZERO), _BELOW_ONE)
