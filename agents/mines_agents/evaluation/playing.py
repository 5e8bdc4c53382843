"""Play a set of games to their ends, side by side."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mines_agents.agent import (
    Agent,
    PlaysAlone,
    agent_name,
    gives_replies,
    move_seeds,
    stands_in_for_act,
    takes,
    takes_seeds,
)
from mines_agents.evaluation.diagnosis import excess_risks, judge_moves, loss_class
from mines_agents.evaluation.luck import Guess
from mines_agents.evaluation.results import INVALID_REASONS, STALLED, GameRecord
from mines_agents.search.agents import GreedyAgent, SolverAgent
from mines_agents.search.obvious import open_certain
from mines_env.config import FLAG, LOST, PLAYING, UNOPENED, WON, Configuration
from mines_env.engine.boards import NO_MOVE, Boards, consecutive_seeds
from mines_env.game import RecordedGame, new_boards
from mines_env.shared.checks import InputError
from mines_env.starts import Start
from mines_env.task import NO_LIMIT, usual_max_steps

Player = Agent | PlaysAlone
Chooser = Callable[[np.ndarray, np.ndarray, int], np.ndarray]  # From states, their games and the move's number.

# Beyond this, a look at the whole board for each move would make a game cost the square of its cells.
_MOST_CELLS_MOVE_BY_MOVE = 1024


class Deal(NamedTuple):
    """Games for one worker: `games` consecutive seeds, on given layouts or from a position if there is one."""

    config: Configuration
    seed: int
    games: int
    start: Start = Start()
    layout_names: tuple[str, ...] = ()


def play_games(agent: Player, deal: Deal, diagnose: bool) -> list[GameRecord]:
    config, seeds = deal.config, consecutive_seeds(deal.seed, deal.games)
    invalid = np.zeros((deal.games, len(INVALID_REASONS)), int)
    played: list[RecordedGame] = []
    if isinstance(agent, PlaysAlone):
        choose = _replaying(played := agent.play_alone(config, _resets(deal, seeds)))
    elif stands_in_for_act(agent, "act_several"):
        choose = _queueing(agent, config, seeds)
    else:
        choose = _asking(agent, config, seeds, invalid)
    # An agent that plays alone has had its own environment's step limit.
    most_moves = NO_LIMIT if played else usual_max_steps(config)
    boards = new_boards(config, deal.games)  # No environment: nothing here needs its rewards or observations.
    boards.seed(seeds)
    deal.start.begin(boards)
    history: list[tuple[np.ndarray, np.ndarray]] = []  # Games, and their moves.
    is_search = _is_our_search(agent)
    guesses, last_risks = np.zeros(deal.games, int), np.zeros((deal.games, 2))
    excess = np.zeros(deal.games)
    risks: list[list[Guess]] = [[] for _ in range(deal.games)]
    playing, games, states = np.arange(deal.games), boards.games, boards.state_layers()
    while len(playing):
        cells = np.full(deal.games, NO_MOVE, np.int64)
        cells[playing] = choose(states[playing], playing, len(history))
        playing = playing[cells[playing] != NO_MOVE]  # It would pass for ever.
        if diagnose:
            last_risks[playing] = judge_moves(states[playing], cells[playing], config)
            excess[playing] += excess_risks(last_risks[playing])
            guesses[playing] += last_risks[playing, 0] != 0
            for game in playing[last_risks[playing, 0] > 0]:
                risks[game].append((int(games["safe_left"][game]), _as_kept(last_risks[game, 0])))
        boards.open(cells)
        games["moves"][playing] += 1
        history.append((playing, cells[playing]))
        if is_search and config.cells > _MOST_CELLS_MOVE_BY_MOVE:
            history += [
                (np.full(len(run), game), run) for game in playing.tolist() for run in open_certain(boards, game)
            ]
        playing = playing[(games["status"][playing] == PLAYING) & (games["moves"][playing] < most_moves)]
    _require_same_games(played, boards, seeds)

    records = []
    layouts = None if deal.start.states is None else boards.mine_layers()
    cleared = 1 - games["safe_left"] / (config.cells - config.mines)
    for game, (cells, status) in enumerate(zip(_by_game(history, deal.games), games["status"].tolist(), strict=True)):
        moves = cells.astype(np.int16 if config.cells < 2**15 else np.int32)
        verdict = loss_class(*last_risks[game]) if status == LOST else STALLED if status == PLAYING else ""
        name = deal.layout_names[game] if deal.layout_names else ""
        mines = None if layouts is None else np.flatnonzero(layouts[game]).astype(moves.dtype)
        share, guessed = float(cleared[game]), int(guesses[game])
        outcome = (status == WON, status == PLAYING, moves, share, guessed, verdict if diagnose else "")
        luck = tuple(risks[game]), _as_kept(excess[game])
        counts = invalid[game].tolist()
        reasons = tuple((why, count) for why, count in zip(INVALID_REASONS, counts, strict=True) if count)
        records.append(GameRecord(*outcome, name, mines, sum(counts), *luck, reasons))
    return records


def _is_our_search(agent: Player) -> bool:
    """Whether it is sure to open every certain cell before it guesses. A subclass may not."""
    act = getattr(agent, "act", None)
    return type(getattr(act, "__self__", None)) in (GreedyAgent, SolverAgent)


def _as_kept(risk: float) -> float:
    """Rounded as records keep it, so that they give the same figures."""
    return float(f"{risk:.7g}")


def _by_game(history: list[tuple[np.ndarray, np.ndarray]], count: int) -> list[np.ndarray]:
    games, moves = map(np.concatenate, zip(*history, strict=True))
    return np.split(
        moves[np.argsort(games.astype(np.int16), kind="stable")], np.cumsum(np.bincount(games, minlength=count))[:-1]
    )


def _asking(agent: Agent, config: Configuration, seeds: np.ndarray, invalid: np.ndarray) -> Chooser:
    """Each game's invalid replies are added up in `invalid`, by their reason."""
    replier = agent if gives_replies(agent) else None
    needs_seeds = takes_seeds(agent)

    def choose(states: np.ndarray, games: np.ndarray, move: int) -> np.ndarray:
        extra = {"seeds": move_seeds(seeds[games], move)} if needs_seeds else {}
        if replier is None:
            return _checked(agent, agent.act(states, config, **extra), len(games), config)
        actions, reasons = replier.act_and_explain(states, config, **extra)
        invalid[games] += [list(map(own.count, INVALID_REASONS)) for own in reasons]
        return actions

    return choose


