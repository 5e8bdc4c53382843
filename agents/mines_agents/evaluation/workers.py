"""Where games are played: here, in other processes, or on a Ray cluster. Results come back in order."""

import functools
import os
import socket
import time
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mines_agents.evaluation.chunks import Chunk
from mines_agents.evaluation.games import play_games
from mines_agents.evaluation.players import Player
from mines_agents.evaluation.results import GameRecord
from mines_agents.plumbing.processes import new_pool
from mines_agents.plumbing.serialization import Serialized, deserialize, serialize, surroundings
from mines_agents.plumbing.signals import uninterrupted
from mines_env.plumbing.checks import InputError, needs_extra

GameStream = Generator[list[GameRecord], None, None]

CHUNKS_AHEAD_A_WORKER = 2
_MOST_DEATHS_IN_A_ROW = 3


_CONNECT_SECONDS = 5
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"  # How every gRPC client begins.
_CLIENT_PREFIX = "ray://"
_FORMS = "ray must be a cluster's address as 'HOST:PORT' or 'ray://HOST:PORT'"


class WorkerError(OSError):
    """Workers keep being killed."""


def play_locally(agent: Player, chunks: Iterable[Chunk], diagnose: bool, workers: int) -> GameStream:
    """A chunk whose worker dies is played again, and always gives the same games."""
    chunks = iter(chunks)
    waiting = deque(islice(chunks, 2))
    if min(workers, len(waiting)) <= 1:
        yield from (play_games(agent, chunk, diagnose) for chunk in chain(waiting, chunks))
        return
    from joblib.externals.loky import BrokenProcessPool

    futures: deque[Any] = deque()  # For the first of `waiting`.
    serialized = serialize(agent, agent.name)
    key = (workers, surroundings())
    deaths = 0
    try:
        while waiting:
            try:
                waiting.extend(islice(chunks, CHUNKS_AHEAD_A_WORKER * workers - len(waiting)))
                for chunk in islice(waiting, len(futures), None):
                    with uninterrupted():
                        futures.append(_pool(*key).submit(play_serialized, serialized, chunk, diagnose))
                games = futures[0].result()
            except BrokenProcessPool as error:
                deaths += 1
                if deaths == _MOST_DEATHS_IN_A_ROW:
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


def play_serialized(player: Serialized, chunk: Chunk, diagnose: bool) -> list[GameRecord]:
    return play_games(deserialize(player), chunk, diagnose)


@functools.lru_cache(maxsize=1)  # The workers of a pool that is dropped end by themselves.
def _pool(workers: int, _surroundings: tuple[Any, ...]) -> Any:
    return new_pool(workers, sharing=workers)


def _await_dispatch(futures: Iterable[Any]) -> None:
    """Loky's own thread fails, with a traceback, if it is shut down with work that it has yet to hand out."""
    for _ in range(50):
        if all(future.running() or future.done() for future in futures):
            return
        time.sleep(0.01)


def _end_workers(key: tuple[int, tuple[Any, ...]]) -> None:
    _pool(*key).shutdown(kill_workers=True)
    _pool.cache_clear()


def play_on_ray(agent: Player, chunks: Iterable[Chunk], diagnose: bool, address: str) -> GameStream:
    """Ray plays a chunk again if its worker or node dies, and a chunk always gives the same games."""
    host = _require_answer(address)
    with needs_extra("ray", "evaluating on a cluster"):
        import ray

    was_connected = ray.is_initialized()
    if not was_connected:
        if not address.startswith(_CLIENT_PREFIX):
            _require_node(address, host)
        ray.init(address=address, logging_level="error", log_to_driver=False)
    waiting: deque[Any] = deque()
    try:
        task = ray.remote(max_retries=10)(play_serialized)
        shared_agent = ray.put(serialize(agent, agent.name))
        most_waiting = CHUNKS_AHEAD_A_WORKER * max(1, int(ray.cluster_resources().get("CPU", 1)))
        for chunk in chunks:
            waiting.append(task.remote(shared_agent, chunk, diagnose))
            if len(waiting) >= most_waiting:
                yield ray.get(waiting.popleft())
        while waiting:
            yield ray.get(waiting.popleft())
    finally:
        for unfinished in waiting:
            ray.cancel(unfinished)
        if not was_connected:
            ray.shutdown()


def _require_answer(address: str) -> str:
    """Return the host. Ray itself would retry a dead address for minutes."""
    if not isinstance(address, str):
        raise TypeError(f"{_FORMS}, got {address!r}")
    try:
        parts = urlsplit("//" + address.removeprefix(_CLIENT_PREFIX))
        host = parts.hostname
        port = parts.port
    except ValueError:
        host = None
        port = None
    if host is None or port is None:
        raise InputError(f"{_FORMS}, got {address!r}")
    try:
        with socket.create_connection((host, port), timeout=_CONNECT_SECONDS) as connection:
            if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):  # With TLS it waits for Ray's client.
                connection.sendall(_GREETING)
                with suppress(ConnectionResetError):
                    connection.recv(1)  # Silence means a hung head, or another program.
    except OSError as error:
        raise ConnectionError(f"no Ray cluster answers at {address}: {error.strerror or error}") from None
    return host


def _require_node(address: str, host: str) -> None:
    """Ray itself would wait a minute for this machine's node."""
    import psutil

    if not any(Path(process.info["name"] or "").stem == "raylet" for process in psutil.process_iter(["name"])):
        raise InputError(
            f"this machine is not a node of the cluster at {address}: give the head's client address, by default "
            f"{_CLIENT_PREFIX}{host}:10001, or first join it with: ray start --address={address} --num-cpus=0"
        )
