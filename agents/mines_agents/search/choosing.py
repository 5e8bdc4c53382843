"""The order in which the agents try their means, for one position and for a batch."""

import math
from typing import NamedTuple

import numpy as np

from mines_agents.search.coin_flips import excused_risks, forced_flip
from mines_agents.search.endgame import solve_endgame
from mines_agents.search.lookahead import BUDGET, best_guess, rank_candidates
from mines_agents.search.safest import NO_SPOT, Reason, survey
from mines_env._support.compiling import compiled, int64
from mines_env.solver.clues import Position, cell_of
from mines_env.solver.counting import Odds


class Effort(NamedTuple):
    """Limits on the solver's work. All count operations, so a move is the same on any machine."""

    margin: float  # A guess is weighed if it is within this share of the best safety,
    breadth: int  # and among this many.
    endgame_layouts: int  # A position with at most this many layouts is searched in full,
    endgame_operations: int  # unless that takes more than this.


@compiled
def solver_moves(states: np.ndarray, mines: int, effort: Effort, actions: np.ndarray, reasons: np.ndarray) -> None:
    """Write an action and a `Reason` for each state layer."""
    for index in range(len(states)):
        position, odds, spot, reason = survey(states[index], mines)
        if reason == Reason.SAFEST:
            better, better_reason = _guess(position, odds, effort)
            if better != NO_SPOT:
                spot, reason = better, better_reason
        actions[index], reasons[index] = cell_of(spot, position.stride), reason.value


@compiled
def _guess(position: Position, odds: Odds, effort: Effort) -> tuple[int, Reason]:
    spot = forced_flip(position)
    if spot != NO_SPOT:
        return spot, Reason.COIN_FLIP
    if odds.log_layouts < math.log(effort.endgame_layouts + 0.5):
        spot = solve_endgame(position, round(math.exp(odds.log_layouts)), effort.endgame_operations)[0]
        if spot != NO_SPOT:
            return spot, Reason.ENDGAME
    excused, spot = excused_risks(position, odds, int64(BUDGET))
    if spot != NO_SPOT:
        return spot, Reason.COIN_FLIP
    candidates = rank_candidates(position, odds, excused, effort.margin, effort.breadth)
    return best_guess(position, odds, excused, candidates), Reason.LOOK_AHEAD
