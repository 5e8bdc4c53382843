"""The ways in which a player is asked for its moves in the games of one deal."""

from typing import Any

import numpy as np

from mines_agents.agent import (
    Player,
    PlaysAlone,
    Replies,
    agent_name,
    gives_replies,
    move_seeds,
    stands_in_for_act,
    takes,
)
from mines_agents.scoring.deals import MOST_GAMES_A_DEAL, Deal
from mines_env.config import FLAG, UNOPENED
from mines_env.engine.boards import NO_MOVE, Boards
from mines_env.plumbing.checks import InputError
from mines_env.task.keywords import NO_LIMIT, usual_max_steps


def most_games_at_once(player: Player) -> int:
    return player.batch_size if isinstance(player, Replies | PlaysAlone) else MOST_GAMES_A_DEAL


def chooser_for(player: Player, deal: Deal) -> "Chooser":
    if isinstance(player, PlaysAlone):
        return _FromOwnEnv(player, deal)
    if stands_in_for_act(player, "act_several"):
        return _SeveralAtOnce(player, deal)
    if gives_replies(player):
        return _FromReplies(player, deal)
    return Chooser(player, deal)


class Chooser:
    """Asks an agent's `act` for every move.

    Attributes:
        most_moves: After so many, a game is truncated.
        invalid_replies: By game, why each of a language model's invalid replies was so.
    """

    method = "act"

    def __init__(self, player: Any, deal: Deal) -> None:
        self.most_moves = usual_max_steps(deal.config)
        self.invalid_replies: dict[int, list[str]] = {}
        self._player = player
        self._config = deal.config
        self._seeds = deal.seeds
        self._takes_seeds = takes(getattr(player, self.method), "seeds")

    def choose(self, states: np.ndarray, games: np.ndarray, move: int) -> np.ndarray:
        """A cell, or `NO_MOVE`, for each of these games."""
        return self._checked(self._ask(states, games, move), len(games))

    def check_ending(self, boards: Boards) -> None:
        """It is called once the games have ended."""

    def _ask(self, states: np.ndarray, games: np.ndarray, move: int) -> Any:
        method = getattr(self._player, self.method)
        if self._takes_seeds:
            return method(states, self._config, seeds=move_seeds(self._seeds[games], move))
        return method(states, self._config)

    def _checked(self, actions: Any, count: int) -> np.ndarray:
        given = np.asarray(actions)
        who = f"{agent_name(self._player)}.{self.method}"
        if given.dtype.kind not in "iu":
            raise TypeError(f"{who} must return integers, got dtype {given.dtype}")
        if given.shape != (count,):
            raise InputError(f"{who} must return the shape ({count},), got {given.shape}")
        lowest = NO_MOVE if getattr(self._player, "may_pass", False) else 0
        stray = given[(given < lowest) | (given >= self._config.cells)]
        if len(stray):
            raise InputError(f"{who} must return actions from 0 to {self._config.cells - 1}, got {stray[0]}")
        return given.astype(np.int64)


class _FromReplies(Chooser):
    method = "act_and_explain"

    def choose(self, states: np.ndarray, games: np.ndarray, move: int) -> np.ndarray:
        actions, reasons = self._ask(states, games, move)
        for game, own in zip(games.tolist(), reasons, strict=True):
            self.invalid_replies.setdefault(game, []).extend(own)
        return actions


class _SeveralAtOnce(Chooser):
    """Asks about a game only when the moves that it was given have run out."""

    method = "act_several"

    def __init__(self, player: Any, deal: Deal) -> None:
        super().__init__(player, deal)
        self._queues: list[list[int]] = [[] for _ in range(deal.games)]  # Each with its next move last.

    def choose(self, states: np.ndarray, games: np.ndarray, move: int) -> np.ndarray:
        queues = [self._queues[game] for game in games.tolist()]
        for queue, state in zip(queues, states.reshape(len(queues), -1), strict=True):
            while queue and state[queue[-1]] != UNOPENED:
                queue.pop()
        empty = [row for row, queue in enumerate(queues) if not queue]
        if empty:
            answers = list(self._ask(states[empty], games[empty], move))
            are_lists = all(np.ndim(cells) == 1 and len(cells) for cells in answers)
            if len(answers) != len(empty) or not are_lists:
                raise InputError(
                    f"{agent_name(self._player)}.act_several must return one or more actions for each position"
                )
            for row, cells in zip(empty, answers, strict=True):
                queues[row] += reversed(self._checked(cells, len(cells)).tolist())
        return np.array([queue.pop() for queue in queues])


class _FromOwnEnv(Chooser):
    """Lets a model play in its own environments, and then repeats its moves. A game left unfinished is truncated."""

    method = "play_alone"

    def __init__(self, player: PlaysAlone, deal: Deal) -> None:
        super().__init__(player, deal)
        self.most_moves = NO_LIMIT  # It has had its own environment's limit.
        self._played = player.play_alone(deal.config, deal.resets())

    def choose(self, states: np.ndarray, games: np.ndarray, move: int) -> np.ndarray:
        played = [self._played[game].moves for game in games]
        return np.array([moves[move] if move < len(moves) else NO_MOVE for moves in played])

    def check_ending(self, boards: Boards) -> None:
        """A record holds a seed and moves alone, so those must give the game that was played."""
        repeated = zip(boards.state_layers(), boards.mine_layers(), strict=True)
        for game, seed, (state, mines) in zip(self._played, self._seeds, repeated, strict=True):
            without_flags = np.where(game.state_layer == FLAG, UNOPENED, game.state_layer)
            has_same_mines = not game.mines_placed or np.array_equal(game.mine_layer, mines)
            if not (has_same_mines and np.array_equal(without_flags, state)):
                raise InputError(
                    f"the game of seed {seed} does not replay from its seed and its moves. A wrapper has changed the "
                    "seed or the options of reset, or has stopped a cascade with a flag: give make_env without that "
                    "wrapper"
                )
