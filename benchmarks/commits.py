"""The code of an earlier commit, to be run in turns with the present code."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def checked_out(commit: str) -> Path:
    """A folder with that commit's code. It is kept, and with it what Numba has compiled there."""
    folder = ROOT / "build" / "commits" / commit
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch) / "code.tar"
            subprocess.run(["git", "archive", "--output", archive, commit, "mines_env", "agents"], cwd=ROOT, check=True)
            shutil.unpack_archive(archive, folder)
    return folder


def variables_for(code: Path) -> dict[str, str]:
    """With these, `python -P` imports our packages from the folder `code`, and the benchmarks from here."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [code, code / "agents", ROOT]))}


def output_of(program: str, code: Path, *arguments: object) -> bytes:
    """Run a program in a process of its own."""
    return subprocess.check_output([sys.executable, "-P", "-c", program, *map(str, arguments)], env=variables_for(code))
