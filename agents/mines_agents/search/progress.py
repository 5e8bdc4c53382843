"""A quick estimate of a guess's progress: how likely its number is to prove another cell safe."""

import numpy as np

from mines_agents.search.safest import opening_chance
from mines_env.plumbing.compiling import at, inlined, kernel
from mines_env.solver.clues import HIDDEN, Position


@kernel
def progress_chance(position: Position, chances: np.ndarray, spot: int) -> float:
    """Roughly how likely a spot's number is to prove a cell safe, alone or with one number near it."""
    clues, stride, _ = position
    best = opening_chance(position, chances, spot)
    for down in range(-2, 3):
        for right in range(-2, 3):
            other = spot + down * stride + right
            if 0 <= other < len(clues) and 0 < clues[at(other)] < HIDDEN:
                best = max(best, _progress_together(position, chances, spot, down, right))
    return best


@inlined
def _progress_together(position: Position, chances: np.ndarray, spot: int, down: int, right: int) -> float:
    """The chance that the cells which only the spot touches are proved safe, or those which only the number does."""
    clues, stride, _ = position
    number = spot + down * stride + right
    ours = 0
    theirs = 0
    shared = 0
    ours_safe = 1.0
    ours_mined = 1.0
    theirs_safe = 1.0
    theirs_mined = 1.0
    shared_mines = 0.0
    theirs_mines = 0.0
    for y in range(-1, 2):
        for x in range(-1, 2):
            near = spot + y * stride + x
            if near != spot and clues[at(near)] == HIDDEN:
                chance = chances[at(near)]
                if abs(y - down) <= 1 and abs(x - right) <= 1:
                    shared = shared + 1
                    shared_mines = shared_mines + chance
                else:
                    ours = ours + 1
                    ours_safe = ours_safe * (1 - chance)
                    ours_mined = ours_mined * chance
            near = number + y * stride + x
            if (abs(y + down) > 1 or abs(x + right) > 1) and clues[at(near)] == HIDDEN:
                chance = chances[at(near)]
                theirs = theirs + 1
                theirs_safe = theirs_safe * (1 - chance)
                theirs_mined = theirs_mined * chance
                theirs_mines += chance
    need = clues[at(number)]
    if shared == 0:
        return 0.0
    if need == 1 and theirs:  # Then this is exact, given that the spot is safe.
        all_shared = shared_mines / (shared_mines + theirs_mines)
        fewest_shared = 1 - all_shared
    else:
        all_shared = theirs_safe if shared >= need else 0.0
        fewest_shared = theirs_mined if theirs <= need else 0.0
    frees_ours = ours_safe * fewest_shared if ours > 0 else 0.0
    frees_theirs = ours_mined * all_shared if theirs > 0 else 0.0
    return min(frees_ours + frees_theirs, 1.0)
