"""Results as Markdown, ready for the docs."""

import os
import platform
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path


def machine() -> str:
    facts = Path("/proc/cpuinfo")
    names = (
        [line.partition(": ")[2] for line in facts.read_text().splitlines() if line.startswith("model name")]
        if facts.exists()
        else []
    )
    packages = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "gymnasium"))
    processor = names[0] if names else platform.processor()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}, {packages}"


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n## {title}\n")
    print(f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
