import os
import signal
from collections import namedtuple

import pytest
from hypothesis import settings

os.environ |= {"SDL_VIDEODRIVER": "dummy", "MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1"}
# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

Outcome = namedtuple("Outcome", "code out err")


@pytest.fixture
def mines(capsys, tmp_path, monkeypatch):
    """Run the command in this process, in an empty folder."""
    from mines_agents.cli import main

    monkeypatch.chdir(tmp_path)

    def run(words, *more):
        code = main([*words.split(), *map(str, more)])
        return Outcome(code, *capsys.readouterr())

    return run
