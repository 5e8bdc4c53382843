"""Play the solver's own games, and write down what each position's value should equal.

In these games a 50/50 costs nothing. It is a matter of the layout and not of play, look-ahead accounts for it by
exact counts, and it would only add noise.

An *equation* says that one position is worth a weighted sum of others. Before a guess, those are all the numbers that
the solver's choice could show. With cells to open for free, it is where they lead on one sampled layout.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mines_agents.search.agents import usual_first_click
from mines_agents.search.features import FEATURES, describe
from mines_agents.search.fifty_fifty import excused_risks, forced_fifty_fifty
from mines_agents.search.lookahead import BUDGET, best_of, credit_for, outcome, rank_candidates, score_guesses
from mines_agents.search.obvious import open_certain
from mines_agents.search.safest import NO_SPOT, SAME_CHANCE, Reason, survey
from mines_agents.search.value import DENSITIES, HEIGHTS, WIDTHS, ValueNetwork
from mines_env import Configuration
from mines_env.config import WON
from mines_env.engine.boards import Boards
from mines_env.plumbing.compiling import compiled
from mines_env.solver.clues import HIDDEN, Position, cell_of, count_around
from mines_env.solver.counting import Odds
from mines_env.solver.sampling import draw_layouts

GUESSES = 256  # In one batch.
_MARGIN = 0.2
_BREADTH = 12
# From each position: by the solver's choice, and by other candidates.
_OWN_BRANCHES = 2
_OTHER_BRANCHES = 4
_LAYOUTS = 24  # Drawn for the branches, since each needs one in which its cell is safe.
_FIRST_SEED = 2**40  # Far from the seeds of tuning and of results.
_NO_REGIONS = np.empty((0, FEATURES))

Term = tuple[float, np.ndarray]  # A weight, and the rows that describe a position.


class Batch(NamedTuple):
    """Equations as flat arrays. Each *side* lists the rows of its positions, and the position of each row."""

    left_rows: np.ndarray
    left_owners: np.ndarray  # There is one position for each equation.
    right_rows: np.ndarray
    right_owners: np.ndarray
    weights: np.ndarray  # For each position on the right,
    equations: np.ndarray  # and the equation that it belongs to.
    families: np.ndarray  # For each equation. Those of a family follow from rival guesses in one position.


class _Choice(NamedTuple):
    """What the solver makes of a position that needs a guess."""

    position: Position
    odds: Odds
    spot: int
    credit: float  # What makes up for the risk that is forgiven.
    candidates: np.ndarray

    def outcomes(self) -> list[Term]:
        shares, starts, rows = _outcomes(self.position, self.odds, self.spot)
        return [(self.credit * share, rows[starts[n] : starts[n + 1]]) for n, share in enumerate(shares) if share]


@dataclass
class _Ledger:
    lefts: list[np.ndarray] = field(default_factory=list)
    rights: list[list[Term]] = field(default_factory=list)
    families: list[int] = field(default_factory=list)

    def add(self, left: np.ndarray, right: list[Term], family: int) -> None:
        self.lefts.append(left)
        self.rights.append(right)
        self.families.append(family)

    def batch(self) -> Batch:
        weights, rights = zip(*(term for terms in self.rights for term in terms), strict=True)
        sides = [(np.concatenate(side).astype(np.float16), _owners(side)) for side in (self.lefts, rights)]
        return Batch(*sides[0], *sides[1], np.float32(weights), _owners(self.rights), np.int32(self.families))


def _owners(groups: list | tuple) -> np.ndarray:
    return np.repeat(np.arange(len(groups), dtype=np.int32), [len(group) for group in groups])


def play_batch(number: int, network: ValueNetwork) -> Batch:
    """The equations of about `GUESSES` guesses, in games that depend only on `number` and the network."""
    random = np.random.default_rng(_FIRST_SEED + number)
    ledger = _Ledger()
    guesses = 0
    while guesses < GUESSES:
        boards = Boards(_draw_board(random))
        boards.seed(random.integers(_FIRST_SEED, 2**63))
        boards.start()
        boards.open(np.array([usual_first_click(boards.config)]))
        choice = _choose(*_stuck(boards), network) if _play_on(boards) else None
        while choice:
            ledger.add(describe(choice.position, choice.odds), choice.outcomes(), 2 * guesses)
            survives = random.random() < choice.credit * (1 - choice.odds.chances[choice.spot])
            goes_on = _branch(boards, choice, network, random, ledger, 2 * guesses + 1)
            choice = _choose(*_stuck(boards), network) if survives and goes_on else None
            guesses = guesses + 1
    return ledger.batch()


def _draw_board(random: np.random.Generator) -> Configuration:
    """Mostly Expert, where guesses matter most."""
    kind = random.random()
    rule = "safe" if random.random() < 0.75 else "opening"
    if kind < 0.75:
        level = "expert" if kind < 0.5 else "intermediate" if kind < 0.65 else "beginner"
        return Configuration.from_level(level, first_click=rule)
    width, height = (int(random.integers(*sides, endpoint=True)) for sides in (WIDTHS, HEIGHTS))
    mines = round(random.uniform(*DENSITIES) * width * height)
    return Configuration(width=width, height=height, mines=mines, first_click=rule)


def _branch(
    boards: Boards, choice: _Choice, network: ValueNetwork, random: np.random.Generator, ledger: _Ledger, family: int
) -> bool:
    """Add an equation for what follows each of a few guesses. End on the solver's own, and say if that game goes on."""
    state = boards.state_layers()[0].copy()
    mines = boards.config.mines
    others = random.choice(choice.candidates, _OTHER_BRANCHES).tolist() if len(choice.candidates) > 1 else []
    seeds = random.integers(2**63, size=_LAYOUTS).astype(np.uint64)
    # A layout for each: a shared one would tell the fit more about a position than its player knows.
    layouts = iter(draw_layouts(state, mines, seeds, np.zeros(_LAYOUTS, np.int64)))
    goes_on = False
    for spot in others + [choice.spot] * _OWN_BRANCHES:
        cell = cell_of(spot, choice.position.stride)
        layout = next((layout for layout in layouts if not layout.flat[cell]), None)
        if layout is None:
            return False
        boards.start()
        boards.give(np.zeros(1, np.int64), layout, state)
        boards.open(np.array([cell]))
        number = _hidden_mines_around(choice.position, layout, spot)
        share, after, after_odds = outcome(choice.position, choice.odds, spot, number)
        goes_on = _play_on(boards)
        right = _sequel(boards, after_odds, network) if goes_on else [(1.0, _NO_REGIONS)]
        if right and share > 0:
            ledger.add(describe(after, after_odds), right, family)
    return goes_on


