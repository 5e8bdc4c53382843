"""Play the games of one deal to their ends, side by side."""

import numpy as np

from mines_agents.agent import Player
from mines_agents.evaluation.results import INVALID_REASONS, GameRecord
from mines_agents.scoring.choosers import Chooser, chooser_for
from mines_agents.scoring.deals import Deal
from mines_agents.scoring.diagnosis import Diagnosis
from mines_agents.search.agents import GreedyAgent, SolverAgent
from mines_agents.search.obvious import open_certain
from mines_env.config import LOST, PLAYING, WON
from mines_env.engine.boards import NO_MOVE, Boards
from mines_env.game import new_boards

Round = tuple[np.ndarray, np.ndarray]  # Some games, and a move of each.

# Beyond this, a look at the whole board for each move would make a game cost the square of its cells.
_MOST_CELLS_MOVE_BY_MOVE = 1024


def play_games(player: Player, deal: Deal, diagnose: bool) -> list[GameRecord]:
    chooser = chooser_for(player, deal)
    diagnosis = Diagnosis(deal.config, deal.games) if diagnose else None
    opens_certain_cells = _is_our_search(player) and deal.config.cells > _MOST_CELLS_MOVE_BY_MOVE
    boards = new_boards(deal.config, deal.games)  # No environment: nothing here needs its rewards or observations.
    boards.seed(deal.seeds)
    deal.start.begin(boards)

    games = boards.games
    states = boards.state_layers()
    playing = np.arange(deal.games)
    rounds: list[Round] = []
    while len(playing):
        cells = np.full(deal.games, NO_MOVE, np.int64)
        cells[playing] = chooser.choose(states[playing], playing, move=len(rounds))
        playing = playing[cells[playing] != NO_MOVE]  # It would pass for ever.
        if diagnosis is not None:
            diagnosis.add(playing, states[playing], cells[playing], games["safe_left"][playing])
        boards.open(cells)
        games["moves"][playing] += 1
        rounds.append((playing, cells[playing]))
        if opens_certain_cells:
            for game in playing.tolist():
                rounds += [(np.full(len(run), game), run) for run in open_certain(boards, game)]
        playing = playing[(games["status"][playing] == PLAYING) & (games["moves"][playing] < chooser.most_moves)]
    chooser.check_ending(boards)
    return _records(deal, boards, rounds, chooser, diagnosis)


def _is_our_search(player: Player) -> bool:
    """Whether it is sure to open every certain cell before it guesses. A subclass may not."""
    act = getattr(player, "act", None)
    return type(getattr(act, "__self__", None)) in (GreedyAgent, SolverAgent)


def _records(
    deal: Deal, boards: Boards, rounds: list[Round], chooser: Chooser, diagnosis: Diagnosis | None
) -> list[GameRecord]:
    config = deal.config
    cell_type = np.int16 if config.cells < 2**15 else np.int32
    statuses = boards.games["status"].tolist()
    cleared = (1 - boards.games["safe_left"] / (config.cells - config.mines)).tolist()
    layouts = None if deal.start.states is None else boards.mine_layers()
    records = []
    for game, moves in enumerate(_moves_by_game(rounds, deal.games)):
        record = GameRecord(
            won=statuses[game] == WON,
            truncated=statuses[game] == PLAYING,
            moves=moves.astype(cell_type),
            cleared=cleared[game],
            layout=deal.layout_names[game] if deal.layout_names else "",
            mine_cells=None if layouts is None else np.flatnonzero(layouts[game]).astype(cell_type),
        )
        if diagnosis is not None:
            record = diagnosis.added_to(record, game, hit_a_mine=statuses[game] == LOST)
        if game in chooser.invalid_replies:
            reasons = chooser.invalid_replies[game]
            counts = tuple((why, reasons.count(why)) for why in INVALID_REASONS if why in reasons)
            record = record._replace(invalid_replies=len(reasons), invalid_reasons=counts)
        records.append(record)
    return records


def _moves_by_game(rounds: list[Round], count: int) -> list[np.ndarray]:
    games, moves = map(np.concatenate, zip(*rounds, strict=True))
    order = np.argsort(games.astype(np.int16), kind="stable")  # NumPy sorts small integers in linear time.
    ends = np.cumsum(np.bincount(games, minlength=count))
    return np.split(moves[order], ends[:-1])
