"""A user's own object, named as `module:name`."""

import importlib
import os
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from mines_env.plumbing.checks import InputError

_REFERENCE = re.compile(r"(\w+(?:\.\w+)*):(\w+(?:\.\w+)*)")


def is_reference(name: object) -> bool:
    """Whether it has the form `module:name`. A folder of that name comes first."""
    return isinstance(name, str) and bool(_REFERENCE.fullmatch(name)) and not Path(name).is_dir()


def import_reference(reference: str) -> Any:
    """An error inside the user's module is theirs to see, and keeps its traceback."""
    module_name, _, path = reference.partition(":")
    here = os.fspath(Path.cwd())
    if here not in sys.path:
        sys.path.append(here)  # Last, so that no file here takes the place of a library.
    importlib.invalidate_caches()  # A notebook may have just written the file.
    try:
        return pkgutil.resolve_name(reference)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        advice = ". Leave out the .py" if module_name.endswith(".py") else ""
        raise InputError(f"{reference}: no module {module_name!r} is installed or in this folder{advice}") from None
    except AttributeError:
        if module_name not in sys.modules:
            raise
        file = getattr(sys.modules[module_name], "__file__", None)
        raise InputError(f"{reference}: {file or module_name} has no {path!r}") from None
