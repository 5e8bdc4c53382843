"""The outcome of an evaluation."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from mines_agents.evaluation.intervals import Interval, scores_radius, wilson_interval
from mines_agents.evaluation.luck import FEWEST_WINS_AND_LOSSES, Adjusted, Guess, scores_without_luck
from mines_agents.plumbing.messages import counted, printable
from mines_env.config import Configuration, config_of
from mines_env.engine.boards import consecutive_seeds
from mines_env.game import Minesweeper
from mines_env.plumbing.checks import InputError, check_integer, check_layout
from mines_env.starts import Start

BLUNDER = "blunder"
POOR_GUESS = "poor guess"
BAD_LUCK = "bad luck"
STALLED = "stalled"
UNKNOWN = "unknown"
LOSS_CLASSES = (BLUNDER, POOR_GUESS, BAD_LUCK, STALLED, UNKNOWN)
LOST_AT_KNOWN_RISK = (BLUNDER, POOR_GUESS, BAD_LUCK)
# Why a language model's reply opened nothing. The first three could not be read, and the others named a wrong cell.
INVALID_REASONS = ("no_cell", "cut_off", "only_thought", "off_board", "open")
START_SYMBOLS = "H012345678"  # No dot, which a spreadsheet could take for a decimal point.

_NEXT_TO_NOTHING = 0.02
_GAMES_TO_TELL = 20
_READ_ON = (
    "It wins next to nothing. The manual's page docs/why-does-my-agent-not-learn.md goes through the usual causes, "
    "of which a missing action mask (mask=True) is only the first."
)


def layouts_hash(layouts: list[tuple[str, np.ndarray]]) -> str:
    content = b"".join(str(layout.shape).encode() + layout.tobytes() for _, layout in layouts)
    return hashlib.sha256(content).hexdigest() if layouts else ""


def start_text(start: Start) -> str:
    rows = [] if start.states is None else start.states[0].tolist()
    return "/".join("".join(START_SYMBOLS[code] for code in row) for row in rows)


class Setup(NamedTuple):
    """Who played which games.

    Attributes:
        agent: The agent's name.
        config: The board. None for given layouts that differ in size or mine count.
        seed: The first game's seed.
        layouts_hash: Identifies given layouts; empty for seeded games.
        diagnosed: Whether losses were classed.
        package_version: The release that played, since built-in agents may change between releases.
        weights_hash: Identifies a network's weights, or is what the agent declares. It is empty for other agents.
        start: The position that games start from, as rows of `H` and counts with `/` between them; usually empty.
        by_replies: Whether a language model played.
        has_risks: Whether the records keep each guess's true risk, which `Evaluation.adjusted` needs.
        has_excess_risk: Whether they keep each game's `excess_risk`.
        has_invalid_reasons: Whether they keep why a language model's replies were invalid.
    """

    agent: str
    config: Configuration | None
    seed: int
    layouts_hash: str
    diagnosed: bool
    package_version: str
    weights_hash: str
    start: str = ""
    by_replies: bool = False
    has_risks: bool = False
    has_excess_risk: bool = False
    has_invalid_reasons: bool = False

    @property
    def games_played(self) -> tuple[Any, ...]:
        """The agent's name and its games. A file of records that is added to holds each of these once."""
        return self.agent, self.config, self.seed, self.layouts_hash, self.start


