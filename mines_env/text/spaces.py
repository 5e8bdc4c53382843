"""The spaces of prompts and replies."""

import string
from collections.abc import Callable, Sequence
from typing import Any

from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory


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
