"""`mines eval --model`, against a mock on loopback."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

import openai
import pytest

from examples import ROOT
from mines_agents import LanguageAgent, ModelError, ServedModel, evaluate, load_records
from mines_env.text import read_move
from mock_server import MockServer, completion, greedy_reply

KEY = "sk-test-0123456789"
NONE_INVALID = {"no_cell": 0, "cut_off": 0, "only_thought": 0, "off_board": 0, "open": 0}
BOARD = "--width 5 --height 5 --mines 4"


def declared(prompt):
    return "\\boxed{{{}, {}}}".format(*read_move(greedy_reply(prompt)))


@pytest.fixture
def server(monkeypatch, mines):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr("mines_agents.language.connection._FIRST_WAIT", 0.001)
    mines(f"puzzles --out p.jsonl --count 20 {BOARD}")
    with MockServer() as running:
        running.command = f"eval --model org/tiny --base-url {running.url}"
        yield running
        running.shutdown()


@pytest.mark.slow
def test_games_beside_an_agent(mines, server):
    code, out, _ = mines(f"{server.command} --agent greedy {BOARD} --games 8 --diagnose --json --records g.csv")
    greedy, model = json.loads(out)
    assert code == 0 and model == greedy | {"agent": "org/tiny", "invalid_replies": 0, "invalid_reasons": NONE_INVALID}
    assert sum("is safe" in request["messages"][0]["content"] for request in server.requests) == 8  # Each game's own.
    assert server.keys == {f"Bearer {KEY}"} and Path("g-replies.jsonl").exists()
    assert "Invalid replies" in mines(f"{server.command} {BOARD} --games 1").out


def test_puzzles_are_asked_at_once(mines, server):
    together = threading.Barrier(4, timeout=60)
    server.respond = lambda prompt: (together.wait(), completion(declared(prompt)))[1]
    first = mines(f"{server.command} --puzzles p.jsonl --concurrency 4")
    assert first.out.count("100.0%") >= 6 and "Chance" in first.out
    changed = mines(f"{server.command} --puzzles p.jsonl --temperature 0 --max-tokens 9 --json")
    assert json.loads(changed.out)[0]["agent"] == "org/tiny (temperature 0.0, max_tokens 9)"
    assert len(server.requests) == 40 and server.requests[-1]["max_tokens"] == 9


@pytest.mark.slow
@pytest.mark.parametrize("what", ["--puzzles p.jsonl", f"{BOARD} --games 2"])
def test_a_finished_run_asks_the_new_model_behind_the_name_and_keeps_the_old_replies(mines, server, what):
    command = f"{server.command} {what} --json"
    good = mines(command).out
    (first,) = Path().glob("replies-*")
    kept = first.read_bytes()
    server.respond = lambda prompt: completion("No idea.")
    bad = mines(command).out
    assert bad != good and first.read_bytes() == kept
    server.requests.clear()
    assert mines(f"{command} --resume").out == bad
    assert mines(f"{command} --replies {first}").out == good
    assert not server.requests
    assert not list(Path().glob(".*"))


@pytest.mark.slow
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
        (completion("The 2 in", "insufficient_system_resource"), "insufficient_system_resource"),
        (completion(None, None), "without a finished reply"),
        ((200, {"choices": [completion("0 0")[1]["choices"][0] | {"error": {"code": 500}}]}), "500"),
        ((200, "\n\n"), "without an answer"),
        ((200, {"error": {"code": 429}}), "rate limit"),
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


@pytest.mark.slow
def test_a_brief_rate_limit_is_waited_out(mines, server):
    working, calls = server.respond, count()
    server.respond = lambda prompt: working(prompt) if next(calls) else (429, {})
    assert json.loads(mines(f"{server.command} --puzzles p.jsonl --json").out)[-1]["correct"] == 20


@pytest.mark.slow
@pytest.mark.parametrize(
    "refusal",
    [
        completion(None, refusal="I cannot."),
        completion("", "content_filter"),
        (200, {"choices": [{"finish_reason": "content_filter: OTHER"}]}),
    ],
)
def test_a_refusal_is_reported_and_counts_as_not_right(mines, server, refusal):
    working, calls = server.respond, count()
    server.respond = lambda prompt: working(prompt) if next(calls) in range(3, 20) else refusal
    _, out, err = mines(f"{server.command} --puzzles p.jsonl --json")
    total = json.loads(out)[-1]
    assert (total["puzzles"], total["accuracy"], total["refused"]) == (20, 17 / 20, 3) and "refused 3" in err
    code, out, err = mines(f"{server.command} --games 2")
    assert (code, out) == (2, "") and "refused" in err


@pytest.mark.slow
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
        ("{} --option top_p", "KEY=JSON"),
        ("{} --option stop=[a", "not JSON"),
        ("{} --option stream=true", "'stream'"),
        ("{} --temperature 1 --option temperature=2", "another argument"),
        ("{} --timeout 0", "timeout"),
        ("{} --prompt math:pi", "must name a function"),
        ("eval --agent greedy --reader math:sqrt", "--reader needs --model"),
        ("{} --reader math:pi", "must name a function"),
        ("{} --replies g.csv --records ./g.csv", "two files"),
        ("{} --workers 2", "--concurrency"),
        ("{} --replies p.jsonl", "line 1 is not a reply"),
    ],
)
def test_a_mistake_costs_nothing(mines, server, words, message):
    code, _, err = mines(words.format(server.command))
    assert code == 2 and message in err and not server.requests


@pytest.mark.slow
@pytest.mark.parametrize(
    ("respond", "correct", "why", "said"),
    [
        (lambda text: completion(text, role=None), 20, None, ""),
        (lambda text: completion(text, role="model"), 20, None, ""),
        (lambda text: completion(None, reasoning_content=text), 20, None, "20 replies were only a thought"),
        (lambda text: completion(None, reasoning=f"{text}? Or"), 0, "only_thought", "20 were only a thought"),
        (lambda text: completion(None, "length", reasoning=text), 0, "cut_off", "20 were cut off"),
        (lambda text: completion(text, "length"), 0, "cut_off", "are invalid"),
        (lambda text: completion(f"I open ({text[7:-1]})."), 0, "no_cell", "20 named no cell"),
        (lambda text: completion(r"\boxed{7, 7}"), 0, "off_board", "off the board"),
    ],
)
def test_each_kind_of_reply_is_read_and_reported_alike_from_the_file(mines, server, respond, correct, why, said):
    server.respond = lambda prompt: respond(declared(prompt))
    for _ in range(2):
        _, out, err = mines(f"{server.command} --puzzles p.jsonl --json --resume")
        total = json.loads(out)[-1]
        assert total["correct"] == correct and said in err and len(server.requests) == 20
        assert total["invalid_reasons"] == NONE_INVALID | ({why: 20} if why else {})


def test_options_reach_the_server_and_tokens_are_counted_once(mines, server):
    def respond(_):
        if "max_tokens" in server.requests[-1]:
            return 400, {"error": {"message": "Unsupported parameter. Use 'max_completion_tokens' instead."}}
        return 200, completion("0 0")[1] | {"usage": {"prompt_tokens": 7, "completion_tokens": 2}}

    server.respond = respond
    words = f"--concurrency 1 --max-tokens 9 --system Think --option effort=low --option stop=[1] --option key={KEY}"
    first, again = (mines(f"{server.command} --puzzles p.jsonl --picture --resume {words}") for _ in range(2))
    assert "140 input tokens and 40 output" in first.err and "reported" not in again.err and len(server.requests) == 21
    (system, user), request = server.requests[-1].pop("messages"), server.requests[-1]
    assert request == {"model": "org/tiny", "max_completion_tokens": 9, "effort": "low", "stop": [1], "key": KEY}
    assert system == {"role": "system", "content": "Think"} and user["content"][1]["type"] == "image_url"
    assert KEY not in "".join(path.read_text() for path in Path().iterdir())


def test_a_reply_that_was_just_stored_is_not_asked_for_again(server):
    server.respond = lambda prompt: completion("")
    model = ServedModel("tiny", server.url, replies="r.jsonl")
    assert model(["a", "a", "b"], seeds=[1, 1, 1]) == model(["a", "a", "b"], seeds=[1, 1, 1]) == [""] * 3
    assert (len(server.requests), model.received, model.reused) == (2, 2, 2)


def test_version_2_of_the_replies_opens_with_its_thought(server):
    shutil.copy(ROOT / "tests" / "fixtures" / "replies-v2.jsonl", "r.jsonl")
    (reply,) = ServedModel("tiny", server.url, replies="r.jsonl")(["Ja?"])
    assert (reply, reply.thought, reply.is_cut_off, server.requests) == ("", "Let me see", True, [])


@pytest.mark.parametrize(
    ("headers", "waits"),
    [({}, [0.5, 1, 2, 4, 8, 16, 32, 32]), ({"Retry-After": "45"}, [45] * 8), ({"Retry-After": "86400"}, [])],
)
def test_a_rate_limit_is_waited_for_as_long_as_the_server_asks(server, monkeypatch, headers, waits):
    class Clock(list):
        def wait(self, timeout):
            self.append(timeout)

        def is_set(self):
            return False

    monkeypatch.setattr("mines_agents.language.connection._FIRST_WAIT", 0.5)
    server.headers, server.respond, clock = headers, lambda prompt: (429, {}), Clock()
    with pytest.raises(ModelError, match="rate limit"):
        ServedModel("tiny", server.url)._connection.ask({"model": "tiny", "messages": [{"content": ""}]}, clock)
    assert clock == waits


def test_a_timeout_is_not_asked_again(server):
    given_up = threading.Event()
    server.respond = lambda prompt: given_up.wait(60) and None
    with pytest.raises(ModelError, match="raise the timeout"):
        ServedModel("tiny", server.url, timeout=0.5)(["a"])
    given_up.set()
    assert len(server.requests) <= 1


def test_blank_lines_do_not_outlast_the_timeout(server):
    given_up = threading.Event()
    server.respond = lambda prompt: (200, iter(lambda: given_up.wait(0.05) or "\n", True))
    with pytest.raises(ModelError, match="raise the timeout"):
        ServedModel("tiny", server.url, timeout=0.5)(["a"])
    given_up.set()


def test_one_reply_that_the_server_cannot_parse_is_invalid_and_the_run_goes_on(server):
    unparsed = 500, {"error": {"message": "Failed to parse input at pos 12"}}
    server.respond = lambda prompt: unparsed if prompt == "a" else completion("0 0")
    model = ServedModel("tiny", server.url)
    assert model(["a", "b"]) == ["", "0 0"]
    assert model.unparsed == 1


def test_thoughts_that_are_counted_apart_are_output_too(server):
    usage = {"prompt_tokens": 7, "completion_tokens": 2, "total_tokens": 50}
    server.respond = lambda prompt: (200, completion("0 0")[1] | {"usage": usage})
    model = ServedModel("tiny", server.url)
    model(["a"])
    assert model.usage == (7, 43)


def test_games_resume_only_with_the_same_reader_prompt_and_options(server):
    def play(options=None, **reading):
        agent = LanguageAgent(ServedModel("tiny", server.url, options=options), **reading)
        return evaluate(agent, "expert", 2, records="g.csv", resume=True)

    server.respond = lambda prompt: completion("0 0" if "opened nothing" in prompt else "Hm.")
    own = {"prompt": lambda state, mines: f"{mines} mines"}
    reasons = play(**own).invalid_reasons
    assert reasons == NONE_INVALID | {"no_cell": 4, "open": 4} == load_records("g.csv")[0].invalid_reasons
    assert server.requests[-1]["messages"][0]["content"].startswith("99 mines\n\nYour last reply opened nothing")
    for other in ({"reader": read_move}, {"prompt": lambda state, mines: "Go"}, {"options": {"top_p": 0.5}}):
        with pytest.raises(ValueError, match="weights_hash"):
            play(**own | other)
    assert play(**own).games == 2 and len(server.requests) == 10


def test_a_query_in_the_base_url_comes_after_the_path(server):
    server.respond = lambda prompt: completion("1 1")
    assert ServedModel("tiny", f"{server.url}?api-version=2026-01&empty=")(["Which?"]) == ["1 1"]
    # Older versions of the client leave out an empty value.
    query = openai.OpenAI(api_key="none").qs.stringify({"api-version": "2026-01", "empty": ""})
    assert server.last_path == f"/v1/chat/completions?{query}"


def test_of_the_environment_only_the_key_is_sent(server, monkeypatch):
    for name in ("ORG_ID", "PROJECT_ID", "ADMIN_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nAuthorization: private")
    server.respond = lambda prompt: completion("1 1")
    ServedModel("tiny", server.url)(["Which?"])
    assert "private" not in str(server.last_headers) and server.keys == {f"Bearer {KEY}"}