class GameRecord(NamedTuple):
    """One game of an evaluation.

    Attributes:
        won: Whether every safe cell was opened.
        truncated: Whether the step limit ended it, or a language model's invalid replies.
        moves: The actions, `y * width + x`, in order: integers (moves,).
        cleared: The share of the safe cells that were opened.
        guesses: Moves on cells that were not certainly safe. Counted only in a diagnosis.
        loss_class: In a diagnosis, `"blunder"`, `"poor guess"`, `"bad luck"`, `"stalled"` or `"unknown"`.
            Empty for a win.
        layout: The name of a given layout.
        mine_cells: For a game from a `start`, the cells of its mines: integers (mines,).
        invalid_replies: A language model's replies that held no legal move.
        risks: If the setup `has_risks`: for each guess of known risk, the safe cells left before it, and that risk.
        excess_risk: If the setup `has_excess_risk`: the sum over the moves of their risk above the lowest on offer.
        invalid_reasons: If the setup `has_invalid_reasons`: each reason for an invalid reply, with its count.
    """

    won: bool
    truncated: bool
    moves: np.ndarray
    cleared: float
    guesses: int = 0
    loss_class: str = ""
    layout: str = ""
    mine_cells: np.ndarray | None = None
    invalid_replies: int = 0
    risks: tuple[Guess, ...] = ()
    excess_risk: float = 0.0
    invalid_reasons: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` returns.

    Attributes:
        setup: Who played which games.
        records: One for each game, in order of seed.
        played_as: The agent's name when it played, if `named` has changed that since.
        training: For a trained agent, its `method`, `network`, `steps` and `training_seed`. Records do not keep them.
    """

    setup: Setup
    records: Sequence[GameRecord] = field(repr=False)
    played_as: str = field(default="", repr=False)
    training: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def agent(self) -> str:
        """The agent's name."""
        return self.setup.agent

    @property
    def config(self) -> Configuration | None:
        """The board. None for given layouts that differ."""
        return self.setup.config

    @property
    def seed(self) -> int:
        """The first game's seed."""
        return self.setup.seed

    @property
    def seeds(self) -> np.ndarray:
        """Each game's seed: uint64 (games,)."""
        return consecutive_seeds(self.seed, self.games)

    @property
    def games(self) -> int:
        """The number of games."""
        return len(self.records)

    @property
    def won(self) -> np.ndarray:
        """Which games were won: bool (games,)."""
        return np.array([record.won for record in self.records], bool)

    @property
    def truncated(self) -> np.ndarray:
        """Which games reached the step limit: bool (games,)."""
        return np.array([record.truncated for record in self.records], bool)

    @property
    def cleared(self) -> np.ndarray:
        """Each game's share of the safe cells that were opened: float64 (games,)."""
        return np.array([record.cleared for record in self.records])

    @property
    def wins(self) -> int:
        """The number of games won."""
        return int(self.won.sum())

    @property
    def win_rate(self) -> float:
        """The share of the games that were won."""
        return self.wins / self.games

    @property
    def interval(self) -> Interval:
        """Wilson's 95% interval."""
        return wilson_interval(self.wins, self.games)

    @property
    def adjusted(self) -> Adjusted | None:
        """The same win rate with the luck of the guesses taken out, and so a narrower interval.

        It is None without a diagnosis, on `no_guess` boards and given layouts, and from records of format version 1.
        With fewer than 20 wins or losses, it is the plain win rate with Wilson's interval.
        """
        if not self.setup.has_risks:
            return None
        scores = self.adjusted_scores
        if scores is None:
            return Adjusted(self.win_rate, self.interval)
        mean = float(scores.mean())
        radius = scores_radius(scores)
        rate, low, high = np.clip([mean, mean - radius, mean + radius], 0, 1).tolist()
        return Adjusted(rate, (low, high))

    @property
    def adjusted_scores(self) -> np.ndarray | None:
        """Each game's result less its luck, float64 (games,). None where `adjusted` is None, or is the plain rate."""
        if not self.setup.has_risks or min(self.wins, self.games - self.wins) < FEWEST_WINS_AND_LOSSES:
            return None
        config = config_of(self.config)
        lost_by_last = np.array([record.loss_class in LOST_AT_KNOWN_RISK for record in self.records])
        guesses = [record.risks for record in self.records]
        return scores_without_luck(self.won, lost_by_last, guesses, config.cells - config.mines)

    @property
    def losses(self) -> dict[str, int]:
        """The lost games in each class."""
        self._require_diagnosis()
        classes = [record.loss_class for record in self.records]
        return {name: classes.count(name) for name in LOSS_CLASSES}

    @property
    def guesses_per_game(self) -> float:
        """The mean number of moves that were not certainly safe. It needs a diagnosis."""
        self._require_diagnosis()
        return sum(record.guesses for record in self.records) / self.games

    @property
    def excess_risk(self) -> float | None:
        """The risk that the agent took in a game and need not have, on average.

        A move's excess is its chance of a mine, less that of the safest unopened cell. A move past the solver's
        budget counts as 0. It is None without a diagnosis, and from records before format version 3.
        """
        if not self.setup.has_excess_risk:
            return None
        return sum(record.excess_risk for record in self.records) / self.games

    @property
    def invalid_replies(self) -> int:
        """A language model's replies that held no legal move, in all the games."""
        return sum(record.invalid_replies for record in self.records)

    @property
    def invalid_reasons(self) -> dict[str, int] | None:
        """The invalid replies for each reason. None for other agents, and from records before format version 3.

        A reply is unreadable if it names `"no_cell"`, is `"cut_off"`, or is `"only_thought"`. Otherwise its cell is
        `"off_board"`, or already `"open"`.
        """
        if not self.setup.has_invalid_reasons:
            return None
        totals = dict.fromkeys(INVALID_REASONS, 0)
        for game in self.records:
            for why, count in game.invalid_reasons:
                totals[why] += count
        return totals

    @property
    def stalls(self) -> int:
        """The truncated games in which the agent chose the same cell more than once."""
        return sum(len(np.unique(game.moves)) < len(game.moves) for game in self.records if game.truncated)

    @property
    def truncation_note(self) -> str:
        """What to tell the user if games were truncated, and otherwise nothing."""
        count = int(self.truncated.sum())
        if not count:
            return ""
        cause = ""
        if self.setup.by_replies:
            cause = "In each, the model gave several invalid replies in a row."
        elif self.stalls and not self._has_learned_nothing:
            cause = (
                "The usual cause is a missing action mask: the agent keeps choosing a cell that is open. "
                "For a Stable-Baselines3 model, mask=True (--mask) keeps it to unopened cells."
            )
        return f"{count:,} of {self.games:,} games were truncated and count as losses. {cause}".strip()

    @property
    def advice(self) -> str:
        """The `truncation_note`, and where to read on if a trained agent wins next to nothing."""
        return f"{self.truncation_note} {_READ_ON if self._has_learned_nothing else ''}".strip()

    @property
    def _has_learned_nothing(self) -> bool:
        return bool(self.training) and self.games >= _GAMES_TO_TELL and self.win_rate <= _NEXT_TO_NOTHING

    @property
    def start(self) -> np.ndarray | None:
        """The position that the games start from, uint8 (height, width), or None."""
        if not self.setup.start:
            return None
        rows = self.setup.start.split("/")
        return np.array([[START_SYMBOLS.index(cell) for cell in row] for row in rows], np.uint8)

    @property
    def board_name(self) -> str:
        """The board and its first-click rule, in a few words."""
        if self.setup.layouts_hash or not self.config:
            return "given layouts"
        return f"{self.config}, {'from a given position' if self.setup.start else self.config.first_click}"

    def game(self, index: int, layouts: Mapping[str, Any] | None = None) -> Minesweeper:
        """Game `index` before its first move, for `replay`. Games on given layouts need those `layouts` again."""
        record = self.records[check_integer("index", index, 0, self.games - 1)]
        start = self.start
        if self.setup.layouts_hash:
            given = [(name, check_layout(layout)) for name, layout in (layouts or {}).items()]
            if layouts_hash(given) != self.setup.layouts_hash:
                raise InputError(
                    "these games were played on given layouts: give the same ones (layouts=, or --layouts)"
                )
            return Minesweeper.from_layout(given[index][1])
        if start is None:
            return Minesweeper.create_game(config_of(self.config), self.seeds[index])
        mines = np.zeros(start.size, bool)
        mines[record.mine_cells] = True
        return Minesweeper.from_position(start, mines.reshape(start.shape))

    def named(self, agent: str) -> Self:
        """The same games under another name, for tables and plots."""
        return replace(self, setup=self.setup._replace(agent=agent), played_as=self.played_as or self.agent)

    def __repr__(self) -> str:
        low, high = self.interval
        who = f"{printable(self.agent)} on {self.board_name}"
        summary = f"{who}: won {self.win_rate:.1%} ({low:.1%} to {high:.1%}) of {counted(self.games, 'game')}"
        return f"{summary}. {self.advice}".strip()

    def _require_diagnosis(self) -> None:
        if not self.setup.diagnosed:
            raise InputError("these games were not diagnosed: evaluate with diagnose=True")


def check_result(result: Any) -> Evaluation:
    if not isinstance(result, Evaluation):
        raise TypeError(f"expected a result of evaluate(), got {result!r}")
    return result
