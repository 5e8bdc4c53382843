"""Old module paths that keep importing, because programs and pickles name them."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def redirect(old_package: str, new_package: str, new_names: dict[str, str]) -> None:
    """Make each old name under `old_package` import the module of its new name under `new_package`."""
    sys.meta_path.append(_Redirects({f"{old_package}.{old}": f"{new_package}.{new}" for old, new in new_names.items()}))


class _Redirects(MetaPathFinder, Loader):
    def __init__(self, new_paths: dict[str, str]) -> None:
        self._new_paths = new_paths

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname in self._new_paths else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._new_paths[module.__name__])
