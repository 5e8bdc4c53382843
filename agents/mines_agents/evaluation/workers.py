"""Where games are played: here, or in other processes. Results come back in order."""

import functools
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from multiprocessing import resource_tracker
from typing import Any

from mines_agents.evaluation.playing import Deal, Player, play_games
from mines_agents.evaluation.results import GameRecord
from mines_agents.evaluation.shipping import pack, play_parcel, surroundings
from mines_env.shared.signals import uninterrupted

Played = Generator[list[GameRecord], None, None]

DEALS_AHEAD_A_WORKER = 2
_MOST_DEATHS_IN_A_ROW = 3
_IDLE_SECONDS = 300  # Workers wait this long for the next evaluation, with their code loaded.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Without this, a new Python looks in the current folder first, and would run a random.py that lies there.
_SAFE_PATH = "PYTHONSAFEPATH"


class WorkerError(OSError):
    """Workers keep being killed."""


def play_locally(agent: Player, deals: Iterable[Deal], diagnose: bool, workers: int) -> Played:
    """A deal whose worker dies is played again, and always gives the same games."""
    deals = iter(deals)
    waiting = deque(islice(deals, 2))
    if min(workers, len(waiting)) <= 1:
        yield from (play_games(agent, deal, diagnose) for deal in chain(waiting, deals))
        return
    from joblib.externals.loky import BrokenProcessPool

    futures: deque[Any] = deque()  # For the first of `waiting`.
    parcel, key, deaths = pack(agent), (workers, surroundings()), 0
    try:
        while waiting:
            try:
                waiting.extend(islice(deals, DEALS_AHEAD_A_WORKER * workers - len(waiting)))
                for deal in islice(waiting, len(futures), None):
                    with uninterrupted():
                        futures.append(_pool(*key).submit(play_parcel, parcel, deal, diagnose))
                games = futures[0].result()
            except BrokenProcessPool as error:
                if (deaths := deaths + 1) == _MOST_DEATHS_IN_A_ROW:
                    raise WorkerError(f"workers died {deaths} times on the same games: {error}") from error
                futures.clear()
                _end_workers(key)
                continue
            waiting.popleft()
            futures.popleft()
            deaths = 0
            yield games
    finally:
        if waiting:
            _await_dispatch(futures)
            _end_workers(key)


@functools.lru_cache(maxsize=1)  # The workers of a pool that is dropped end by themselves.
def _pool(workers: int, _surroundings: tuple[Any, ...]) -> Any:
    return new_pool(workers, sharing=workers)


def new_pool(workers: int, sharing: int) -> Any:
    """Processes that end with this one. Each limits its threads to its share of the cores, among `sharing`."""
    import joblib

    # joblib's own `Parallel` can neither start a worker's watch nor go on after a death.
    from joblib.externals.loky import ProcessPoolExecutor

    threads = str(max(1, joblib.cpu_count() // sharing))  # It heeds the limits of Slurm and Docker.
    variables = {name: os.environ.get(name, threads) for name in _THREAD_LIMITS}
    variables[_SAFE_PATH] = "1"
    arguments = (os.getpid(), os.environ.get(_SAFE_PATH))
    with _safe_path():  # The processes that clean up after workers start here, and take no variables from us.
        if os.name == "posix":
            resource_tracker.ensure_running()
        return ProcessPoolExecutor(
            workers, timeout=_IDLE_SECONDS, initializer=_serve, initargs=arguments, env=variables
        )


@contextmanager
def _safe_path() -> Iterator[None]:
    before = os.environ.get(_SAFE_PATH)
    _set_safe_path("1")
    try:
        yield
    finally:
        _set_safe_path(before)


def _set_safe_path(value: str | None) -> None:
    if value is None:
        os.environ.pop(_SAFE_PATH, None)
    else:
        os.environ[_SAFE_PATH] = value


def _await_dispatch(futures: Iterable[Any]) -> None:
    """Loky's own thread fails, with a traceback, if it is shut down with work that it has yet to hand out."""
    for _ in range(50):
        if all(future.running() or future.done() for future in futures):
            return
        time.sleep(0.01)


def _end_workers(key: tuple[int, tuple[Any, ...]]) -> None:
    _pool(*key).shutdown(kill_workers=True)
    _pool.cache_clear()


def _serve(parent: int, safe_path: str | None) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):  # On Windows, `os.getppid` does not change when the parent ends.
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    _set_safe_path(safe_path)  # For any program that the user's agent starts.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
