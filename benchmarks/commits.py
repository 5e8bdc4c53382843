"""The code of an earlier commit, to be run in turns with the present code."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def check_out(commit: str, folder: Path) -> None:
    archive = folder / "code.tar"
    subprocess.run(["git", "archive", "--output", archive, commit, "mines_env", "agents"], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, folder)


def output_of(program: str, code: Path, *arguments: object) -> bytes:
    """Run a program in a process of its own, which imports our packages from the folder `code`."""
    paths = os.pathsep.join([str(code), str(code / "agents")])
    command = [sys.executable, "-P", "-c", program, *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths})
