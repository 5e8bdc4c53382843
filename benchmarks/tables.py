"""Results as Markdown, ready for the docs."""

import platform
import statistics
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

import joblib


def machine() -> str:
    facts = Path("/proc/cpuinfo")
    names = (
        [line.partition(": ")[2] for line in facts.read_text().splitlines() if line.startswith("model name")]
        if facts.exists()
        else []
    )
    packages = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "gymnasium"))
    processor = names[0] if names else platform.processor()
    return f"{processor}, {joblib.cpu_count()} cores, Python {platform.python_version()}, {packages}"


def spread(values: Sequence[float], show: Callable[[float], str] = "{:.3g}".format) -> str:
    """The median and the range."""
    return f"{show(statistics.median(values))} ({show(min(values))} to {show(max(values))})"


def spread_of_ratios(values: Sequence[float], others: Sequence[float]) -> str:
    return spread([value / other for value, other in zip(values, others, strict=True)], _times)


def _times(ratio: float) -> str:
    return f"{ratio:.3g}x" if ratio < 100 else f"{ratio:,.0f}x"


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n## {title}\n")
    print(f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
