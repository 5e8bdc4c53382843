"""What this process runs in: a notebook's kernel, and variables for libraries that take a setting in no other way."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def kernel_shell() -> Any:
    """IPython's shell, or None outside a notebook."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    return shell if hasattr(shell, "kernel") else None


class NotebookLine:
    """One line of a cell's output. Each message takes the place of the last."""

    def __init__(self) -> None:
        self._shown: Any = None

    def say(self, message: str) -> None:
        from IPython.display import display

        if self._shown is None:
            self._shown = display({"text/plain": message}, raw=True, display_id=True)
        else:
            self._shown.update({"text/plain": message}, raw=True)


def set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


@contextmanager
def with_variable(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    set_variable(name, value)
    try:
        yield
    finally:
        set_variable(name, before)
