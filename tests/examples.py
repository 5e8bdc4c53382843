"""Running the scripts in docs/examples."""

import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs" / "examples"
WATCH_SEEDS = f"import sys; sys.path.append({str(ROOT / 'tests')!r}); import seed_watch"
CHECK_SEEDS = "seed_watch.check()"


def assert_beats_random(script, **options):
    """A training example prints the random agent's result, and then its own, on seeds that it did not train on."""
    code = (
        f"{WATCH_SEEDS}; import runpy; runpy.run_path({str(EXAMPLES / script)!r}, run_name='__main__'); {CHECK_SEEDS}"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=900, **options)
    assert run.returncode == 0, run.stderr[-3000:]
    print(run.stdout)
    random, trained = map(float, re.findall(r"won ([\d.]+)%", run.stdout))
    assert trained > random + 20


@contextmanager
def listening(program, *arguments, **options):
    """A server of this environment's, on a free port of loopback: its process, and that port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [Path(sys.executable).with_name(program), *arguments, f"--port={port}"], **options
    ) as process:
        try:
            for _ in range(600):
                with socket.socket() as knock:
                    if process.poll() is not None or knock.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.5)
            yield process, port
        finally:
            process.terminate()
