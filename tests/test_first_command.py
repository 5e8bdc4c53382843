"""What `make run` does before it trains."""

import runpy
import subprocess
import sys

import pytest

from examples import ROOT

CHECK = ROOT / ".ci" / "check_platform.py"
problem = runpy.run_path(str(CHECK))["problem"]


@pytest.mark.parametrize(
    ("python", "macos", "processor", "words"),
    [
        ((3, 10), "", "x86_64", "PYTHON=python3.13"),
        ((3, 15), "", "x86_64", "This is Python 3.15"),
        ((3, 12), "15.1", "x86_64", "Intel Macs"),
        ((3, 12), "13.7.1", "arm64", "This is macOS 13.7.1"),
    ],
)
def test_a_platform_without_the_pinned_wheel_is_told_so(python, macos, processor, words):
    assert words in problem(python, macos, processor)


@pytest.mark.parametrize("platform", [((3, 11), "", "x86_64"), ((3, 14), "", "aarch64"), ((3, 13), "14.0", "arm64")])
def test_the_others_pass(platform):
    assert problem(*platform) == ""


def test_the_check_speaks_of_the_pinned_version_and_passes_here():
    pin = (ROOT / "constraints.txt").read_text().strip().removeprefix("torch==").removesuffix(".0")
    assert f"PyTorch {pin} " in problem((3, 15), "", "x86_64")
    assert subprocess.run([sys.executable, CHECK], check=False).returncode == 0
