"""`mines eval --model`, against a mock on loopback."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

import pytest

from examples import ROOT
from mines_agents import ServedModel
from mock_server import MockServer, completion, greedy_reply

KEY = "sk-test-0123456789"
BOARD = "--width 5 --height 5 --mines 4"


@pytest.fixture
def server(monkeypatch, mines):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr("mines_agents.language.server._RETRIES", 1)
    mines(f"puzzles --out p.jsonl --count 20 {BOARD}")
    with MockServer() as running:
        running.command = f"eval --model org/tiny --base-url {running.url}"
        yield running
        running.shutdown()


def test_games_beside_an_agent(mines, server):
    code, out, _ = mines(f"{server.command} --agent greedy {BOARD} --games 8 --diagnose --json --records g.csv")
    greedy, model = json.loads(out)
    assert code == 0 and model == greedy | {"agent": "org/tiny", "invalid_replies": 0}
    assert sum("is safe" in request["messages"][0]["content"] for request in server.requests) == 8  # Each game's own.
    assert server.keys == {f"Bearer {KEY}"} and Path("g-replies.jsonl").exists()
    assert "Invalid replies" in mines(f"{server.command} {BOARD} --games 1").out


def test_puzzles_are_asked_at_once_and_only_once(mines, server):
    together = threading.Barrier(4, timeout=60)
    server.respond = lambda prompt: (together.wait(), completion(greedy_reply(prompt), "length"))[1]
    first, again = (mines(f"{server.command} --puzzles p.jsonl --concurrency 4") for _ in range(2))
    assert first.out == again.out and first.out.count("100.0%") >= 6 and "Chance" in first.out
    assert len(server.requests) == 20 and "20 replies were reused" in again.err and "limit on tokens" in first.err
    changed = mines(f"{server.command} --puzzles p.jsonl --temperature 0 --max-tokens 9 --json")
    assert json.loads(changed.out)[0]["agent"] == "org/tiny (temperature 0.0, max_tokens 9)"
    assert len(server.requests) == 40 and server.requests[-1]["max_tokens"] == 9


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((429, {"error": {"message": "slow down"}}), "rate limit"),
        ((401, {"error": {"message": f"bad key {KEY}"}}), "refused the key"),
        ((400, {"error": {"message": "too long"}}), "too long"),
        ((404, "nothing here"), "no such model or path"),
        ((503, ""), "failed (HTTP 503)"),
        ((200, "<html>"), "did not answer in JSON"),
        ((200, {"error": "no credit"}), "no credit"),
        (completion("0 0", "abort"), "without a finished reply"),
        (None, "dropped the connection"),
    ],
)
def test_a_failure_is_no_wrong_answer_and_the_run_goes_on(mines, server, answer, message):
    working, calls, command = server.respond, count(), f"{server.command} {BOARD} --games 4 --json"
    expected, needed = mines(f"{command} --replies whole.jsonl").out, len(server.requests)
    server.respond = lambda prompt: working(prompt) if next(calls) < 6 else answer
    code, out, err = mines(command)
    assert (code, out) == (2, "") and message in err
    server.respond, server.requests[:] = working, []
    assert mines(command).out == expected and len(server.requests) == needed - 6
    assert KEY not in err + "".join(path.read_text() for path in Path().iterdir())


def test_a_brief_rate_limit_is_waited_out(mines, server):
    working, calls = server.respond, count()
    server.respond = lambda prompt: working(prompt) if next(calls) else (429, {})
    assert json.loads(mines(f"{server.command} --puzzles p.jsonl --json").out)[-1]["correct"] == 20


@pytest.mark.parametrize("refusal", [completion(None, refusal="I cannot."), completion("", "content_filter")])
def test_a_refusal_is_reported_and_left_out(mines, server, refusal):
    working, calls = server.respond, count()
    server.respond = lambda prompt: working(prompt) if next(calls) in range(3, 20) else refusal
    _, out, err = mines(f"{server.command} --puzzles p.jsonl --json")
    total = json.loads(out)[-1]
    assert (total["puzzles"], total["accuracy"], total["refused"]) == (17, 1, 3) and "refused 3" in err
    for games in ("--games 2", "--puzzles p.jsonl --replies new.jsonl"):
        code, out, err = mines(f"{server.command} {games}")
        assert (code, out) == (2, "") and "refused" in err


def test_ctrl_c_keeps_the_replies_that_were_under_way(mines, server):
    working, waiting, go_on = server.respond, threading.Barrier(3, timeout=100), threading.Event()
    server.respond = lambda prompt: (waiting.wait(), go_on.wait(100), working(prompt))[-1]
    words = f"{server.command} --puzzles p.jsonl --concurrency 2"
    with subprocess.Popen(
        [sys.executable, "-m", "mines_agents.cli", *words.split()], stderr=subprocess.PIPE
    ) as process:
        waiting.wait()
        process.send_signal(signal.SIGINT)
        assert b"second Ctrl-C" in process.stderr.readline()
        server.respond = working
        go_on.set()
        assert b"replies are kept" in process.stderr.read() and process.wait() == 130
    assert len(server.requests) == 2 and mines(words).code == 0 and len(server.requests) == 20


def test_version_1_of_the_replies_opens_and_a_cut_line_is_asked_again(server):
    shutil.copy(ROOT / "tests" / "fixtures" / "replies-v1.jsonl", "r.jsonl")
    Path("r.jsonl").write_bytes(Path("r.jsonl").read_bytes()[:-30])
    server.respond = lambda prompt: completion("new")
    for _ in range(2):
        assert ServedModel("tiny", server.url, replies="r.jsonl")(["Ja?", "Ja?"]) == ["\u00bd (3, 2)", "new"]
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("eval", "give --agent, or --model"),
        ("eval --model m", "needs --base-url"),
        ("eval --agent greedy --puzzles p.jsonl", "--puzzles needs --model"),
        ("eval --model m --base-url 127.0.0.1:1", "http://"),
        ("{} --puzzles p.jsonl --games 5", "fixes the positions"),
        ("{} --workers 2", "--concurrency"),
        ("{} --replies p.jsonl", "line 1 is not a reply"),
    ],
)
def test_a_mistake_costs_nothing(mines, server, words, message):
    code, _, err = mines(words.format(server.command))
    assert code == 2 and message in err and not server.requests
