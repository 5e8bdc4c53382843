"""The notebook's kernel, if this process is one."""

import sys
from typing import Any


def kernel_shell() -> Any:
    """IPython's shell, or None outside a notebook."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    return shell if hasattr(shell, "kernel") else None
