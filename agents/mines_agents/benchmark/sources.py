"""The text of a learner's file, and of the user's own files that it imports."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, find_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from mines_agents.scoring.shipping import is_users_file


def has_file(module: ModuleType | None) -> bool:
    path = getattr(module, "__file__", None)
    return isinstance(path, str) and path.endswith(".py") and Path(path).is_file()


def sources_of(module: ModuleType) -> set[str]:
    own = _text(module.__file__)
    sources = {module.__file__: _without_run_options(own, module)}
    waiting = list(_users_imports(own, module.__package__))
    while waiting:
        spec = waiting.pop()
        if spec.origin not in sources:
            sources[spec.origin] = _text(spec.origin)
            waiting += _users_imports(sources[spec.origin], spec.parent)
    return set(sources.values())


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
