"""Ctrl-C and SIGTERM. Either one stops the work at once, unless that work is inside `uninterrupted`."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

_holding: list[threading.Event] = []  # One for each block of `uninterrupted` that is running.


@contextmanager
def uninterrupted() -> Iterator[threading.Event]:
    """Hold the first signal back until the block has ended. A second one ends the block at once.

    The first also sets the event that this yields, so that a long block can save its work and end early.
    """
    asked_to_stop = threading.Event()
    held: list[int] = []

    def hold(number: int, _frame: Any) -> None:
        if held:
            raise KeyboardInterrupt
        held.append(number)
        asked_to_stop.set()

    _holding.append(asked_to_stop)
    try:
        with handled_by(hold):
            yield asked_to_stop
    finally:
        _holding.remove(asked_to_stop)
        if held:
            _pass_on(held[0])


def is_holding() -> bool:
    """Whether work is running that a first signal must wait for."""
    return bool(_holding)


@contextmanager
def handled_by(handler: Callable[[int, Any], None]) -> Iterator[None]:
    """Hand both signals to `handler` for a while. Other threads get no signals, so there this does nothing."""
    before = {}
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            # A signal that is ignored stays so, and a handler that Python did not set could not be put back.
            if signal.getsignal(number) not in (None, signal.SIG_IGN):
                before[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def _pass_on(number: int) -> None:
    handler = signal.getsignal(number)
    if callable(handler):
        handler(number, None)  # To raise the signal again would make it count twice.
    else:
        signal.raise_signal(number)
