"""Makes a command stop promptly on Ctrl-C or SIGTERM, with its finished work saved.

Python sees a signal only between its own instructions, and compiled code or a compiler can keep it waiting.
So a thread hears of each signal too, through a socket. It ends the process if the command is slow to stop.
"""

import _thread
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

INTERRUPTED = 130

_SECONDS_OF_GRACE = 1.0
_NOTICE = "mines: stopping, and saving any finished work. A second Ctrl-C ends it once that is safe."
_SHOW_CURSOR = "\x1b[?25h"  # A progress bar hides it.


class Watchdog:
    """Watches over one command.

    Attributes:
        rescue: Saves the finished work. It is called once, however the command fails or stops.
        was_asked: Whether a signal has come.
    """

    def __init__(self) -> None:
        self.rescue: Callable[[], None] | None = None
        self.was_asked = False
        self._rescuing = threading.Lock()
        self._ended = threading.Event()
        self._was_raised = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        from mines_agents.plumbing.signals import handled_by  # Late, so that `mines --help` does not wait for it.

        if threading.current_thread() is not threading.main_thread():
            yield
            return
        heard, told = socket.socketpair()
        told.setblocking(False)
        wakeup_before = signal.set_wakeup_fd(told.fileno())
        hook_before = sys.unraisablehook
        sys.unraisablehook = self._raise_again
        threading.Thread(target=self._watch, args=(heard,), daemon=True).start()
        with handled_by(self._raise_once):
            try:
                yield
            except BaseException:
                self._was_raised = True
                self._save()
                raise
            finally:
                self._ended.set()
                sys.unraisablehook = hook_before
                signal.set_wakeup_fd(wakeup_before)
                told.close()

    def _raise_once(self, *_: Any) -> None:
        self.was_asked = True
        if not self._was_raised:
            self._was_raised = True
            raise KeyboardInterrupt

    def _raise_again(self, lost: Any) -> None:
        """Python drops an exception that is raised in a finaliser or a callback."""
        if not isinstance(lost.exc_value, KeyboardInterrupt):
            sys.__unraisablehook__(lost)
            return
        self._was_raised = False
        threading.Timer(0.01, _thread.interrupt_main).start()

    def _save(self) -> None:
        with self._rescuing:
            rescue = self.rescue
            self.rescue = None
            if rescue is not None:
                rescue()

    def _watch(self, heard: socket.socket) -> None:
        from mines_agents.plumbing.signals import is_holding

        with heard:
            if not _next_stop(heard) or self._ended.wait(_SECONDS_OF_GRACE):
                return
            self.was_asked = True
            print(_NOTICE, file=sys.stderr, flush=True)
            self._save()
            if is_holding() and not _next_stop(heard):
                return
            if self._ended.wait(_SECONDS_OF_GRACE / 2):
                return
            if sys.stderr.isatty():
                print(_SHOW_CURSOR, end="", file=sys.stderr, flush=True)
            os._exit(INTERRUPTED)


def _next_stop(heard: socket.socket) -> bool:
    """Wait for Ctrl-C or SIGTERM. False if the command ends first."""
    while True:
        number = heard.recv(1)
        if not number:
            return False
        if number[0] in (signal.SIGINT, signal.SIGTERM):
            return True
