"""Play a set of games to their ends, side by side."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from mines_agents.agent import Agent, PlaysAlone, agent_name, takes_seeds
from mines_agents.evaluation.diagnosis import judge_moves, loss_class
from mines_agents.evaluation.results import STALLED, GameRecord
from mines_env._support.checks import InputError
from mines_env.config import LOST, PLAYING, WON, Configuration
from mines_env.engine.boards import NO_MOVE, consecutive_seeds
from mines_env.engine.randomness import derive_seeds
from mines_env.task import Task

Player = Agent | PlaysAlone
Chooser = Callable[[np.ndarray, np.ndarray, int], np.ndarray]  # From states, their games and the move's number.

_AGENT_STREAM = 2**63  # Far from the game numbers, whose streams lay the mines.


class Deal(NamedTuple):
    """Games for one worker: `games` consecutive seeds, on the given layouts if there are any."""

    config: Configuration
    seed: int
    games: int
    layouts: np.ndarray | None = None
    layout_names: tuple[str, ...] = ()


def play_games(agent: Player, deal: Deal, diagnose: bool) -> list[GameRecord]:
    config, seeds = deal.config, consecutive_seeds(deal.seed, deal.games)
    choose = _replaying(agent, deal, seeds) if isinstance(agent, PlaysAlone) else _asking(agent, config, seeds)
    batch = Task(**asdict(config)).new_batch(deal.games)
    batch.boards.seed(seeds)
    states = batch.reset(layouts=deal.layouts)[0]
    history: list[np.ndarray] = []
    guesses, last_risks = np.zeros(deal.games, int), np.zeros((deal.games, 2))
    playing = np.arange(deal.games)
    while len(playing):
        cells = np.full(deal.games, NO_MOVE, np.int32)
        cells[playing] = actions = choose(states[playing], playing, len(history))
        if diagnose:
            last_risks[playing] = judge_moves(states[playing], actions, config)
            guesses[playing] += last_risks[playing, 0] != 0
        step = batch.step(np.maximum(cells, 0), restart_finished=False)
        history.append(cells)
        states, playing = step.observations, np.flatnonzero(~(step.terminated | step.truncated))

    records, games = [], batch.boards.games
    cleared = 1 - games["safe_left"] / (config.cells - config.mines)
    for game, (cells, status) in enumerate(zip(np.transpose(history), games["status"].tolist(), strict=True)):
        moves = cells[cells != NO_MOVE].astype(np.int16 if config.cells < 2**15 else np.int32)
        verdict = loss_class(*last_risks[game]) if status == LOST else STALLED if status == PLAYING else ""
        name = deal.layout_names[game] if deal.layout_names else ""
        share, guessed = float(cleared[game]), int(guesses[game])
        records.append(
            GameRecord(status == WON, status == PLAYING, moves, share, guessed, verdict if diagnose else "", name)
        )
    return records


def _asking(agent: Agent, config: Configuration, seeds: np.ndarray) -> Chooser:
    needs_seeds = takes_seeds(agent)

    def choose(states: np.ndarray, games: np.ndarray, move: int) -> np.ndarray:
        extra = {"seeds": derive_seeds(seeds[games], _AGENT_STREAM + move)} if needs_seeds else {}
        return _checked(agent, agent.act(states, config, **extra), len(games), config)

    return choose


def _replaying(agent: PlaysAlone, deal: Deal, seeds: np.ndarray) -> Chooser:
    """A game that the agent left unfinished repeats its last move, and so is truncated."""
    played = agent.play_alone(deal.config, seeds, deal.layouts)
    return lambda _, games, move: np.array([played[game][min(move, len(played[game]) - 1)] for game in games], np.int64)


def _checked(agent: Agent, actions: Any, count: int, config: Configuration) -> np.ndarray:
    given = np.asarray(actions)
    if given.dtype.kind not in "iu":
        raise TypeError(f"{agent_name(agent)}.act must return integers, got dtype {given.dtype}")
    if given.shape != (count,):
        raise InputError(f"{agent_name(agent)}.act must return the shape ({count},), got {given.shape}")
    if len(stray := given[(given < 0) | (given >= config.cells)]):
        raise InputError(f"{agent_name(agent)}.act must return actions from 0 to {config.cells - 1}, got {stray[0]}")
    return given.astype(np.int64)
