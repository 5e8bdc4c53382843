"""Moves that need no look-ahead: a certain cell, the safest cell, or an estimate of it."""

from enum import IntEnum

import numpy as np

from mines_env.plumbing.compiling import compiled, inlined, int64, kernel
from mines_env.solver.chances import SAME_CHANCE as SAME_CHANCE
from mines_env.solver.clues import (
    CONTRADICTION,
    HIDDEN,
    MINE,
    SAFE,
    Position,
    cell_of,
    count_around,
    mark_mine,
    offsets,
    read_position,
)
from mines_env.solver.counting import NO_LAYOUT, PAST_BUDGET, Odds, count_layouts

NO_SPOT = -1
MOVE_BUDGET = 2**17  # Far below that of `mine_probabilities`, since an agent may pay it on every move.


class Reason(IntEnum):
    """Why a move was chosen."""

    CERTAIN = 0
    SAFEST = 1
    LOOK_AHEAD = 2
    FIFTY_FIFTY = 3
    ENDGAME = 4
    FIRST_CLICK = 5
    ESTIMATE = 6
    FINISHED = 7
    NO_LAYOUT = 8


@compiled
def greedy_moves(states: np.ndarray, mines: int, actions: np.ndarray, reasons: np.ndarray) -> None:
    """Write an action and a `Reason` for each state layer."""
    for index in range(len(states)):
        position, _, spot, reason = survey(states[index], mines)
        actions[index] = cell_of(spot, position.stride)
        reasons[index] = reason.value


@compiled
def survey(state: np.ndarray, mines: int) -> tuple[Position, Odds, int, Reason]:
    """A position, its odds if a move needed them, and the move that takes the least risk, if it is known."""
    position = read_position(state, mines)
    spot = first_spot_with(position, int64(SAFE))
    if spot != NO_SPOT and position.mines > CONTRADICTION:
        return position, Odds(0.0, np.empty(0)), spot, Reason.CERTAIN
    odds = count_layouts(position, int64(MOVE_BUDGET))
    if odds.log_layouts == NO_LAYOUT:
        return position, odds, NO_SPOT, Reason.NO_LAYOUT
    if odds.log_layouts == PAST_BUDGET:
        return position, odds, NO_SPOT, Reason.ESTIMATE
    position = mark_certain(position, odds.chances)
    spot = first_spot_with(position, int64(SAFE))
    if spot != NO_SPOT:
        return position, odds, spot, Reason.CERTAIN
    spot = safest_spot(position, odds.chances)
    if spot != NO_SPOT:
        return position, odds, spot, Reason.SAFEST
    return position, odds, max(first_spot_with(position, int64(MINE)), position.stride + 1), Reason.FINISHED


@inlined
def first_spot_with(position: Position, code: int) -> int:
    for spot in range(len(position.clues)):
        if position.clues[spot] == code:
            return spot
    return NO_SPOT


@compiled
def mark_certain(position: Position, chances: np.ndarray) -> Position:
    """Mark in place the hidden cells that counting has decided."""
    clues, stride, mines = position
    for spot in range(len(clues)):
        if clues[spot] == HIDDEN and chances[spot] == 0:
            clues[spot] = SAFE
        elif clues[spot] == HIDDEN and chances[spot] == 1:
            mark_mine(clues, stride, spot)
            mines -= 1
    return Position(clues, stride, mines)


@inlined
def opening_chance(position: Position, chances: np.ndarray, spot: int) -> float:
    """Roughly how likely no hidden neighbour is a mine, so that opening the spot frees them all."""
    chance = 1.0
    for offset in offsets(position.stride):
        if position.clues[spot + offset] == HIDDEN:
            chance *= 1 - chances[spot + offset]
    return chance


@kernel
def safest_spot(position: Position, chances: np.ndarray) -> int:
    """The safest hidden spot. Among equals, the likeliest to free its neighbours, which favours corners."""
    clues, stride, _ = position
    lowest = 1.0
    for spot in range(len(clues)):
        if clues[spot] == HIDDEN:
            lowest = min(lowest, chances[spot])
    best = NO_SPOT
    best_promise = -1.0
    for spot in range(len(clues)):
        if clues[spot] == HIDDEN and chances[spot] <= lowest + SAME_CHANCE:
            promise = opening_chance(position, chances, spot) if count_around(clues, stride, spot, HIDDEN) else 0.0
            if promise > best_promise + SAME_CHANCE:
                best = spot
                best_promise = promise
    return best


@compiled
def estimated_move(state: np.ndarray, mines: int) -> int:
    """The move for `Reason.ESTIMATE`. That is so rare that most users never need to wait for this to compile."""
    position = read_position(state, mines)
    return cell_of(safest_spot(position, estimate_chances(position)), position.stride)


@compiled
def estimate_chances(position: Position) -> np.ndarray:
    """For a position past the budget: each hidden cell is as risky as its neediest number makes it."""
    clues, stride, mines = position
    hidden = 0
    for clue in clues:
        hidden += clue == HIDDEN
    chances = np.zeros(len(clues))
    for spot in range(len(clues)):
        if clues[spot] == HIDDEN:
            chance = -1.0
            for offset in offsets(stride):
                if clues[spot + offset] < HIDDEN:
                    chance = max(chance, clues[spot + offset] / count_around(clues, stride, spot + offset, HIDDEN))
            chances[spot] = min(chance if chance >= 0 else mines / hidden, 1.0)
    return chances
