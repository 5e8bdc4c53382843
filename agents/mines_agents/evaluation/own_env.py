"""A model that plays in the environments of the user's `make_env`. Nothing here needs Stable-Baselines3."""

import copy
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import batch_space, iterate

from mines_agents.agent import Model, has_method, move_seeds, takes
from mines_agents.evaluation.chunks import Chunk
from mines_agents.evaluation.players import Player
from mines_agents.models.normalisers import Statistics, freeze
from mines_env.config import FLAG, UNOPENED, Configuration
from mines_env.engine.boards import NO_MOVE, Boards
from mines_env.engine.randomness import first_game_seed
from mines_env.game import RecordedGame
from mines_env.plumbing.checks import InputError
from mines_env.task.keywords import NO_LIMIT
from mines_env.task.single_env import SingleEnv

MakeEnv = Callable[[], Any]

_IDLE_STEPS_A_CELL = 16  # So many steps that open nothing end a game, in case a wrapper swallows moves.


class InOwnEnv(Player):
    """Lets a model play in the environments of `make_env`, and then repeats its moves.

    Each game gets a new environment, so that no wrapper carries anything over from another game.
    """

    method = "predict"
    batch_size = 250  # A wrapper may hold a file open, and systems limit those.

    def __init__(self, model: Model, make_env: MakeEnv, board: Configuration, statistics: list[Statistics]) -> None:
        super().__init__(model)
        self._make_env = make_env
        self._board = board
        self._statistics = statistics

    def begin(self, chunk: Chunk) -> None:
        super().begin(chunk)
        self.most_moves = NO_LIMIT  # It has had its own environment's limit.
        with ExitStack() as stack:
            envs = [stack.enter_context(closing(self._new_env())) for _ in range(chunk.games)]
            if len({id(env.unwrapped) for env in envs}) < len(envs):
                raise InputError("make_env must make a new environment at each call, and it gave the same one twice")
            self._played = self._play(envs, chunk.resets())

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

    def _new_env(self) -> gymnasium.Env:
        env = new_env(self._make_env)
        if board_of(env) != self._board:
            raise InputError(f"make_env must always give the same board, got {self._board!r} and {board_of(env)!r}")
        freeze(env, self._statistics)
        return env

    def _play(self, envs: list[gymnasium.Env], resets: list[dict[str, Any]]) -> list[RecordedGame]:
        """The batch keeps its size to the end, since a model's memory has a row for each slot."""
        predict = self.agent.predict
        actions_space = batch_space(envs[0].action_space, len(envs))
        has_masks = takes(predict, "action_masks") and envs[0].has_wrapper_attr("action_masks")
        takes_repeats = takes(predict, "opened_nothing")
        slots = [_Slot(env, reset, has_masks) for env, reset in zip(envs, resets, strict=True)]
        memory = None
        move = 0
        while not all(slot.is_over for slot in slots):
            observations, masks = zip(*(slot.view for slot in slots), strict=True)
            extra = {}
            if has_masks:
                extra["action_masks"] = np.stack(masks)
            if self._takes_seeds:
                extra["seeds"] = move_seeds(self._seeds, move)
            if takes_repeats:
                extra["opened_nothing"] = np.array([slot.opened_nothing for slot in slots])
            starts = np.array([move == 0 or slot.is_over for slot in slots])
            answer = predict(_stacked(observations), state=memory, episode_start=starts, deterministic=True, **extra)
            actions, memory = self._checked_answer(answer, actions_space)
            for slot, action in zip(slots, iterate(actions_space, actions), strict=True):
                slot.step(action)
            move += 1
        return [slot.game for slot in slots]

    def _checked_answer(self, answer: Any, space: gymnasium.Space) -> tuple[Any, Any]:
        if not (isinstance(answer, tuple) and len(answer) == 2):
            raise TypeError(f"{self.name}.predict must return (actions, state), got {type(answer).__name__}")
        actions, memory = answer
        if space.shape is None:
            return actions, memory
        actions = np.asarray(actions)
        if actions.shape != space.shape:
            raise InputError(
                f"{self.name}.predict gets a batch, and must return actions of the shape {space.shape}, "
                f"got {actions.shape}"
            )
        return actions, memory


