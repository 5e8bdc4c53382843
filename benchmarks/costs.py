"""Start-up time, memory, and the environment's share of training."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gymnasium
import numpy as np

from benchmarks.tables import print_table, spread
from mines_env import Configuration

FIRST_STEP = """
import time, gymnasium
started = time.perf_counter()
env = gymnasium.make("mines_env:Minesweeper-v0")
env.reset()
env.step(0)
print(time.perf_counter() - started)
"""
FIRST_GAME = """
import sys, time
from mines_agents import evaluate, load_agent
from mines_env import Configuration
started = time.perf_counter()
evaluate(load_agent(sys.argv[1]), Configuration.from_level("beginner"), games=1)
print(time.perf_counter() - started)
"""


TURNS = 3


def seconds_of(arguments: list[str], cache: str) -> float:
    return float(
        subprocess.check_output([sys.executable, "-c", *arguments], env=os.environ | {"NUMBA_CACHE_DIR": cache})
    )


def first_use() -> Iterator[list[str]]:
    """Each with an empty cache of its own."""
    uses = {"Import, make, reset and one step, beyond `import gymnasium`": [FIRST_STEP]}
    uses |= {f"The first game of `{name}`": [FIRST_GAME, name] for name in ("ppo", "greedy", "solver")}
    for name, arguments in uses.items():
        seconds = []
        for _ in range(TURNS):
            with tempfile.TemporaryDirectory() as cache:
                seconds.append(seconds_of(arguments, cache))
        yield [name, spread(seconds)]


def start_up() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as cache:
        _, *warm = (seconds_of([FIRST_STEP], cache) for _ in range(6))
    yield ["The first step, with the code in the cache", f"{statistics.median(warm):.2f} s"]
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.check_output([Path(sys.executable).with_name("mines"), "--help"])
        seconds.append(time.perf_counter() - started)
    yield ["`mines --help`", f"{statistics.median(seconds):.2f} s"]


def memory() -> Iterator[list[str]]:
    envs = gymnasium.make_vec("Minesweeper-Expert-v0", 1024)
    random = np.random.default_rng(0)
    envs.reset(seed=0)
    peaks = []
    for steps in (100, 10_000):
        for _ in range(steps):
            envs.step(random.integers(480, size=1024))
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    yield ["Growth of peak memory over ten million steps", f"{peaks[1] / peaks[0] - 1:.1%}"]
    for level in ("beginner", "expert"):
        tracemalloc.start()
        envs = gymnasium.make_vec("Minesweeper-v0", 65_536, level=level)
        held = tracemalloc.get_traced_memory()[0] / 65_536 / Configuration.from_level(level).cells
        tracemalloc.stop()
        yield [f"A batch of {level.capitalize()} boards, outputs aside", f"{held:.1f} bytes a cell"]


def training_share() -> Iterator[list[str]]:
    from mines_agents import MixedBoards, train

    spent = 0.0

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            nonlocal spent
            started = time.perf_counter()
            result = method(*arguments)
            spent += time.perf_counter() - started
            return result

        return call

    with tempfile.TemporaryDirectory() as folder, patch.object(MixedBoards, "step", timed(MixedBoards.step)):
        recipe = train(folder, Configuration.from_level("beginner"), minutes=0.5)
    yield ["The environment and its adapters, in `mines train`", f"{spent / recipe.seconds_done:.1%} of the time"]


if __name__ == "__main__":
    print_table("First use", ["With an empty cache", "Seconds"], first_use())
    print_table("Costs", ["What", "Measured"], [*start_up(), *memory(), *training_share()])
