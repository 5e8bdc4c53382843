"""Tell the user, before anything is downloaded, if the pinned PyTorch has no wheel here. Any Python 3 can run this."""

import platform
import sys

OLDEST_PYTHON = (3, 11)
NEWEST_PYTHON = (3, 14)
OLDEST_MACOS = 14
WITHOUT_PYTORCH = "Everything but training works without PyTorch: pip install ."


def problem(python: "tuple[int, int]", macos: str, processor: str) -> str:
    """Why the install would fail, or nothing. `macos` is its version, and is empty on other systems."""
    if not OLDEST_PYTHON <= python <= NEWEST_PYTHON:
        return (
            f"This is Python {python[0]}.{python[1]}, and make needs 3.11 to 3.14, for which PyTorch 2.13 has wheels. "
            "Name another, as in: make run PYTHON=python3.13"
        )
    if macos and processor != "arm64":
        return f"PyTorch 2.13 has no wheel for Intel Macs, or for an Intel build of Python. {WITHOUT_PYTORCH}"
    if macos and int(macos.split(".")[0]) < OLDEST_MACOS:
        return f"This is macOS {macos}, and PyTorch 2.13 needs {OLDEST_MACOS} or newer. {WITHOUT_PYTORCH}"
    return ""


if __name__ == "__main__":
    sys.exit(problem(sys.version_info[:2], platform.mac_ver()[0], platform.machine()) or 0)
