"""A real model, a real server on loopback, and Hugging Face's real libraries."""

import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import datasets
import gymnasium
import httpx
import pandas
import psutil
import pyarrow.parquet
import pytest

from examples import EXAMPLES, listening
from mines_agents import load_puzzles, make_puzzles, move_reward, save_puzzles
from mines_env import Configuration
from mines_env.text import picture_prompt, read_move
from mock_server import greedy_reply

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


def test_puzzles_come_back_from_parquet(tmp_path):
    puzzles = make_puzzles(Configuration.from_level("beginner"), 10, prompt=picture_prompt)
    pandas.DataFrame(puzzles).to_parquet(path := tmp_path / "puzzles.parquet")
    loaded = datasets.Dataset.from_parquet(str(path), cache_dir=tmp_path)
    for table in (pandas.read_parquet(path), pyarrow.parquet.read_table(path), loaded, loaded.with_format("numpy")):
        save_puzzles(tmp_path / "again.jsonl", table)
        again = load_puzzles(tmp_path / "again.jsonl")
        assert again == puzzles


def test_grpo_plays_whole_games_through_the_tool():
    said = output_of("grpo_tools.py")
    rewards, calls = (json.loads(re.search(f"{words}: (.*)", said)[1]) for words in ("each step", "calls a game"))
    assert len(rewards) == 3 and any(rewards) and max(calls) > 2


def test_inspect_scores_the_puzzles(tmp_path, monkeypatch):
    from inspect_ai import eval as run
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def respond(messages, *_):
        prompt = messages[-1].text
        reply = greedy_reply(prompt) if prompt in easy else "I open ({}, {}).".format(*read_move(greedy_reply(prompt)))
        output = ModelOutput.from_content("mockllm", reply, stop_reason="unknown")  # As local models end.
        output.usage = ModelUsage()  # Or Inspect would fetch a tokenizer to count with.
        return output

    monkeypatch.chdir(EXAMPLES)
    easy = [
        row["prompt"][0]["content"]
        for row in make_puzzles(Configuration.from_level("beginner"), 10, split="test")
        if row["grade"] < 3
    ]
    model = get_model("mockllm/model", custom_outputs=respond)
    (log,) = run("inspect_task.py", model=model, task_args={"count": 10}, log_dir=str(tmp_path), display="none")
    metrics = {name: metric.value for name, metric in log.results.scores[0].metrics.items()}
    assert (metrics["accuracy"], metrics["grade 2"], metrics["grade 3"]) == (0.4, 1, 0)


def test_openenv_clients_play_at_once_and_see_only_their_own_boards(monkeypatch):
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    from openenv.core.generic_client import GenericEnvClient

    def play(seed):
        env = gymnasium.make("Minesweeper-Text-v1", width=4, height=4, mines=3)
        with GenericEnvClient(f"http://127.0.0.1:{port}").sync() as client:
            result, (prompt, _), steps = client.reset(seed=seed), env.reset(seed=seed), 0
            together.wait()
            while not result.done:
                assert result.observation["prompt"] == prompt
                reply = "I open (3, 3)." if steps == 1 else greedy_reply(prompt)
                result, (prompt, reward, *_, info), steps = client.step({"reply": reply}), env.step(reply), steps + 1
                assert (result.reward, result.observation["why"]) == (reward, "no_cell" if steps == 2 else "")
            assert result.observation.keys() == {"prompt", "state", "mines", "why", "is_success", "metadata"}
            assert result.observation["state"] == env.unwrapped.game.state_layer.tolist()
            assert client.state() | {"episode_id": None} == {"episode_id": None, "step_count": steps}
            return info["is_success"]

    together = threading.Barrier(6, timeout=120)
    with listening("mines", "serve", *BOARD.split()) as (process, port), ThreadPoolExecutor(6) as pool:
        assert {one.laddr.ip for one in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
        assert any(list(pool.map(play, range(6))))
        answer = httpx.post(f"http://127.0.0.1:{port}/step", json={"action": {"reply": "0 0"}}, trust_env=False)
        assert answer.status_code == 400 and "WebSocket" in answer.text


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
    with listening("transformers", "serve", "--host", "127.0.0.1", "--device", "cpu", "--dtype", "float32") as started:
        yield started[0], f"--model {MODEL} --base-url http://127.0.0.1:{started[1]}/v1 --max-tokens 8 --json"


def test_a_real_server_is_scored_and_its_replies_outlive_it(mines, server):
    process, model = server
    model += " --replies kept.jsonl"
    mines(f"puzzles --out puzzles.jsonl --count 4 --grade 1 {BOARD}")
    commands = [f"eval {model} --puzzles puzzles.jsonl", f"eval {model} {BOARD} --games 2"]
    on_puzzles, on_games = (mines(command) for command in commands)
    assert (on_puzzles.code, on_games.code) == (0, 0), on_puzzles.err + on_games.err
    assert json.loads(on_puzzles.out)[-1]["puzzles"] == 4 and json.loads(on_games.out)[0]["games"] == 2
    assert all(json.loads(line)["text"] for line in Path("kept.jsonl").read_text().splitlines())

    process.kill()
    process.wait()
    assert [mines(command).out for command in commands] == [on_puzzles.out, on_games.out]
    dead = mines(f"eval {model} {BOARD} --games 3")
    assert (dead.code, dead.out) == (2, "") and "cannot be reached" in dead.err
