"""Play the games of one chunk to their ends, side by side."""

import copy

import numpy as np

from mines_agents.evaluation.chunks import Chunk
from mines_agents.evaluation.diagnosis import Diagnosis
from mines_agents.evaluation.players import Player
from mines_agents.evaluation.results import INVALID_REASONS, GameRecord
from mines_agents.search.obvious import open_certain
from mines_env.config import LOST, PLAYING, WON
from mines_env.engine.boards import NO_MOVE, Boards
from mines_env.game import new_boards

Round = tuple[np.ndarray, np.ndarray]  # Some games, and a move of each.

# Beyond this, a look at the whole board for each move would make a game cost the square of its cells.
_MOST_CELLS_MOVE_BY_MOVE = 1024


def play_games(player: Player, chunk: Chunk, diagnose: bool) -> list[GameRecord]:
    player = copy.copy(player)  # What it keeps of these games must not travel to a worker later.
    player.begin(chunk)
    diagnosis = Diagnosis(chunk.config, chunk.games) if diagnose else None
    opens_certain_cells = player.opens_certain_cells and chunk.config.cells > _MOST_CELLS_MOVE_BY_MOVE
    boards = new_boards(chunk.config, chunk.games)  # No environment: nothing here needs its rewards or observations.
    boards.seed(chunk.seeds)
    chunk.start.begin(boards)

    games = boards.games
    states = boards.state_layers()
    playing = np.arange(chunk.games)
    rounds: list[Round] = []
    while len(playing):
        cells = np.full(chunk.games, NO_MOVE, np.int64)
        cells[playing] = player.choose(states[playing], playing, move=len(rounds))
        moving = playing[cells[playing] != NO_MOVE]
        if not player.goes_on_after_no_move:
            playing = moving
        if diagnosis is not None:
            diagnosis.add(moving, states[moving], cells[moving], games["safe_left"][moving])
        boards.open(cells)
        games["moves"][playing] += 1
        rounds.append((moving, cells[moving]))
        if opens_certain_cells:
            for game in playing.tolist():
                rounds += [(np.full(len(run), game), run) for run in open_certain(boards, game)]
        playing = playing[(games["status"][playing] == PLAYING) & (games["moves"][playing] < player.most_moves)]
    player.check_ending(boards)
    return _records(chunk, boards, rounds, player, diagnosis)


def _records(
    chunk: Chunk, boards: Boards, rounds: list[Round], player: Player, diagnosis: Diagnosis | None
) -> list[GameRecord]:
    config = chunk.config
    cell_type = np.int16 if config.cells < 2**15 else np.int32
    statuses = boards.games["status"].tolist()
    cleared = (1 - boards.games["safe_left"] / (config.cells - config.mines)).tolist()
    layouts = None if chunk.start.states is None else boards.mine_layers()
    records = []
    for game, moves in enumerate(_moves_by_game(rounds, chunk.games)):
        record = GameRecord(
            won=statuses[game] == WON,
            truncated=statuses[game] == PLAYING,
            moves=moves.astype(cell_type),
            cleared=cleared[game],
            layout=chunk.layout_names[game] if chunk.layout_names else "",
            mine_cells=None if layouts is None else np.flatnonzero(layouts[game]).astype(cell_type),
        )
        if diagnosis is not None:
            record = diagnosis.added_to(record, game, hit_a_mine=statuses[game] == LOST)
        if game in player.invalid_replies:
            reasons = player.invalid_replies[game]
            counts = tuple((why, reasons.count(why)) for why in INVALID_REASONS if why in reasons)
            record = record._replace(invalid_replies=len(reasons), invalid_reasons=counts)
        records.append(record)
    return records


def _moves_by_game(rounds: list[Round], count: int) -> list[np.ndarray]:
    games, moves = map(np.concatenate, zip(*rounds, strict=True))
    order = np.argsort(games.astype(np.int16), kind="stable")  # NumPy sorts small integers in linear time.
    ends = np.cumsum(np.bincount(games, minlength=count))
    return np.split(moves[order], ends[:-1])
