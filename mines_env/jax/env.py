"""The environment as two pure functions."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mines_env.config import OPENED_0, OPENED_MINE, UNOPENED
from mines_env.engine.observations import OBSERVATIONS, PLANES, SCALED_CODES, space_of_board
from mines_env.jax.batching import where_needed
from mines_env.jax.randomness import Wide, layout_stream
from mines_env.jax.rules import cascade, hidden_layer, is_blind, place_mines
from mines_env.plumbing.checks import InputError, check_choice
from mines_env.task.keywords import BoardKeywords, step_settings

_LARGEST_INT = 2**31 - 1


class Game(NamedTuple):
    """What an agent must not see, and the bookkeeping."""

    seed: Wide
    number: Array  # Games since the reset.
    moves: Array
    state: Array
    hidden: Array  # What each cell will show; stale until a cell is open.


class State(NamedTuple):
    """What `reset` and `step` return. Under `vmap` each array has a leading axis.

    Attributes:
        observation: As in `MinesweeperEnv`.
        action_mask: bool (cells,), True for unopened.
        reward: float32, for the last step.
        terminated: Whether the game is won or lost.
        truncated: Whether a step limit has ended it.
        is_success: Whether it is won.
        game: The environment's own. It holds the mines, so keep it from agents.
    """

    observation: Array
    action_mask: Array
    reward: Array
    terminated: Array
    truncated: Array
    is_success: Array
    game: Game


@dataclass(kw_only=True, eq=False, repr=False)
class JaxEnv(BoardKeywords):
    """What `make` returns. `reset` and `step` work under `jit`, `vmap` and `scan`.

    Attributes:
        config: The board.
        observation_space: As in `MinesweeperEnv`.
        action_space: The same.
    """

    observation: str = "state"
    max_episode_steps: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.first_click == "no_guess":
            raise InputError("first_click='no_guess' needs the solver, which JAX cannot run: use gymnasium.make_vec")
        if self.risks or self.risk_reward:
            name = "risks" if self.risks else "risk_reward"
            raise InputError(f"{name} needs the solver, which JAX cannot run: use gymnasium.make_vec")
        check_choice("observation", self.observation, OBSERVATIONS)
        self._settings = step_settings(self, self.config, self.max_episode_steps)[0]
        self.observation_space = space_of_board(self.config.shape, self.observation)
        self.action_space = gymnasium.spaces.Discrete(self.config.cells)
        self._compiled_step = jax.jit(self._step)  # Or each call outside `jit` would trace its loops anew.

    def reset(self, key: Array) -> State:
        """Start the first game of a seed, whose high and low half are the two words of `key`."""
        words = jax.random.key_data(key) if jnp.issubdtype(jnp.result_type(key), jax.dtypes.prng_key) else key
        if jnp.result_type(words) != jnp.uint32:
            raise TypeError(f"key must be a JAX key, such as jax.random.key(0), got {key!r}")
        if words.shape != (2,):
            raise InputError(f"key must be one key of two words, got the shape {words.shape}; vmap takes several")
        seed = Wide(*jnp.asarray(words))
        # Zeros that come from the key vary across devices as it does, which the carry of a user's loop needs.
        zero = seed.low & 0
        blank = jnp.broadcast_to(zero.astype(jnp.uint8), self.config.shape)
        no = zero.astype(bool)
        game = Game(seed=seed, number=zero, moves=zero.astype(jnp.int32), state=blank, hidden=blank)
        return self._shown(game, zero.astype(jnp.float32), no, no, no)

    def step(self, state: State, action: Any) -> State:
        """Open cell `y * width + x`. One off the board is a repeat. After an end, start the next game instead."""
        if not jnp.issubdtype(jnp.result_type(action), jnp.integer):
            raise TypeError(f"action must be an integer, got dtype {jnp.result_type(action)}")
        if np.ndim(action) or state.reward.ndim:
            raise InputError(f"step takes one state and one action, got {np.shape(action)} actions; vmap takes several")
        if not isinstance(action, Array):
            action = action if 0 <= action < self.config.cells else -1  # 32-bit mode would cut it short.
        return self._compiled_step(state, jnp.asarray(action))

    def _step(self, last: State, action: Array) -> State:
        config = self.config
        game = last.game
        task = self._settings
        was_over = last.terminated | last.truncated
        cells = jnp.arange(config.cells, dtype=jnp.int32).reshape(config.shape)
        is_on_board = (action >= 0) & (action <= min(config.cells - 1, jnp.iinfo(action.dtype).max))
        clicked = (cells == action.astype(jnp.int32)) & is_on_board & (game.state == UNOPENED) & ~was_over

        is_first = clicked.any() & ~game.state.any()
        hidden = where_needed(self._new_hidden_layer, is_first, game.hidden, game.seed, game.number, clicked)
        is_zero = (clicked & (hidden == OPENED_0)).any()
        opens = where_needed(cascade, is_zero, clicked, hidden, clicked) & (game.state == UNOPENED)
        state = jnp.where(was_over, UNOPENED, jnp.where(opens, hidden, game.state))

        safe_cells = config.cells - config.mines
        opened = opens.sum(dtype=jnp.int32)
        lost = (state == OPENED_MINE).any()
        won = ~lost & ((state != UNOPENED).sum(dtype=jnp.int32) == safe_cells)
        earned = float(task.reveal_reward) * (opened.astype(jnp.float32) / safe_cells)
        for_surviving = jnp.float32(task.safe_reward)
        if task.blind_reward != task.safe_reward:
            for_surviving = jnp.where(is_blind(game.state, clicked), jnp.float32(task.blind_reward), for_surviving)
        earned += jnp.where(won, jnp.float32(task.win_reward), for_surviving)
        reward = jnp.where(lost, float(task.mine_reward), jnp.where(opened == 0, float(task.repeat_reward), earned))
        reward = jnp.where(was_over, 0, reward)

        moves = jnp.where(was_over, 0, game.moves + 1)
        inner, outer = (min(int(limit), _LARGEST_INT) for limit in (task.max_steps, task.max_episode_steps))
        truncated = (moves >= outer) | ((moves >= inner) & ~(won | lost))
        game = Game(
            seed=game.seed, number=game.number + was_over.astype(jnp.uint32), moves=moves, state=state, hidden=hidden
        )
        return self._shown(game, reward, won | lost, truncated, won)

    def _new_hidden_layer(self, is_needed: Array, seed: Wide, number: Array, clicked: Array) -> Array:
        stream = layout_stream(seed, number, self.first_layout, self.num_layouts)
        return hidden_layer(place_mines(self.config, stream, clicked, is_needed))

    def _shown(self, game: Game, reward: Array, terminated: Array, truncated: Array, won: Array) -> State:
        observation = game.state
        if self.observation == "one_hot":
            observation = jax.nn.one_hot(observation, PLANES, dtype=jnp.uint8, axis=0)
        elif self.observation == "scaled":
            observation = jnp.take(SCALED_CODES, observation.astype(jnp.int32))[None]
        return State(
            observation=observation,
            action_mask=game.state.ravel() == UNOPENED,
            reward=reward,
            terminated=terminated,
            truncated=truncated,
            is_success=won,
            game=game,
        )


def make(id: str = "Minesweeper-v0", *, max_episode_steps: int | None = None, **keywords: Any) -> JaxEnv:
    """An environment whose games, for the key of a seed, are those of `gymnasium.make` with the same arguments.

    Args:
        id: `"Minesweeper-v0"`, `"Minesweeper-Intermediate-v0"` or `"Minesweeper-Expert-v0"`.
        max_episode_steps: An outer step limit, as in `gymnasium.make`.
        keywords: Those of `MinesweeperEnv`. There is no `render_mode`, and nothing that needs the solver.
    """
    specs = {
        name: spec for name, spec in gymnasium.registry.items() if spec.entry_point == "mines_env.env:MinesweeperEnv"
    }
    spec = specs[check_choice("id", id.removeprefix("mines_env:") if isinstance(id, str) else id, specs)]
    keywords.pop("disable_env_checker", None)
    if keywords.pop("render_mode", None) is not None:
        raise InputError("render_mode is not offered in JAX: draw an observation with mines_env.rendering")
    limit = spec.max_episode_steps if max_episode_steps is None else max_episode_steps
    return JaxEnv(max_episode_steps=limit, **spec.kwargs | keywords)