def _queueing(agent: Any, config: Configuration, seeds: np.ndarray) -> Chooser:
    """An agent that gives several moves is asked about a game only when those have run out."""
    needs_seeds = takes(agent.act_several, "seeds")
    queues: list[list[int]] = [[] for _ in seeds]  # Each with its next move last.

    def choose(states: np.ndarray, games: np.ndarray, move: int) -> np.ndarray:
        own = [queues[game] for game in games.tolist()]
        for queue, state in zip(own, states.reshape(len(own), -1), strict=True):
            while queue and state[queue[-1]] != UNOPENED:
                queue.pop()
        if asked := [row for row, queue in enumerate(own) if not queue]:
            extra = {"seeds": move_seeds(seeds[games[asked]], move)} if needs_seeds else {}
            lists = list(agent.act_several(states[asked], config, **extra))
            if len(lists) != len(asked) or not all(np.ndim(cells) == 1 and len(cells) for cells in lists):
                raise InputError(f"{agent_name(agent)}.act_several must return one or more actions for each position")
            for row, cells in zip(asked, lists, strict=True):
                own[row] += _checked(agent, cells, len(cells), config, "act_several")[::-1].tolist()
        return np.array([queue.pop() for queue in own])

    return choose


def _resets(deal: Deal, seeds: np.ndarray) -> list[dict[str, Any]]:
    """The arguments of `reset` that start each game in an environment."""
    layouts, states = deal.start
    shared = {} if states is None else {"state": states[0]}
    return [
        {"seed": seed, "options": (shared if layouts is None else {"layout": layouts[game]}) or None}
        for game, seed in enumerate(seeds.tolist())
    ]


def _replaying(played: list[RecordedGame]) -> Chooser:
    """A game that the agent left unfinished is truncated."""
    return lambda _, games, move: np.array(
        [played[game].moves[move] if move < len(played[game].moves) else NO_MOVE for game in games]
    )


def _require_same_games(played: list[RecordedGame], replayed: Boards, seeds: np.ndarray) -> None:
    """A record holds a seed and moves alone, so those must give the game that was played."""
    if not played:
        return
    for game, state, mines, seed in zip(played, replayed.state_layers(), replayed.mine_layers(), seeds, strict=True):
        shown = np.where(game.state_layer == FLAG, UNOPENED, game.state_layer)
        if not np.array_equal(shown, state) or (game.mines_placed and not np.array_equal(game.mine_layer, mines)):
            raise InputError(
                f"the game of seed {seed} does not replay from its seed and its moves. A wrapper has changed the "
                "seed or the options of reset, or has stopped a cascade with a flag: give make_env without that wrapper"
            )


def _checked(agent: Agent, actions: Any, count: int, config: Configuration, method: str = "act") -> np.ndarray:
    given, who = np.asarray(actions), f"{agent_name(agent)}.{method}"
    if given.dtype.kind not in "iu":
        raise TypeError(f"{who} must return integers, got dtype {given.dtype}")
    if given.shape != (count,):
        raise InputError(f"{who} must return the shape ({count},), got {given.shape}")
    lowest = NO_MOVE if getattr(agent, "may_pass", False) else 0
    if len(stray := given[(given < lowest) | (given >= config.cells)]):
        raise InputError(f"{who} must return actions from 0 to {config.cells - 1}, got {stray[0]}")
    return given.astype(np.int64)
