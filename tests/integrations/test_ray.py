"""Run through isolated.sh only."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from examples import assert_beats_random
from mines_agents import evaluate, load_agent
from mines_env import Configuration

ADDRESS = "127.0.0.1:6399"
PROGRAMS = Path(sys.executable).parent


@pytest.fixture(scope="module")
def cluster():
    """A head with two workers. `ray start` refuses a second node under the settings of isolated.sh."""
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    is_isolated = [name for _, name in socket.if_nameindex()] == ["lo"] and not routes
    if not (is_isolated and (Path.home() / "ray_bootstrap_config.yaml").exists()):
        pytest.fail("Ray is only started through tests/integrations/isolated.sh")
    subprocess.run([PROGRAMS / "ray", "get-auth-token", "--generate"], check=True, capture_output=True)
    options = ["--head", "--block", "--port=6399", "--node-ip-address=127.0.0.1", "--include-dashboard=false"]
    resources = ["--num-cpus=2", "--object-store-memory=200000000"]
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        [PROGRAMS / "ray", "start", *options, *resources], stdout=subprocess.PIPE, text=True, env=unbuffered
    ) as head:
        assert any("Ray runtime started" in line for line in head.stdout)
        yield ADDRESS
        head.terminate()
        head.communicate(timeout=60)


def test_the_result_equals_the_local_one_although_a_worker_is_killed(cluster, tmp_path):
    class Doomed:
        """The random agent, but about half-way through the evaluation its worker kills itself."""

        name = "random"

        def act(self, states, config, seeds):
            with (tmp_path / "calls").open("a") as calls:
                print(os.getpid(), file=calls)
            if len((tmp_path / "calls").read_text().split()) >= 200 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(0.02)
            return load_agent("random").act(states, config, seeds)

    config = Configuration(width=5, height=5, mines=3)
    remote, local = (evaluate(Doomed(), config, 30_000, ray=cluster), evaluate(load_agent("random"), config, 30_000))
    assert (tmp_path / "killed").exists() and len(set((tmp_path / "calls").read_text().split())) >= 3
    assert all(
        np.array_equal(ours.moves, theirs.moves) for ours, theirs in zip(remote.records, local.records, strict=True)
    )


def test_the_command(cluster):
    command = [
        PROGRAMS / "mines",
        "eval",
        "--agent",
        "solver",
        "--agent",
        "ppo",
        "--games",
        "2000",
        "--diagnose",
        "--json",
    ]
    assert json.loads(subprocess.check_output([*command, "--ray", cluster])) == json.loads(
        subprocess.check_output(command)
    )


def test_rllib(cluster):
    assert_beats_random("rllib_ppo.py", env=os.environ | {"RAY_ADDRESS": cluster})
