"""The speed of every way in, beside an earlier commit's. `python -m benchmarks.interfaces [TABLE ...]`.

The code of each commit has a process of its own, and the two take turns. Times are the processor's.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from benchmarks.commits import ROOT, checked_out, variables_for
from benchmarks.tables import machine, print_table, spread_of_ratios

COMMIT = "b7a8f1b"
TURNS = 5
SECONDS_A_TURN = 0.1
LEVELS = ("beginner", "expert")

Work = tuple[str, dict[str, Any]]  # A function as `module.name` within `benchmarks`, and its keywords.


class Row(NamedTuple):
    name: str
    work: Work
    plain_name: str = ""
    plain: Work | None = None


def ours(function: str, **keywords: Any) -> Work:
    return f"ours.{function}", keywords


def feature(function: str, **keywords: Any) -> Work:
    return f"features.{function}", keywords


def steps() -> list[Row]:
    def batch(name: str, boards: int, level: str, plain_name: str = "the plain batch", **changes: Any) -> Row:
        plain = {"boards": boards, "level": level, "steps": 40 if boards > 100 else 500}
        return Row(
            f"{name}, {boards:,} {level} boards", ours("batch", **plain, **changes), plain_name, ours("batch", **plain)
        )

    def single(name: str, **changes: Any) -> Row:
        return Row(
            f"One env, {name}", ours("single", steps=2000, **changes), "the plain env", ours("single", steps=2000)
        )

    ten = {"width": 10, "height": 10, "mines": 10}
    return [
        Row("The plain batch, 1,024 boards of 10x10/10", ours("batch", **ten), "a copy", ours("plain_copy", **ten)),
        Row("One plain env", ours("single", steps=2000)),
        batch("scaled", 1024, "expert", observation="scaled"),
        batch("one_hot", 1024, "expert", observation="one_hot"),
        *(
            batch("Same-step autoreset", boards, level, autoreset_mode="SameStep")
            for boards in (1024, 8)
            for level in LEVELS
        ),
        batch("Memory", 1024, "beginner", env_id="Minesweeper-Memory-v0"),
        batch("risks=True", 256, "expert", risks=True),
        Row("make_vec_env, 256 boards", ours("sb3", native=True), "the plain batch", ours("batch", boards=256)),
        Row(
            "Mixed, 256 boards",
            ours("mixed", native=True),
            "the plain batch",
            ours("batch", boards=256, level="expert"),
        ),
        single("Mixed", env_id="Minesweeper-Mixed-v0"),
        single("Memory", env_id="Minesweeper-Memory-v0"),
        single("risks=True", risks=True),
        single("one_hot", observation="one_hot"),
        Row(
            "JAX, 1,024 expert boards",
            ours("in_jax", steps=20, level="expert"),
            "the plain batch",
            ours("batch", steps=20, level="expert"),
        ),
    ]


def calls() -> list[Row]:
    def stock(name: str, agent: str) -> Row:
        games = {"level": "beginner", "games": 1000}
        work = feature("evaluation", agent=agent, **games)
        return Row(name, work, "a function", feature("evaluation", agent="function", **games))

    position = {"level": "expert"}
    from_position = feature("on_a_position", call="from_position", **position)
    return [
        Row("from_position", from_position, "copy", feature("on_a_position", call="copy", **position)),
        stock("evaluate of a stock model", "stock"),
        stock("The same with make_env", "stock in make_env"),
        Row("A request to a server", feature("request")),
        Row("Printing a card, a seed of 200", feature("card", seeds=200), "a seed of 50", feature("card", seeds=50)),
    ]


def others() -> list[Row]:
    of_positions = (
        "mine_probabilities",
        "outcomes",
        "sample_layouts",
        "analyze",
        "load_position",
        "board_image",
        "heat_map",
    )
    of_games = ("save_records", "load_records", "compare", "show", "make_positions", "make_puzzles")
    commands = (
        "eval --agent greedy --games 500 --diagnose",
        "analyze position.mine",
        "watch --agent greedy --seed 0 --gif a.gif",
    )
    rows = []
    for level, games in zip(LEVELS, (200, 5), strict=True):
        rows += [Row(f"{call}, {level}", feature("on_a_position", call=call, level=level)) for call in of_positions]
        rows += [Row(f"{call}, {level}", feature("of_games", call=call, level=level)) for call in of_games]
        rows.append(Row(f"The text env, {level}", feature("text_env", level=level)))
        for agent in ("random", "greedy", "solver", "ppo"):
            rows.append(
                Row(f"A move of {agent}, {level}", feature("evaluation", agent=agent, level=level, games=games))
            )
    return rows + [Row(f"mines {words}", feature("command", words=words)) for words in commands]


TABLES = {"steps": steps, "calls": calls, "others": others}


def serve() -> None:
    """Answer each line, which names a work, with its seconds a unit."""
    answers = sys.stdout
    sys.stdout = sys.stderr
    replays = {}
    for line in sys.stdin:
        if line not in replays:
            reference, keywords = json.loads(line)
            module, _, function = reference.partition(".")
            replays[line] = getattr(importlib.import_module(f"benchmarks.{module}"), function)(**keywords)
            replays[line].rewind()
            replays[line].play()  # Compiling is not timed.
        replay = replays[line]
        seconds = 0.0
        units = 0
        while seconds < SECONDS_A_TURN:
            replay.rewind()
            started = time.process_time()
            replay.play()
            seconds += time.process_time() - started
            units += replay.moves
        print(seconds / units, file=answers, flush=True)


class _StandIn(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps({"choices": [{"message": {"content": "1 1"}, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def timers() -> Iterator[list[subprocess.Popen[str]]]:
    """The processes of the earlier and of the present code."""
    with ExitStack() as stack:
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _StandIn))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        more = {"BENCHMARK_SERVER": f"http://127.0.0.1:{server.server_port}/v1", "OMP_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-c", "from benchmarks.interfaces import serve; serve()"]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        processes = [
            subprocess.Popen(command, env=variables_for(code) | more, **pipes) for code in (checked_out(COMMIT), ROOT)
        ]
        yield [stack.enter_context(process) for process in processes]
        server.shutdown()


def seconds_of(process: Any, work: Work) -> float:
    print(json.dumps(work), file=process.stdin, flush=True)
    return float(process.stdout.readline())


def cells_of(row: Row, earlier: Any, present: Any) -> list[str]:
    before = []
    now = []
    plain = []
    for _ in range(TURNS):
        before.append(seconds_of(earlier, row.work))
        now.append(seconds_of(present, row.work))
        if row.plain:
            plain.append(seconds_of(present, row.plain))
    beside = f"{spread_of_ratios(now, plain)} of {row.plain_name}" if plain else ""
    return [row.name, f"{1e6 * statistics.median(now):.3g}", beside, spread_of_ratios(before, now)]


def main(*tables: str) -> None:
    print(machine())
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-1:])
    headings = ["Work", "Microseconds", "Its time, beside the plain way", f"Times as fast as at {COMMIT}"]
    with timers() as (earlier, present):
        for table in tables or TABLES:
            print_table(table, headings, (cells_of(row, earlier, present) for row in TABLES[table]()))


if __name__ == "__main__":
    main(*sys.argv[1:])
