"""A hash of a learner's text, so that one card never holds the trials of two learners."""

import ast
import functools
import hashlib
import inspect
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, find_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from mines_agents.plumbing.serialization import is_users_file


def is_plain_function(learn: Any) -> bool:
    """Whether it stands at the top level of a file. Any other learner can have settings that its text does not show."""
    if not inspect.isfunction(learn) or learn.__closure__:
        return False
    module = inspect.getmodule(learn)
    return _has_file(module) and getattr(module, learn.__qualname__, None) is learn


def learner_hash(learn: Any) -> str:
    """Of its name, its file, and the user's own files that this imports. It is empty if its text cannot be read.

    A notebook has no file, so there the function's own text stands for it. The module's name does not count.
    """
    function = _function_of(learn)
    module: Any = inspect.getmodule(function)
    try:
        texts = _texts_of_file(module) if _has_file(module) else _texts_of_cell(function)
    except (OSError, TypeError, SyntaxError):
        return ""
    return hashlib.sha256("\0".join([function.__qualname__, *sorted(texts)]).encode()).hexdigest()


def _function_of(learn: Any) -> Any:
    if isinstance(learn, functools.partial):
        return _function_of(learn.func)
    return inspect.unwrap(learn if inspect.isroutine(learn) else type(learn).__call__)


def _has_file(module: ModuleType | None) -> bool:
    path = getattr(module, "__file__", None)
    return isinstance(path, str) and path.endswith(".py") and Path(path).is_file()


def _texts_of_file(module: ModuleType) -> set[str]:
    own = _text(module.__file__)
    texts = _texts_by_path(_users_imports(own, module.__package__))
    texts[module.__file__] = _without_run_options(own, module)
    return set(texts.values())


def _texts_of_cell(function: Any) -> set[str]:
    own = textwrap.dedent(inspect.getsource(function))
    imported = list(_users_imports(own, None))
    for value in inspect.getclosurevars(function).globals.values():  # Another cell may have imported it.
        module = inspect.getmodule(value)
        if module is not None and module.__spec__ is not None:
            imported += _users_modules_in(module.__spec__.name)
    return {own, *_texts_by_path(imported).values()}


def _texts_by_path(modules: Iterable[ModuleSpec]) -> dict[str | None, str]:
    """Of these modules, and of the user's own that they import."""
    texts: dict[str | None, str] = {}
    waiting = list(modules)
    while waiting:
        spec = waiting.pop()
        if spec.origin not in texts:
            texts[spec.origin] = _text(spec.origin)
            waiting += _users_imports(texts[spec.origin], spec.parent)
    return texts


def _text(path: Any) -> str:
    return decode_source(Path(path).read_bytes())


def _users_imports(source: str, package: str | None) -> Iterator[ModuleSpec]:
    """They are read from the text, so that an import inside a function counts before it has run."""
    for node in ast.walk(ast.parse(source)):
        for name in _imported_names(node):
            with suppress(ImportError, ValueError):
                yield from _users_modules_in(resolve_name(name, package))


def _imported_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        parent = "." * node.level + (f"{node.module}." if node.module else "")
        return [parent + alias.name for alias in node.names]
    return []


def _users_modules_in(name: str) -> Iterator[ModuleSpec]:
    """Those along a dotted name. It stops at a library, since a look into a package imports it."""
    parts = name.split(".")
    for length in range(1, len(parts) + 1):
        spec = find_spec(".".join(parts[:length]))
        if spec is None:
            return
        if is_users_file(spec.name, spec.origin):
            yield spec
        elif spec.origin is not None:  # A plain folder of modules has none.
            return


def _without_run_options(source: str, module: ModuleType) -> str:
    """A script may gain `resume=True` or more `workers`, and still hold the same learner."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and _is_run(node.func, module):
            learners = node.args[:1] + [keyword.value for keyword in node.keywords if keyword.arg == "learn"]
            call = ast.get_source_segment(source, node) or ""
            return _without_run_options(source.replace(call, f"[{', '.join(map(ast.unparse, learners))}]"), module)
    return source


def _is_run(callee: ast.expr, module: ModuleType) -> bool:
    names = ast.unparse(callee).split(".")
    if names[-1] != "run":
        return False
    found: Any = module
    for name in names:
        found = getattr(found, name, None)
    return getattr(found, "__module__", None) == "mines_agents.benchmark.running"