def _sequel(boards: Boards, earlier: Odds, network: ValueNetwork) -> list[Term]:
    """The position on the board; or if the free cells told nothing, the outcomes of the next guess."""
    position, odds, reason = _stuck(boards)
    if reason == Reason.SAFEST and odds.log_layouts < earlier.log_layouts - SAME_CHANCE:
        return [(1.0, describe(position, odds))]
    choice = _choose(position, odds, reason, network)
    return choice.outcomes() if choice else []


def _play_on(boards: Boards) -> bool:
    """Open all the certain cells, and return whether the game goes on."""
    for _ in open_certain(boards, 0):
        pass
    return boards.games["status"][0] != WON


def _stuck(boards: Boards) -> tuple[Position, Odds, Reason]:
    position, odds, _, reason = survey(boards.state_layers()[0], boards.config.mines)
    return position, odds, reason


def _choose(position: Position, odds: Odds, reason: Reason, network: ValueNetwork) -> _Choice | None:
    """None for the rare position that is too hard to count."""
    if reason != Reason.SAFEST:
        return None
    excused = odds.chances
    flip = forced_fifty_fifty(position)
    if flip == NO_SPOT:
        excused, flip = excused_risks(position, odds, BUDGET)
    if flip != NO_SPOT:
        return _Choice(
            position=position, odds=odds, spot=flip, credit=1 / (1 - odds.chances[flip]), candidates=np.empty(0)
        )
    candidates = rank_candidates(position, odds, excused, _MARGIN, _BREADTH, True)
    spot = best_of(candidates, score_guesses(position, odds, excused, candidates, network, 0.0))
    return (
        None
        if spot == NO_SPOT
        else _Choice(
            position=position, odds=odds, spot=spot, credit=credit_for(odds, excused, spot), candidates=candidates
        )
    )


@compiled
def _hidden_mines_around(position: Position, layout: np.ndarray, spot: int) -> int:
    clues, stride, _ = position
    y = spot // stride - 1
    x = spot % stride - 1
    count = 0
    for down in range(-1, 2):
        for right in range(-1, 2):
            count += clues[spot + down * stride + right] == HIDDEN and layout[y + down, x + right]
    return count


@compiled
def _outcomes(position: Position, odds: Odds, spot: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each number that a spot could show, its chance and the rows `rows[starts[n] : starts[n + 1]]`."""
    numbers = count_around(position.clues, position.stride, spot, HIDDEN) + 1
    shares = np.zeros(numbers)
    starts = np.zeros(numbers + 1, np.int64)
    rows = np.empty((0, FEATURES))
    for number in range(numbers):
        shares[number], after, after_odds = outcome(position, odds, spot, number)
        if shares[number] > 0:
            rows = np.concatenate((rows, describe(after, after_odds)))
        starts[number + 1] = len(rows)
    return shares, starts, rows
