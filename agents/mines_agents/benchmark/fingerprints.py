"""A hash of a learner's code, so that one card never holds the trials of two learners.

It covers the learner's file, the user's own files that this imports, and the values that the learner was made with.
A notebook has no file. There it covers the functions, classes and values that the learner names.
"""

import argparse
import dataclasses
import dis
import functools
import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from mines_agents.benchmark.sources import has_file, sources_of
from mines_agents.scoring.shipping import is_users_file

_PLAIN = (type(None), bool, int, float, complex, str, bytes)


def fingerprint(learn: Any) -> str:
    """It is the same under any name of the module, and on any machine."""
    walk = _Walk()
    parts = list(walk.learner(learn))
    return hashlib.sha256("\0".join(parts + sorted(walk.sources)).encode()).hexdigest()


class _Walk:
    """Its methods give the words that describe a value, and gather the files on the way."""

    def __init__(self) -> None:
        self.sources: set[str] = set()
        self._files: set[str | None] = set()
        self._seen: dict[int, Any] = {}  # It holds the values, so that no id is used again.

    def learner(self, learn: Any) -> Iterator[str]:
        if isinstance(learn, functools.partial):
            yield from self.learner(learn.func)
            yield from self._value((learn.args, learn.keywords))
        elif isinstance(learn, FunctionType):
            yield from self._function(learn)
        elif isinstance(learn, MethodType):
            yield from self.learner(learn.__func__)
            yield from self.learner(learn.__self__)
        else:
            yield from self._class(type(learn))
            yield from self._constants(getattr(learn, "__dict__", {}))

    def _value(self, value: Any) -> Iterator[str]:
        if isinstance(value, _PLAIN):
            yield repr(value)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            yield from self._parts(value)

    def _parts(self, value: Any) -> Iterator[str]:
        if isinstance(value, tuple | list):
            for item in value:
                yield from self._value(item)
        elif isinstance(value, dict):
            yield from self._value(list(value.items()))
        elif isinstance(value, set | frozenset):
            yield from sorted(repr(item) for item in value if isinstance(item, _PLAIN))
        elif isinstance(value, CodeType):
            yield from self._value((value.co_code, value.co_names, value.co_consts))
        elif isinstance(value, functools.partial):
            yield from self._value((value.func, value.args, value.keywords))
        elif isinstance(value, property):
            yield from self._value(value.fget)
        elif isinstance(value, staticmethod | classmethod):
            yield from self._value(value.__func__)
        elif isinstance(value, FunctionType | type | ModuleType):
            yield from self._definition(value)
        else:
            yield from self._value(type(value))
            if _holds_settings(value):
                yield from self._value(getattr(value, "__dict__", None))

    def _definition(self, value: FunctionType | type | ModuleType) -> Iterator[str]:
        module = inspect.getmodule(value)
        if module is not None and not self._is_users(module):
            yield value.__name__
        elif isinstance(value, ModuleType):
            self._read(value)
        elif isinstance(value, type):
            yield from self._class(value)
        else:
            yield from self._function(value)

    def _function(self, function: FunctionType) -> Iterator[str]:
        yield function.__qualname__
        module = sys.modules.get(function.__module__)
        named = {name: function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__}
        if self._read(module):
            yield from self._constants(named)  # They may have been set since the file was read.
        else:
            yield from self._value(named)
        if not has_file(module) or function.__name__ == "<lambda>":
            yield from self._value(function.__code__)
        yield from self._value((function.__defaults__, function.__kwdefaults__))
        yield from self._constants(_closure(function))

    def _class(self, kind: type) -> Iterator[str]:
        yield kind.__qualname__
        if not self._read(sys.modules.get(kind.__module__)):
            members = {name: value for name, value in vars(kind).items() if name[0] != "_" or callable(value)}
            yield from self._value((kind.__bases__, members))

    def _constants(self, values: dict[str, Any]) -> Iterator[str]:
        """Lists and the like are left out, since a learner may fill them as it runs."""
        for name, value in values.items():
            if _is_constant(value):
                yield name
                yield from self._value(value)

    def _is_users(self, module: ModuleType) -> bool:
        """The learner's own file counts as the user's wherever it lies."""
        path = getattr(module, "__file__", None)
        return module.__name__ == "__main__" or path in self._files or is_users_file(module.__name__, path)

    def _read(self, module: ModuleType | None) -> bool:
        if module is None or not has_file(module):
            return False
        if module.__file__ not in self._files:
            self._files.add(module.__file__)
            self.sources |= sources_of(module)
        return True


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    is_code = isinstance(value, FunctionType | type | functools.partial)
    return isinstance(value, _PLAIN) or is_code or _holds_settings(value)


def _holds_settings(value: Any) -> bool:
    return dataclasses.is_dataclass(value) or isinstance(value, argparse.Namespace | SimpleNamespace)


def _names(code: CodeType) -> list[str]:
    inner = [name for part in code.co_consts if isinstance(part, CodeType) for name in _names(part)]
    own = [step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    return sorted({*own, *inner})


def _closure(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            values[name] = cell.cell_contents
    return values
