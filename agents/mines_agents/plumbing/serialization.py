"""Sending an agent or a learner to another process, so that it runs there exactly as it would here.

A pickle names a class, and the other process imports that from the disk. But this process may run other code than
the disk holds, after an edit, a reload or a changed global. So the user's own modules travel by value.
"""

import os
import pickle
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from mines_env.plumbing.checks import InputError

_STANDARD_LIBRARY = (sysconfig.get_path("stdlib") + os.sep, sysconfig.get_path("platstdlib") + os.sep)
_INSTALLED = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")


class Serialized(NamedTuple):
    by_name: bytes
    by_value: bytes | None  # None where it would be the same.


def serialize(agent: Any, name: str) -> Serialized:
    try:
        by_name = cloudpickle.dumps(agent)
    except (TypeError, ValueError, RuntimeError, pickle.PicklingError) as error:
        raise InputError(f"{name} cannot be sent to another process ({error}): use workers=1") from error
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in _users_modules() if module.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        by_value = cloudpickle.dumps(agent)
    except Exception as error:  # A module's globals may be anything, and fail in any way.
        raise InputError(
            f"the code of {name} cannot be sent to other processes ({error}), and its files may hold "
            "other code than this process runs: use workers=1"
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return Serialized(by_name, None if by_value == by_name else by_value)


def deserialize(serialized: Serialized) -> Any:
    if serialized.by_value is not None:
        with suppress(Exception):  # This imports the modules, for their side effects, such as registering an id.
            pickle.loads(serialized.by_name)
    return pickle.loads(serialized.by_value or serialized.by_name)


def surroundings() -> tuple[Any, ...]:
    """What a worker takes over when it starts. Once this changes, workers that are waiting are out of date."""
    # A reload gives a module a new spec.
    code = [(module.__name__, id(module.__spec__), _edited(module)) for module in _users_modules()]
    return os.getpid(), Path.cwd(), tuple(sys.path), frozenset(os.environ.items()), frozenset(code)


def is_users_file(module_name: str, path: Any) -> bool:
    """Whether a module is Python code that is neither an installed library's nor ours."""
    if not (isinstance(path, str) and path.endswith(".py")):
        return False
    is_library = path.startswith(_STANDARD_LIBRARY) or any(folder in path for folder in _INSTALLED)
    return not is_library and module_name.partition(".")[0] not in ("mines_env", "mines_agents", "__main__")


def _users_modules() -> list[ModuleType]:
    found = []
    for name, module in list(sys.modules.items()):
        path = vars(module).get("__file__") if type(module) is ModuleType else None
        if is_users_file(name, path) and module.__name__ == name:
            found.append(module)
    return found


def _edited(module: ModuleType) -> int | None:
    with suppress(OSError):
        return Path(str(module.__file__)).stat().st_mtime_ns
    return None
