"""The order in which the agents try their means, for one position and for a batch."""

import math
from typing import NamedTuple

import numpy as np

from mines_agents.search.endgame import solve_endgame
from mines_agents.search.fifty_fifty import excused_risks, forced_fifty_fifty
from mines_agents.search.lookahead import BUDGET, best_of, rank_candidates, score_guesses
from mines_agents.search.safest import NO_SPOT, Reason, survey
from mines_agents.search.two_ply import look_again, near_ties
from mines_agents.search.value import ValueNetwork
from mines_env.plumbing.compiling import compiled, int64
from mines_env.solver.clues import Position, cell_of
from mines_env.solver.counting import Odds

FITTED_EXCUSE = 0.6  # Tuned: beside the fitted value, this share of the credit for 50/50s wins more than all of it.


class Effort(NamedTuple):
    """Limits on the solver's work. All count operations, so a move is the same on any machine."""

    margin: float  # A guess is weighed if it is within this share of the best safety,
    breadth: int  # and among this many.
    endgame_layouts: int  # A position with at most this many layouts is searched in full,
    endgame_operations: int  # unless that takes more than this.
    fitted_breadth: int = 0  # The breadth where look-ahead uses the fitted value. With 0 it never does.
    closeness: float = 0.0  # With that value, guesses that score within this share of the best get a two-ply search.


@compiled
def solver_moves(
    states: np.ndarray, mines: int, effort: Effort, network: ValueNetwork, actions: np.ndarray, reasons: np.ndarray
) -> None:
    """Write an action and a `Reason` for each state layer."""
    for index in range(len(states)):
        position, odds, spot, reason = survey(states[index], mines)
        if reason == Reason.SAFEST:
            better, better_reason = _guess(position, odds, effort, network)
            if better != NO_SPOT:
                spot = better
                reason = better_reason
        actions[index] = cell_of(spot, position.stride)
        reasons[index] = reason.value


@compiled
def _guess(position: Position, odds: Odds, effort: Effort, network: ValueNetwork) -> tuple[int, Reason]:
    flip = forced_fifty_fifty(position)
    if flip != NO_SPOT:
        return flip, Reason.FIFTY_FIFTY
    if odds.log_layouts < math.log(effort.endgame_layouts + 0.5):
        spot = solve_endgame(position, round(math.exp(odds.log_layouts)), effort.endgame_operations)[0]
        if spot != NO_SPOT:
            return spot, Reason.ENDGAME
    excused, spot = excused_risks(position, odds, int64(BUDGET))
    if spot != NO_SPOT:
        return spot, Reason.FIFTY_FIFTY
    return _look_ahead(position, odds, excused, effort, network), Reason.LOOK_AHEAD


@compiled
def _look_ahead(position: Position, odds: Odds, excused: np.ndarray, effort: Effort, network: ValueNetwork) -> int:
    is_fitted = len(network.first) > 0
    breadth = effort.breadth
    closeness = 0.0
    if is_fitted:
        breadth = effort.fitted_breadth
        closeness = effort.closeness
        for spot in range(len(excused)):
            excused[spot] *= FITTED_EXCUSE
    candidates = rank_candidates(position, odds, excused, effort.margin, breadth, is_fitted)
    scores = score_guesses(position, odds, excused, candidates, network, closeness)
    rivals = near_ties(candidates, scores, closeness)
    if len(rivals) < 2:
        return best_of(candidates, scores)
    return best_of(rivals, look_again(position, odds, excused, rivals, network))
