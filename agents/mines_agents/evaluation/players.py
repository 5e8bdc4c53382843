"""`Player`: how an evaluation asks an agent of any kind for its moves."""

from typing import Any

import numpy as np

from mines_agents.agent import agent_name, is_overridden, move_seeds, stands_in_for_act, takes, weights_hash_of
from mines_agents.evaluation.chunks import MOST_GAMES_A_CHUNK, Chunk
from mines_agents.search.agents import GreedyAgent, SolverAgent
from mines_env.config import UNOPENED
from mines_env.engine.boards import NO_MOVE, Boards
from mines_env.plumbing.checks import InputError
from mines_env.task.keywords import usual_max_steps


def player_of_agent(agent: Any) -> "Player":
    if stands_in_for_act(agent, "act_several"):
        return _SeveralAtOnce(agent)
    if stands_in_for_act(agent, "act_and_explain"):
        return _ByReplies(agent)
    return Player(agent)


class Player:
    """Asks an agent's `act` for every move.

    Attributes:
        batch_size: The most games that it plays side by side.
        by_replies: Whether the moves are read from a language model's replies, which may be invalid and are dear.
        goes_on_after_no_move: Whether a game goes on after `NO_MOVE`. An agent without a memory would pass for ever.
        most_moves: After so many, a game is truncated.
        invalid_replies: By game, why each invalid reply was so.
    """

    method = "act"
    batch_size = MOST_GAMES_A_CHUNK
    by_replies = False
    goes_on_after_no_move = False

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        self.name = agent_name(agent)
        self.weights_hash = weights_hash_of(agent)

    @property
    def opens_certain_cells(self) -> bool:
        """Whether it is sure to open every certain cell before it guesses."""
        return isinstance(self.agent, GreedyAgent | SolverAgent) and not is_overridden(self.agent, "act", "explain")

    def begin(self, chunk: Chunk) -> None:
        self.most_moves = usual_max_steps(chunk.config)
        self.invalid_replies: dict[int, list[str]] = {}
        self._config = chunk.config
        self._seeds = chunk.seeds
        self._takes_seeds = takes(getattr(self.agent, self.method), "seeds")

    def choose(self, states: np.ndarray, games: np.ndarray, move: int) -> np.ndarray:
        """A cell, or `NO_MOVE`, for each of these games."""
        return self._checked(self._ask(states, games, move), len(games), self._config.cells)

    def check_ending(self, boards: Boards) -> None:
        """It is called once the games have ended."""

    def _ask(self, states: np.ndarray, games: np.ndarray, move: int) -> Any:
        method = getattr(self.agent, self.method)
        if self._takes_seeds:
            return method(states, self._config, seeds=move_seeds(self._seeds[games], move))
        return method(states, self._config)

    def _checked(self, actions: Any, count: int, cells: int) -> np.ndarray:
        given = np.asarray(actions)
        who = f"{self.name}.{self.method}"
        if given.dtype.kind not in "iu":
            raise TypeError(f"{who} must return integers, got dtype {given.dtype}")
        if given.shape != (count,):
            raise InputError(f"{who} must return the shape ({count},), got {given.shape}")
        lowest = NO_MOVE if getattr(self.agent, "may_pass", False) else 0
        stray = given[(given < lowest) | (given >= cells)]
        if len(stray):
            raise InputError(f"{who} must return actions from 0 to {cells - 1}, got {stray[0]}")
        return given.astype(np.int64)


class _ByReplies(Player):
    method = "act_and_explain"
    by_replies = True

    def __init__(self, agent: Any) -> None:
        super().__init__(agent)
        self.batch_size = agent.batch_size

    def choose(self, states: np.ndarray, games: np.ndarray, move: int) -> np.ndarray:
        actions, reasons = self._ask(states, games, move)
        for game, own in zip(games.tolist(), reasons, strict=True):
            self.invalid_replies.setdefault(game, []).extend(own)
        return actions


class _SeveralAtOnce(Player):
    """Asks about a game only when the moves that it was given have run out."""

    method = "act_several"

    def begin(self, chunk: Chunk) -> None:
        super().begin(chunk)
        self._queues: list[list[int]] = [[] for _ in range(chunk.games)]  # Each with its next move last.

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
                raise InputError(f"{self.name}.act_several must return one or more actions for each position")
            for row, cells in zip(empty, answers, strict=True):
                queues[row] += reversed(self._checked(cells, len(cells), self._config.cells).tolist())
        return np.array([queue.pop() for queue in queues])
