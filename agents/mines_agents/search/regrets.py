"""What given guesses throw away, as the solver sees it. These are labels for a learner."""

import math

import numpy as np

from mines_agents.search.choosing import FITTED_EXCUSE
from mines_agents.search.endgame import solve_endgame
from mines_agents.search.fifty_fifty import excused_risks, forced_fifty_fifty
from mines_agents.search.lookahead import BUDGET, score_guesses
from mines_agents.search.safest import NO_SPOT, Reason, survey
from mines_agents.search.value import ValueNetwork, value_network_for
from mines_env.plumbing.compiling import compiled, int64
from mines_env.solver.clues import HIDDEN, SAFE, Position, spot_of
from mines_env.solver.counting import Odds

_ENDGAME_LAYOUTS = 400
_ENDGAME_OPERATIONS = 10**8


def regrets_of(states: np.ndarray, mines: int, cells: np.ndarray) -> np.ndarray:
    """For int64 (boards, guesses) cells, the share of the chance to win that each gives up beside the best of them.

    An endgame's regrets are exact, and others come from look-ahead. A board's are NaN if it is untouched, if it has a
    safe cell or a 50/50 to take first, or if it is past the budget.
    """
    worths = np.zeros(cells.shape)
    _weigh(states, mines, cells, value_network_for(states.shape[1:], mines), worths)
    best = worths.max(axis=1, keepdims=True, initial=0)
    best[~states.any(axis=(1, 2))] = 0
    return 1 - worths / np.where(best > 0, best, np.nan)


@compiled
def _weigh(states: np.ndarray, mines: int, cells: np.ndarray, network: ValueNetwork, worths: np.ndarray) -> None:
    for board in range(len(states)):
        position, odds, _, reason = survey(states[board], mines)
        if reason != Reason.SAFEST:
            continue
        spots = np.empty(cells.shape[1], np.int64)
        for index, cell in enumerate(cells[board]):
            spots[index] = spot_of(cell, position.stride)
        if odds.log_layouts < math.log(_ENDGAME_LAYOUTS + 0.5):
            _count_wins(position, round(math.exp(odds.log_layouts)), spots, worths[board])
        elif forced_fifty_fifty(position) == NO_SPOT:
            _look_ahead(position, odds, spots, network, worths[board])


@compiled
def _count_wins(position: Position, layouts: int, spots: np.ndarray, worths: np.ndarray) -> None:
    for index, spot in enumerate(spots):
        if position.clues[spot] == HIDDEN:
            position.clues[spot] = SAFE
            found, wins = solve_endgame(position, layouts, int64(_ENDGAME_OPERATIONS))
            position.clues[spot] = HIDDEN
            worths[index] = math.nan if found == NO_SPOT else wins


@compiled
def _look_ahead(position: Position, odds: Odds, spots: np.ndarray, network: ValueNetwork, worths: np.ndarray) -> None:
    excused, flip = excused_risks(position, odds, int64(BUDGET))
    if flip != NO_SPOT:
        return
    for spot in range(len(excused)):
        excused[spot] *= FITTED_EXCUSE if len(network.first) else 1.0
    for index, spot in enumerate(spots):
        if position.clues[spot] == HIDDEN:  # Alone, so that no score is cut short by a rival's.
            score = score_guesses(position, odds, excused, spots[index : index + 1], network, 0.0)[0]
            worths[index] = score if score > 0 else math.nan
