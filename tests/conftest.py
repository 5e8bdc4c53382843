import gc
import os
import signal
from collections import namedtuple
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["CUDA_VISIBLE_DEVICES"] = ""  # The tests read tensors as arrays, and must be the same on any machine.
os.environ |= {"SDL_VIDEODRIVER": "dummy", "MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1"}
# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # PyTorch, JAX and Numba leave millions of objects, which make each collection slow.

Outcome = namedtuple("Outcome", "code out err")


def pytest_addoption(parser):
    parser.addoption("--without-extras", action="store_true", help="Skip the tests that need what is not installed.")


def pytest_collection_modifyitems(items):
    """The longest tests lie in this folder. They go first, so that no worker waits for one at the end."""
    items.sort(key=lambda item: item.path.parent != Path(__file__).parent)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("it needs the signals, pipes or file modes of POSIX")
    try:
        return (yield)
    except ImportError as error:
        if item.config.getoption("--without-extras"):
            pytest.skip(str(error))
        raise


@pytest.fixture
def mines(capsys, tmp_path, monkeypatch, pytestconfig):
    """Run the command in this process, in an empty folder."""
    from mines_agents.cli import main

    monkeypatch.chdir(tmp_path)

    def run(words, *more):
        code = main([*words.split(), *map(str, more)])
        outcome = Outcome(code, *capsys.readouterr())
        if pytestconfig.getoption("--without-extras") and "which comes with the extra" in outcome.err:
            pytest.skip(outcome.err)
        return outcome

    return run
