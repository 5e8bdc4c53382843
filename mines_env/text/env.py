"""The environment whose observations are prompts, and whose actions are replies."""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory

from mines_env.engine.boards import NO_MOVE
from mines_env.task.base import OneBoard
from mines_env.task.single_env import SingleEnv
from mines_env.text.moves import Reader, check_reader, read_with
from mines_env.text.prompts import complaint_about, fault_of, is_on_board, position_prompt


class AnyText(spaces.Text):
    """Every string is a member. Samples are short and printable."""

    def __init__(self) -> None:
        super().__init__(max_length=16, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        """Whether `x` is a string."""
        return isinstance(x, str)


class Prompt(spaces.Text):
    """Text that `AsyncVectorEnv` can share. It reads a plain `Text` space once, before anything is written."""


class _SharedPrompts(Sequence[str]):
    """The prompts that shared memory holds now. A copy, which is what users get, is a tuple."""

    def __init__(self, read: Callable[[], Any], count: int) -> None:
        self._read = read
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __deepcopy__(self, memo: Any) -> tuple[str, ...]:
        return self._read()


@read_from_shared_memory.register(Prompt)
def _read_prompts(space: Prompt, shared_memory: Any, n: int = 1) -> _SharedPrompts:
    return _SharedPrompts(lambda: read_from_shared_memory.dispatch(spaces.Text)(space, shared_memory, n), n)


@dataclass(kw_only=True, eq=False, repr=False)
class MinesweeperTextEnvV1(OneBoard, SingleEnv):
    """`Minesweeper-Text-v1`: `MinesweeperEnv`, whose observation is `position_prompt` and whose action any string.

    A reply in which `read_move` finds no cell on the board earns `repeat_reward`, counts as a step, and sets
    `info["invalid_reply"]`. `info["why"]` says why a reply opened nothing: `"no_cell"`, `"off_board"` or `"open"`.

    Args:
        reader: In place of `read_move`: a function from a reply without its thoughts to (row, column), or None.

    The other keywords are those of `MinesweeperEnv`, but for `observation`.
    """

    reader: Reader | None = None
    observation: str = field(default="state", init=False)

    def __post_init__(self) -> None:
        check_reader(self.reader)
        super().__post_init__()
        longest = 1000 + (self.config.height + 1) * (5 * self.config.width + 8)
        self.observation_space = Prompt(longest, charset=string.printable)
        self.action_space = AnyText()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        """Start a game, as `MinesweeperEnv` does. Return the prompt and the info."""
        _, info = super().reset(seed=seed, options=options)
        return self._prompt(""), info | self._verdict("")

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play a reply. Return the next prompt, the reward, `terminated`, `truncated` and the info."""
        if not isinstance(action, str):
            raise TypeError(f"action must be a string, such as '2 7', got {action!r}")
        state = self.game.state_layer
        cell = read_with(self.reader, action)
        complaint = complaint_about(cell, state)
        move = cell[0] * self.config.width + cell[1] if cell and is_on_board(cell, state) else NO_MOVE
        _, reward, terminated, truncated, info = self._step(move)
        return self._prompt(complaint), reward, terminated, truncated, info | self._verdict(fault_of(cell, state))

    def _verdict(self, fault: str) -> dict[str, Any]:
        return {"invalid_reply": fault in ("no_cell", "off_board"), "why": fault}

    def _prompt(self, complaint: str) -> str:
        config = self.game.config
        return position_prompt(self.game.state_layer, config.mines, first_click=config.first_click, complaint=complaint)
