"""Exports that load on first use, so that importing a package loads neither Numba nor PyTorch."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def lazy_exports(package: str, homes: dict[str, list[str]]) -> Callable[[str], Any]:
    """A module-level `__getattr__`. `homes` lists the names that each submodule gives."""
    home_of = {name: home for home, names in homes.items() for name in names}

    def load(name: str) -> Any:
        if name in homes:
            return importlib.import_module(f"{package}.{name}")
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{home_of[name]}"), name)

    return load


class MissingExtraError(ImportError):
    """A feature needs an optional dependency that is not installed."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs {error.name}, which comes with the extra {extra!r}: "
            f'run pip install ".[{extra}]" in a clone of mines-env'
        ) from error
