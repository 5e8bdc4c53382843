"""Ctrl-C and SIGTERM around work that must not be cut in two."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def handling_stops(handler: Callable[[int, Any], None]) -> Iterator[None]:
    """Hand both signals to `handler` for a while. Other threads get no signals, so there this does nothing."""
    is_main = threading.current_thread() is threading.main_thread()
    # A signal that is ignored stays so, and a handler that Python did not set could not be put back.
    numbers = [number for number in STOP_SIGNALS if is_main and signal.getsignal(number) not in (None, signal.SIG_IGN)]
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold both signals back until the block has ended."""
    held: list[int] = []
    try:
        with handling_stops(lambda number, _: held.append(number)):
            yield
    finally:
        for number in held:
            handler = signal.getsignal(number)
            handler(number, None) if callable(handler) else signal.raise_signal(number)


@contextmanager
def stop_on_request() -> Iterator[threading.Event]:
    """The first signal sets an event, and is raised once the block has ended. A second is raised at once."""
    requested = threading.Event()

    def request(*_: Any) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    with handling_stops(request):
        yield requested
    if requested.is_set():
        raise KeyboardInterrupt
