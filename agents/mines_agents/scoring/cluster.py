"""Playing games on a Ray cluster."""

import os
import socket
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mines_agents.agent import Player
from mines_agents.scoring.deals import Deal
from mines_agents.scoring.shipping import pack, play_parcel
from mines_agents.scoring.workers import DEALS_AHEAD_A_WORKER, Played
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.extras import needs_extra

_CONNECT_SECONDS = 5
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"  # How every gRPC client begins.
_CLIENT_PREFIX = "ray://"
_FORMS = "ray must be a cluster's address as 'HOST:PORT' or 'ray://HOST:PORT'"


def play_on_ray(agent: Player, deals: Iterable[Deal], diagnose: bool, address: str) -> Played:
    """Ray plays a deal again if its worker or node dies, and a deal always gives the same games."""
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
        task = ray.remote(max_retries=10)(play_parcel)
        shared_agent = ray.put(pack(agent))
        most_waiting = DEALS_AHEAD_A_WORKER * max(1, int(ray.cluster_resources().get("CPU", 1)))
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
