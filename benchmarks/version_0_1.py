"""Version 0.1, from the clone's git history, to time today's code against."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PYTHON = [sys.executable, "-P"]  # Without the current folder on its path, which would hide the old code.
_COMMIT = "17a50a8"


@functools.cache
def _extracted() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    archive = subprocess.check_output(["git", "archive", _COMMIT, "mines_env", "agents"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder.name], input=archive, check=True)
    return folder


def old_code() -> Path:
    return Path(_extracted().name)


def environment(is_old: bool) -> dict[str, str]:
    """For a `PYTHON` that imports one version's packages, and today's benchmarks."""
    code = old_code() if is_old else ROOT
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (code, code / "agents", ROOT)))}