class _Slot:
    """One game, as its wrappers show it and as it really goes underneath them."""

    def __init__(self, env: gymnasium.Env, reset: dict[str, Any], has_masks: bool) -> None:
        self._env = env
        self._masks = env.get_wrapper_attr("action_masks") if has_masks else lambda: None
        inner: Any = env.unwrapped
        # The game after this one is the seed's, so it is played even if a wrapper does not pass the seed on.
        inner.reset(seed=first_game_seed(reset["seed"], -1))
        self._history: list[RecordedGame] = []
        inner.history = self._history
        self.view = env.reset(**reset)[0], self._masks()
        # A finished slot shows its start again, which every model can play and which costs the least.
        self._first_view = copy.deepcopy(self.view)
        if not self._history:
            raise InputError("a wrapper in make_env does not pass reset on to the environment")
        self.game = next((game for game in self._history if game.moves), self._history[-1])
        self._patience = _IDLE_STEPS_A_CELL * self.game.config.cells
        self._idle_steps = 0
        self._settle(is_ended=False)

    @property
    def opened_nothing(self) -> bool:
        """Whether the last step left a running game with the same cells open."""
        return self._idle_steps > 0 and not self.is_over

    def step(self, action: Any) -> None:
        if self.is_over:
            return
        before = self.game.safe_cells_left
        observation, _, terminated, truncated, _ = self._env.step(action)
        self.view = observation, self._masks()
        self._idle_steps = self._idle_steps + 1 if self.game.safe_cells_left == before else 0
        self._settle(terminated or truncated or self._idle_steps == self._patience)

    def _settle(self, is_ended: bool) -> None:
        self.is_over = is_ended or self.game.is_over
        if self.is_over:
            self.view = self._first_view
        elif self.game is not self._history[-1]:
            raise InputError("a wrapper in make_env resets a game that is still running, so it cannot be scored")


class _VecEnvOfOne(gymnasium.Env):
    """A `DummyVecEnv` of one environment, behind wrappers such as `VecNormalize`, as a single environment."""

    def __init__(self, envs: Any) -> None:
        self.venv = envs
        self.observation_space = envs.observation_space
        self.action_space = envs.action_space
        layer = envs.unwrapped
        if not (isinstance(getattr(layer, "envs", None), list) and len(layer.envs) == 1):
            raise InputError(f"a VecEnv from make_env must be a DummyVecEnv of one environment, got {layer!r}")
        (inner,) = layer.envs
        self.wrapped_env = inner
        self.has_wrapper_attr = inner.has_wrapper_attr  # type: ignore[method-assign]
        self.get_wrapper_attr = inner.get_wrapper_attr  # type: ignore[method-assign]

    @property
    def unwrapped(self) -> gymnasium.Env:
        return self.wrapped_env.unwrapped

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.venv.seed(seed)
        self.venv.set_options(options)
        return _first(self.venv.reset()), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, _, dones, _ = self.venv.step(np.array([action]))
        return _first(observations), 0.0, bool(dones[0]), False, {}

    def close(self) -> None:
        self.venv.close()


def new_env(make_env: MakeEnv) -> gymnasium.Env:
    if not callable(make_env):
        raise TypeError(f"make_env must be a function that makes an environment, such as a lambda, got {make_env!r}")
    env = make_env()
    env = _VecEnvOfOne(env) if has_method(env, "env_method") else env
    if not isinstance(getattr(env, "unwrapped", None), SingleEnv):
        raise TypeError(f"make_env must return one Minesweeper environment, behind any wrappers, got {env!r}")
    return env


def board_of(env: gymnasium.Env) -> Configuration:
    inner: Any = env.unwrapped
    if inner.num_layouts is not None:
        raise InputError(
            "game k of an evaluation is that of its seed, and the environment of make_env has num_layouts: leave "
            "that out. To score the layouts of training, give evaluate seed=first_layout and games=num_layouts"
        )
    board, *others = dict.fromkeys(inner.boards if hasattr(inner, "boards") else [inner.config])
    if others:
        raise InputError(
            f"a win rate is for one board, and the environment of make_env has {1 + len(others)}: "
            "call set_boards([board]) on it, which keeps its padding"
        )
    return board


def _stacked(parts: Any) -> Any:
    """Observations as a batch. They keep their own types, since not every wrapper declares its space."""
    first = parts[0]
    if isinstance(first, dict):
        return {key: _stacked([part[key] for part in parts]) for key in first}
    if isinstance(first, tuple):
        return tuple(map(_stacked, zip(*parts, strict=True)))
    return list(parts) if isinstance(first, str) else np.stack(parts)


def _first(batch: Any) -> Any:
    return {key: rows[0] for key, rows in batch.items()} if isinstance(batch, dict) else batch[0]
