"""The environment whose observations are prompts, and whose actions are replies."""

import string
from typing import Any, Unpack

import gymnasium
import numpy as np

from mines_env.engine.boards import NO_MOVE
from mines_env.env import MinesweeperEnv
from mines_env.game import Minesweeper, RecordedGame
from mines_env.task.fixed import FixedKeywords
from mines_env.task.keywords import TextKeywords, with_keywords
from mines_env.text.moves import Reader, check_reader, read_with
from mines_env.text.prompts import complaint_about, fault_of, is_on_board, position_prompt
from mines_env.text.spaces import AnyText, Prompt


class MinesweeperTextEnvV1(FixedKeywords, gymnasium.Env):
    """`Minesweeper-Text-v1`: `MinesweeperEnv`, whose observation is `position_prompt` and whose action any string.

    A reply in which `read_move` finds no cell on the board earns `repeat_reward`, counts as a step, and sets
    `info["invalid_reply"]`. `info["why"]` says why a reply opened nothing: `"no_cell"`, `"off_board"` or `"open"`.

    Args:
        reader: In place of `read_move`: a function from a reply without its thoughts to (row, column), or None.

    The other keywords are those of `MinesweeperEnv`, but for `observation`.
    """

    history: list[RecordedGame] | None = None
    metadata = MinesweeperEnv.metadata

    @with_keywords(TextKeywords)
    def __init__(
        self, *, render_mode: str | None = None, reader: Reader | None = None, **keywords: Unpack[TextKeywords]
    ) -> None:
        self._reader = check_reader(reader)
        self._env = MinesweeperEnv(render_mode=render_mode, **keywords)
        self._made_with = self._env._made_with
        self.render_mode = render_mode
        longest = 1000 + (self.config.height + 1) * (5 * self.config.width + 8)
        self.observation_space = Prompt(longest, charset=string.printable)
        self.action_space = AnyText()

    @property
    def game(self) -> Minesweeper:
        """The running game, until the next reset."""
        return self._env.game

    @property
    def np_random_seed(self) -> int:
        """The seed that replays the present game."""
        return self._env.np_random_seed

    @property
    def np_random(self) -> np.random.Generator:
        """As in `MinesweeperEnv`."""
        return self._env.np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._env.np_random = generator

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        """Start a game, as `MinesweeperEnv` does. Return the prompt and the info."""
        self._env.history = self.history
        _, info = self._env.reset(seed=seed, options=options)
        super().reset(seed=None if seed is None else int(seed))
        return self._prompt(""), info | self._verdict("")

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play a reply. Return the next prompt, the reward, `terminated`, `truncated` and the info."""
        if not isinstance(action, str):
            raise TypeError(f"action must be a string, such as '2 7', got {action!r}")
        state = self.game.state_layer
        cell = read_with(self._reader, action)
        complaint = complaint_about(cell, state)
        move = cell[0] * self.config.width + cell[1] if cell and is_on_board(cell, state) else NO_MOVE
        _, reward, terminated, truncated, info = self._env._step(move)
        return self._prompt(complaint), reward, terminated, truncated, info | self._verdict(fault_of(cell, state))

    def action_masks(self) -> Any:
        """The unopened cells as flat bool."""
        return self._env.action_masks()

    def render(self) -> Any:
        """As in `MinesweeperEnv`."""
        return self._env.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._env.close()

    def _verdict(self, fault: str) -> dict[str, Any]:
        return {"invalid_reply": fault in ("no_cell", "off_board"), "why": fault}

    def _prompt(self, complaint: str) -> str:
        config = self.game.config
        return position_prompt(self.game.state_layer, config.mines, first_click=config.first_click, complaint=complaint)
