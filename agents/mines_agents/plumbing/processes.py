"""A pool of processes that end with this one, and that run no file of the current folder."""

import os
import signal
import threading
import time
from contextlib import suppress
from multiprocessing import resource_tracker
from typing import Any

from mines_env.plumbing.process import set_variable, with_variable

_IDLE_SECONDS = 300  # Workers wait this long for the next evaluation, with their code loaded.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Without this, a new Python looks in the current folder first, and would run a random.py that lies there.
_SAFE_PATH = "PYTHONSAFEPATH"


def new_pool(workers: int, sharing: int) -> Any:
    """Processes that end with this one. Each limits its threads to its share of the cores, among `sharing`."""
    import joblib

    # joblib's own `Parallel` can neither start a worker's watch nor go on after a death.
    from joblib.externals.loky import ProcessPoolExecutor

    threads = str(max(1, joblib.cpu_count() // sharing))  # It heeds the limits of Slurm and Docker.
    variables = {name: os.environ.get(name, threads) for name in _THREAD_LIMITS}
    variables[_SAFE_PATH] = "1"
    arguments = (os.getpid(), os.environ.get(_SAFE_PATH))
    # The processes that clean up after workers start here, and take no variables from us.
    with with_variable(_SAFE_PATH, "1"):
        if os.name == "posix":
            resource_tracker.ensure_running()
        return ProcessPoolExecutor(
            workers, timeout=_IDLE_SECONDS, initializer=_serve, initargs=arguments, env=variables
        )


def _serve(parent: int, safe_path: str | None) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):  # On Windows, `os.getppid` does not change when the parent ends.
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    set_variable(_SAFE_PATH, safe_path)  # For any program that the user's agent starts.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
