"""Play a set of games to their ends, side by side."""

from typing import Any, NamedTuple

import numpy as np

from mines_agents.agent import agent_name, takes_seeds
from mines_agents.evaluation.diagnosis import judge_moves, loss_class
from mines_agents.evaluation.results import STALLED, GameRecord
from mines_env._support.checks import InputError
from mines_env.config import LOST, PLAYING, WON, Configuration
from mines_env.engine.boards import NO_MOVE, Boards, consecutive_seeds
from mines_env.engine.randomness import derive_seeds
from mines_env.task import default_max_steps

_AGENT_STREAM = 2**63  # Far from the game numbers, whose streams lay the mines.


class Deal(NamedTuple):
    """Games for one worker: `games` consecutive seeds, on the given layouts if there are any."""

    config: Configuration
    seed: int
    games: int
    layouts: np.ndarray | None = None
    layout_names: tuple[str, ...] = ()


def play_games(agent: Any, deal: Deal, diagnose: bool) -> list[GameRecord]:
    config, seeds = deal.config, consecutive_seeds(deal.seed, deal.games)
    boards = Boards(config, deal.games)
    boards.seed(seeds)
    boards.start(layouts=deal.layouts)
    statuses, needs_seeds = boards.games["status"], takes_seeds(agent)
    history = []
    guesses, last_risks = np.zeros(deal.games, int), np.zeros((deal.games, 2))
    playing = np.arange(deal.games)
    for move in range(default_max_steps(config)):
        extra = {"seeds": derive_seeds(seeds[playing], _AGENT_STREAM + move)} if needs_seeds else {}
        actions = _checked(agent, agent.act(boards.state_layers()[playing], config, **extra), len(playing), config)
        if diagnose:
            risks = judge_moves(boards.state_layers()[playing], actions, config.mines, config.first_click != "any")
            guesses[playing] += risks[:, 0] != 0
            last_risks[playing] = risks
        cells = np.full(deal.games, NO_MOVE, np.int64)
        cells[playing] = actions
        boards.open(cells)
        history.append(cells)
        playing = playing[statuses[playing] == PLAYING]
        if not len(playing):
            break

    records = []
    cleared = 1 - boards.games["safe_left"] / (config.cells - config.mines)
    for game, (cells, status) in enumerate(zip(np.transpose(history), statuses.tolist(), strict=True)):
        moves = cells[cells != NO_MOVE].astype(np.int16 if config.cells < 2**15 else np.int32)
        verdict = loss_class(*last_risks[game]) if status == LOST else STALLED if status == PLAYING else ""
        name = deal.layout_names[game] if deal.layout_names else ""
        share, guessed = float(cleared[game]), int(guesses[game])
        records.append(
            GameRecord(status == WON, status == PLAYING, moves, share, guessed, verdict if diagnose else "", name)
        )
    return records


def _checked(agent: Any, actions: Any, count: int, config: Configuration) -> np.ndarray:
    given = np.asarray(actions)
    if given.dtype.kind not in "iu":
        raise TypeError(f"{agent_name(agent)}.act must return integers, got dtype {given.dtype}")
    if given.shape != (count,):
        raise InputError(f"{agent_name(agent)}.act must return the shape ({count},), got {given.shape}")
    if len(stray := given[(given < 0) | (given >= config.cells)]):
        raise InputError(f"{agent_name(agent)}.act must return actions from 0 to {config.cells - 1}, got {stray[0]}")
    return given.astype(np.int64)
