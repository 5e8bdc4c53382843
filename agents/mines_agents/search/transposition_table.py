"""A growing hash table from well-mixed keys to values that are not zero. Numba's `dict` takes seconds to compile."""

import numpy as np

from mines_env.plumbing.compiling import compiled, inlined

_KEY = 0
_VALUE = 1

TranspositionTable = list[np.ndarray]  # One table, whose last row counts its entries.


@compiled
def new_table() -> TranspositionTable:
    return [np.zeros((256 + 1, 2), np.int64)]


@compiled
def recall(known: TranspositionTable, key: int, otherwise: int) -> int:
    value = known[0][_row_for(known[0], key), _VALUE]
    return value if value else otherwise


@compiled
def remember(known: TranspositionTable, key: int, value: int) -> None:
    table = known[0]
    _put(table, key, value)
    if 2 * table[-1, _KEY] > len(table):
        larger = np.zeros((4 * (len(table) - 1) + 1, 2), np.int64)
        known[0] = larger
        for row in range(len(table) - 1):
            if table[row, _VALUE]:
                _put(larger, table[row, _KEY], table[row, _VALUE])


@inlined
def _put(table: np.ndarray, key: int, value: int) -> None:
    row = _row_for(table, key)
    table[-1, _KEY] += table[row, _VALUE] == 0
    table[row, _KEY] = key
    table[row, _VALUE] = value


@inlined
def _row_for(table: np.ndarray, key: int) -> int:
    mask = len(table) - 2
    row = key & mask
    while table[row, _VALUE] and table[row, _KEY] != key:
        row = (row + 1) & mask
    return row
