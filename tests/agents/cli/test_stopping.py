"""Real signals to real processes. Each test waits for a sign of progress, and times nothing."""

import contextlib
import os
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest

from mines_agents import evaluate, load_agent, load_recipe, load_records
from mines_env import Configuration

SMALL = Configuration(width=4, height=4, mines=2)
ENDLESS = "eval --agent random --games 1000000000000 --width 4 --height 4 --mines 2"

# Says when games have finished, which the progress bar of so many would not.
ANNOUNCE = """
from mines_agents.cli.eval import rescue
add = rescue.FinishedGames.add
rescue.FinishedGames.add = lambda self, result: (add(self, result), result.games == 3000 and print("ready", flush=True))
"""
SLOW_SAVE = """
import time
save = rescue.save_records
rescue.save_records = lambda *arguments: (print("saving", flush=True), time.sleep(2), save(*arguments))
"""
# Stands for a long kernel, or a compiler that swallows the exception.
DEAF = """
import contextlib, time
def ready(*_, **__):
    print("ready", flush=True)
    while True:
        with contextlib.suppress(KeyboardInterrupt):
            time.sleep(600)
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def run(words, prelude=ANNOUNCE):
        code = f"import sys\n{prelude}\nfrom mines_agents.cli import main\nsys.exit(main())"
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        started.append(
            process := subprocess.Popen([sys.executable, "-c", code, *words.split()], cwd=tmp_path, **options)
        )
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        return process

    yield run
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()


def assert_kept(process, folder):
    err = process.communicate(timeout=120)[1]
    assert process.returncode == 130 and "--resume" in err and "Traceback" not in err, err
    ((result,),) = map(load_records, folder.glob("*.csv"))
    assert result.games >= 3000
    assert np.array_equal(result.won[:3000], evaluate(load_agent("random"), SMALL, 3000).won)
    return err


@pytest.mark.slow
@pytest.mark.posix
@pytest.mark.parametrize(
    ("number", "options"),
    [(signal.SIGINT, "--diagnose"), (signal.SIGTERM, "--records games.csv"), (signal.SIGINT, "--workers 2")],
)
def test_a_signal_keeps_the_finished_games(start, tmp_path, number, options):
    process = start(f"{ENDLESS} {options}")
    os.killpg(process.pid, number)
    assert_kept(process, tmp_path)


@pytest.mark.slow
@pytest.mark.posix
def test_a_second_ctrl_c_waits_for_the_save(start, tmp_path):
    process = start(ENDLESS, ANNOUNCE + SLOW_SAVE)
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "saving\n"
    process.send_signal(signal.SIGINT)
    assert "saving" in assert_kept(process, tmp_path)


@pytest.mark.slow
@pytest.mark.posix
def test_a_command_that_cannot_hear_ctrl_c_is_saved_and_ended(start, tmp_path):
    process = start(ENDLESS, DEAF + ANNOUNCE.replace("and print(", "and ready("))
    process.send_signal(signal.SIGINT)
    assert_kept(process, tmp_path)


@pytest.mark.slow
def test_workers_end_with_a_parent_that_is_killed(start):
    process = start(f"{ENDLESS} --workers 2")
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate(timeout=120)  # Returns once nobody holds its pipes.
    assert len(children) >= 2
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, timeout=2)[1])


@pytest.mark.slow
def test_a_killed_workers_games_are_played_again(tmp_path):
    class Doomed:
        def __init__(self, deaths):
            self.deaths = deaths

        def act(self, states, config, seeds):
            if len(list(tmp_path.iterdir())) < self.deaths:
                (tmp_path / str(os.getpid())).touch()
                psutil.Process().kill()
            return load_agent("random").act(states, config, seeds)

    assert np.array_equal(
        evaluate(Doomed(1), SMALL, 3000, workers=2).won, evaluate(load_agent("random"), SMALL, 3000).won
    )
    with pytest.raises(OSError, match="workers died 3 times"):
        evaluate(Doomed(100), SMALL, 3000, workers=2)


@pytest.mark.slow
@pytest.mark.posix
def test_training_says_that_it_is_saving_and_a_second_ctrl_c_ends_it(start, tmp_path):
    import torch  # noqa: F401

    slow = "import time\nfrom mines_agents import MinesweeperPPO\n"
    slow += "MinesweeperPPO.train = lambda _: (print('ready', flush=True), time.sleep(600))"
    process = start("train --out run --width 4 --height 4 --mines 2", slow)
    process.send_signal(signal.SIGINT)
    assert any("second Ctrl-C" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 130 and load_recipe(tmp_path / "run").steps_done == 0
