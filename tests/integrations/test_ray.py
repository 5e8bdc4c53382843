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
import ray
from ray.cluster_utils import Cluster

from examples import assert_beats_random
from mines_agents import evaluate, load_agent
from mines_env import Configuration

ADDRESS, CLIENT_ADDRESS = "127.0.0.1:6399", "ray://127.0.0.1:10399"
NODE = {"node_ip_address": "127.0.0.1", "object_store_memory": 200_000_000}
PROGRAMS = Path(sys.executable).parent


@pytest.fixture(scope="module")
def cluster():
    """A head with two workers, to which tests may add nodes. Under isolated.sh, `ray start` cannot."""
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    is_isolated = [name for _, name in socket.if_nameindex()] == ["lo"] and not routes
    if not (is_isolated and (Path.home() / "ray_bootstrap_config.yaml").exists()):
        pytest.fail("Ray is only started through tests/integrations/isolated.sh")
    subprocess.run([PROGRAMS / "ray", "get-auth-token", "--generate"], check=True, capture_output=True)
    head = NODE | {"num_cpus": 2, "gcs_server_port": 6399, "ray_client_server_port": 10399, "include_dashboard": False}
    nodes = Cluster(initialize_head=True, head_node_args=head)
    yield nodes
    nodes.shutdown()


def same_games(first, second):
    return all(np.array_equal(a.moves, b.moves) for a, b in zip(first.records, second.records, strict=True))


def test_two_nodes_play_and_the_result_equals_the_local_one_although_one_is_removed(cluster, tmp_path):
    class Witness:
        """The random agent, which notes the nodes that it plays on."""

        def act(self, states, config, seeds):
            (tmp_path / ray.get_runtime_context().get_node_id()).touch()
            time.sleep(0.02)
            return load_agent("random").act(states, config, seeds)

    second, removed_at = cluster.add_node(num_cpus=2, **NODE), []

    def remove_once_both_play(done):
        if not removed_at and {path.name for path in tmp_path.iterdir()} == {cluster.head_node.node_id, second.node_id}:
            cluster.remove_node(second, allow_graceful=False)
            removed_at.append(done)

    config = Configuration(width=5, height=5, mines=3)
    remote = evaluate(Witness(), config, 60_000, ray=ADDRESS, progress=remove_once_both_play)
    assert removed_at and removed_at[0] < 50_000
    assert same_games(remote, evaluate(load_agent("random"), config, 60_000))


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
    remote, local = (evaluate(Doomed(), config, 30_000, ray=ADDRESS), evaluate(load_agent("random"), config, 30_000))
    assert (tmp_path / "killed").exists() and len(set((tmp_path / "calls").read_text().split())) >= 3
    assert same_games(remote, local)


def test_the_command_on_a_node_and_on_another_machine(cluster):
    words = ["eval", "--agent", "greedy", "--agent", "ppo", "--games", "2000", "--diagnose", "--json"]
    command = [PROGRAMS / "mines", *words]
    elsewhere = ["unshare", "--pid", "--fork", "--mount-proc", *command]  # It sees none of the cluster's processes.
    local = json.loads(subprocess.check_output(command))
    assert json.loads(subprocess.check_output([*command, "--ray", ADDRESS])) == local
    assert json.loads(subprocess.check_output([*elsewhere, "--ray", CLIENT_ADDRESS])) == local
    refused = subprocess.run([*elsewhere, "--ray", ADDRESS], capture_output=True, text=True)
    assert refused.returncode == 2 and "ray://127.0.0.1:10001" in refused.stderr


def test_rllib(cluster):
    assert_beats_random("rllib_ppo.py", env=os.environ | {"RAY_ADDRESS": ADDRESS})
