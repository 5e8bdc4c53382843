"""A real model, a real server on loopback, and Hugging Face's real libraries."""

import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import datasets
import pytest

from examples import EXAMPLES
from mines_agents import load_puzzles, move_reward

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BOARD = "--width 4 --height 4 --mines 3"


def output_of(script, *arguments):
    run = subprocess.run([sys.executable, EXAMPLES / script, *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]
    print(run.stdout)
    return run.stdout


def test_datasets_loads_the_file_and_its_own_copy_loads_back(mines, tmp_path):
    assert mines("puzzles --out puzzles.jsonl --count 50").code == 0
    loaded = datasets.load_dataset("json", data_files=str(tmp_path / "puzzles.jsonl"), cache_dir=tmp_path)["train"]
    loaded.to_json("copy.jsonl")
    assert load_puzzles("copy.jsonl") == load_puzzles("puzzles.jsonl")
    assert move_reward([str(row["answers"][-1]) for row in loaded], **loaded.to_dict()) == [1] * 50


def test_a_real_model_plays_whole_games():
    said = output_of("language_model.py", MODEL, "2")
    assert "of 2 games" in said and re.search(r"\d+ invalid replies", said)


def test_the_warm_up_teaches_the_format_and_grpo_runs_on_the_reward():
    said = output_of("grpo.py")
    before, warm, _ = map(int, re.findall(r"(\d+) invalid", said))
    rewards = json.loads(re.search(r"at each step: (.*)", said)[1])
    assert warm < before and len(rewards) == 6 and len(set(rewards)) > 1 and max(map(abs, rewards)) <= 1


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with subprocess.Popen([Path(sys.executable).with_name("transformers"), "serve", *options]) as process:
        try:
            for _ in range(600):
                with socket.socket() as knock:
                    if process.poll() is not None or knock.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.5)
            yield process, f"--model {MODEL} --base-url http://127.0.0.1:{port}/v1 --max-tokens 8 --json"
        finally:
            process.kill()


def test_a_real_server_is_scored_and_its_replies_outlive_it(mines, server):
    process, model = server
    mines(f"puzzles --out puzzles.jsonl --count 4 --grade 1 {BOARD}")
    commands = [f"eval {model} --puzzles puzzles.jsonl", f"eval {model} {BOARD} --games 2"]
    on_puzzles, on_games = (mines(command) for command in commands)
    assert (on_puzzles.code, on_games.code) == (0, 0), on_puzzles.err + on_games.err
    assert json.loads(on_puzzles.out)[-1]["puzzles"] == 4 and json.loads(on_games.out)[0]["games"] == 2
    (kept,) = Path().glob("replies-*.jsonl")
    assert all(json.loads(line)["text"] for line in kept.read_text().splitlines())

    process.kill()
    process.wait()
    assert [mines(command).out for command in commands] == [on_puzzles.out, on_games.out]
    dead = mines(f"eval {model} {BOARD} --games 3")
    assert (dead.code, dead.out) == (2, "") and "cannot be reached" in dead.err
