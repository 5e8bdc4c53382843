"""The frontier as groups of cells, in an order that keeps few numbers half-finished at a time.

Hidden cells that touch the same numbers are interchangeable, so only how many mines a group holds
matters. Groups that no chain of numbers connects fall into independent parts.
"""

from typing import NamedTuple

import numpy as np

from mines_env.plumbing.compiling import at, compiled, inlined, int64
from mines_env.solver.clues import HIDDEN, Position, offsets, sum_around

INTERIOR = -1  # The group of a hidden cell that touches no number.


class Frontier(NamedTuple):
    hidden: np.ndarray  # Every hidden spot.
    group_of: np.ndarray  # For each of those.
    sizes: np.ndarray  # Cells in each group.
    numbers: np.ndarray  # (groups, 9): a count, and then that many numbers.
    groups: np.ndarray  # (numbers, 9): a count, and then that many groups.
    needs: np.ndarray  # Mines that each number needs.
    room: np.ndarray  # Hidden cells around each number.


@compiled
def find_frontier(position: Position) -> Frontier:
    """Group the hidden cells. Every number that needs a mine, or touches a hidden cell, is listed."""
    clues, stride, _ = position
    hidden = np.empty(len(clues), np.int32)
    listed = np.empty(len(clues), np.int32)
    touches = _touching_the_other_kind(clues, stride)
    hidden_count = 0
    number_count = 0
    edge_count = 0
    for spot in range(len(clues)):
        clue = clues[spot]
        hidden[at(hidden_count)] = spot
        listed[at(number_count)] = spot
        hidden_count += clue == HIDDEN
        edge_count += (clue == HIDDEN) & touches[spot]
        number_count += (clue < HIDDEN) & (touches[spot] | (clue > 0))

    number_at = np.full(len(clues), -1, np.int32)
    needs = np.empty(number_count, np.int32)
    room = np.zeros(number_count, np.int32)
    for number in range(number_count):
        number_at[listed[number]] = number
        needs[number] = clues[listed[number]]

    group_of = np.full(hidden_count, INTERIOR, np.int32)
    sizes = np.zeros(edge_count, np.int32)
    numbers = np.empty((edge_count, 9), np.int32)
    groups = np.zeros((number_count, 9), np.int32)
    group_count = int64(0)
    for index in range(hidden_count):
        if not touches[at(hidden[index])]:
            continue
        count = 0
        for offset in offsets(stride):
            number = number_at[at(hidden[index] + offset)]
            if number >= 0:
                count += 1
                numbers[group_count, count] = number
                room[number] += 1
        numbers[group_count, 0] = count
        group = _group_like(numbers, groups, group_count)
        if group == group_count:
            group_count += 1
            for link in range(1, count + 1):
                number = numbers[group, link]
                groups[number, 0] += 1
                groups[number, groups[number, 0]] = group
        group_of[index] = group
        sizes[group] += 1
    return Frontier(
        hidden=hidden[:hidden_count],
        group_of=group_of,
        sizes=sizes[:group_count],
        numbers=numbers,
        groups=groups,
        needs=needs,
        room=room,
    )


@compiled
def _touching_the_other_kind(clues: np.ndarray, stride: int) -> np.ndarray:
    """Which numbers touch a hidden cell, and which hidden cells touch a number."""
    kinds = np.empty(len(clues), np.uint8)
    around = np.zeros(len(clues), np.uint8)
    for spot in range(len(clues)):
        kinds[spot] = (clues[spot] == HIDDEN) + 16 * (clues[spot] < HIDDEN)
    sum_around(kinds, stride, around)
    for spot in range(len(clues)):
        around[spot] = around[spot] & (0xF0 if kinds[spot] == 1 else 0x0F) > 0
    return around


@inlined
def _group_like(numbers: np.ndarray, groups: np.ndarray, candidate: int) -> int:
    """The earlier group with the same numbers as row `candidate`, or else `candidate`."""
    first_number = numbers[candidate, 1]
    for link in range(1, groups[first_number, 0] + 1):
        group = groups[first_number, link]
        column = 0
        while column <= numbers[candidate, 0] and numbers[group, column] == numbers[candidate, column]:
            column += 1
        if column > numbers[candidate, 0]:
            return group
    return candidate


@inlined
def count_interior(frontier: Frontier) -> int:
    count = len(frontier.hidden)
    for size in frontier.sizes:
        count -= size
    return count


@compiled
def order_groups(frontier: Frontier) -> np.ndarray:
    """The groups, part by part. Within a part, always finish the begun number with the fewest groups left."""
    numbers = frontier.numbers
    groups = frontier.groups
    order = np.empty(len(frontier.sizes), np.int32)
    taken = np.zeros(len(frontier.sizes), np.bool_)
    left = np.empty(len(groups), np.int32)
    begun = np.empty(len(groups), np.int32)
    for number in range(len(groups)):
        left[number] = groups[number, 0]
    ordered = 0
    for start in range(len(groups)):
        number = start
        begun_count = 0
        while left[number] > 0:
            for link in range(1, groups[number, 0] + 1):
                group = groups[number, link]
                if taken[group]:
                    continue
                taken[group] = True
                order[ordered] = group
                ordered += 1
                for column in range(1, numbers[group, 0] + 1):
                    touched = numbers[group, column]
                    if left[touched] == groups[touched, 0]:
                        begun[begun_count] = touched
                        begun_count += 1
                    left[touched] -= 1
            unfinished = 0
            for index in range(begun_count):
                if left[begun[index]] > 0:
                    if unfinished == 0 or left[begun[index]] < left[number]:
                        number = begun[index]
                    begun[unfinished] = begun[index]
                    unfinished += 1
            begun_count = unfinished
    return order
