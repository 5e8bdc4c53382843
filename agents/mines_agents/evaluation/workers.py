"""Where games are played: here, in local processes, or on a Ray cluster. Results come back in order."""

import socket
import warnings
from collections import deque
from collections.abc import Generator, Sequence
from typing import Any
from urllib.parse import urlsplit

from mines_agents.evaluation.playing import Deal, play_games
from mines_agents.evaluation.results import GameRecord
from mines_env._support.checks import InputError
from mines_env._support.extras import needs_extra

Played = Generator[list[GameRecord], None, None]

_CONNECT_SECONDS = 5
_TASKS_IN_FLIGHT_A_CPU = 4


def play_locally(agent: Any, deals: Sequence[Deal], diagnose: bool, workers: int) -> Played:
    if min(workers, len(deals)) <= 1:
        yield from (play_games(agent, deal, diagnose) for deal in deals)
        return
    import joblib

    pool = joblib.Parallel(n_jobs=workers, return_as="generator", batch_size=1, max_nbytes=None)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*tasks which were still being processed.*")  # Expected after Ctrl-C.
        yield from pool(joblib.delayed(play_games)(agent, deal, diagnose) for deal in deals)


def play_on_ray(agent: Any, deals: Sequence[Deal], diagnose: bool, address: str) -> Played:
    """Ray plays a deal again if its worker dies, and a deal always gives the same games."""
    _require_answer(address)
    with needs_extra("ray", "evaluating on a cluster"):
        import ray

    was_connected = ray.is_initialized()
    if not was_connected:
        ray.init(address=address, logging_level="error", log_to_driver=False)
    waiting: deque[Any] = deque()
    try:
        task, shared_agent = ray.remote(max_retries=10)(play_games), ray.put(agent)
        most_waiting = _TASKS_IN_FLIGHT_A_CPU * max(1, int(ray.cluster_resources().get("CPU", 1)))
        for deal in deals:
            waiting.append(task.remote(shared_agent, deal, diagnose))
            if len(waiting) >= most_waiting:
                yield ray.get(waiting.popleft())
        while waiting:
            yield ray.get(waiting.popleft())
    finally:
        for unfinished in waiting:
            ray.cancel(unfinished)
        if not was_connected:
            ray.shutdown()


def _require_answer(address: str) -> None:
    """Ray itself would retry a dead address for minutes."""
    if not isinstance(address, str):
        raise TypeError(f"ray must be a cluster's address as 'HOST:PORT', got {address!r}")
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if host is None or port is None:
        raise InputError(f"ray must be a cluster's address as 'HOST:PORT', got {address!r}")
    try:
        with socket.create_connection((host, port), timeout=_CONNECT_SECONDS) as connection:
            connection.recv(1)  # Ray's servers speak first, so silence means a hung head or another program.
    except OSError as error:
        raise ConnectionError(f"no Ray cluster answers at {address}: {error.strerror or error}") from None
