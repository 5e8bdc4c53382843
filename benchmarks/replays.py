"""What our workloads and the peers' share, and the process that times one of them.

`python -m benchmarks.replays MODULE FUNCTION KEYWORDS CORES` prepares a replay, and then answers each
line on standard input with the moves a second of one run. It needs NumPy alone, so peers can run it.
"""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

SECONDS_A_RUN = 0.4


class Replay(NamedTuple):
    """`rewind` is not timed, and `play` is. `moves` leaves out the steps that only reset a slot."""

    rewind: Callable[[], Any]
    play: Callable[[], Any]
    moves: int


def random_choices(allowed: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each row of bool (boards, cells), one allowed cell, each equally likely."""
    picks = (random.random(len(allowed)) * allowed.sum(axis=1)).astype(np.int16)
    return (allowed.cumsum(axis=1, dtype=np.int16) > picks[:, None]).argmax(axis=1)


def moves_a_second(replay: Replay) -> float:
    seconds = 0.0
    moves = 0.0
    while seconds < SECONDS_A_RUN:
        replay.rewind()
        started = time.perf_counter()
        replay.play()
        seconds += time.perf_counter() - started
        moves += replay.moves
    return moves / seconds


def serve(module: str, function: str, keywords: str, cores: str) -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    answers = sys.stdout
    sys.stdout = sys.stderr
    replay = getattr(importlib.import_module(f"benchmarks.{module}"), function)(**json.loads(keywords))
    for _ in sys.stdin:
        print(moves_a_second(replay), file=answers, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
