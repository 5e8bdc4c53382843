"""Steps a second. `python -m benchmarks.speed PEERS_PYTHON [TABLE ...]` prints tables, and draws the chart."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.tables import machine, print_table, spread, spread_of_ratios

RUNS = 5
CHART = Path("docs/images/speed.png")
TEN = {"width": 10, "height": 10, "mines": 10}
EXPERT = {"level": "expert"}


class Contestant(NamedTuple):
    module: str
    function: str
    keywords: dict[str, Any]
    cores: int = 1


class Race(NamedTuple):
    work: str
    beside: str
    ours: Contestant
    rivals: list[Contestant]  # The fastest of them counts.


def ours(function: str, cores: int = 1, **keywords: Any) -> Contestant:
    return Contestant(module="ours", function=function, keywords=keywords, cores=cores)


def peer(function: str, **keywords: Any) -> Contestant:
    return Contestant(module="peers", function=function, keywords=keywords)


def races() -> dict[str, list[Race]]:
    long = {"avoid_mines": True}
    large = {"boards": 16_384, "steps": 20, **EXPERT}
    boards = {"10x10/10": TEN, "Expert": EXPERT}
    work = {
        "1,024 boards, 10x10/10, random": ours("batch", **TEN),
        "1,024 boards, 10x10/10, long games": ours("batch", **TEN, **long),
        "1,024 boards, Expert, random": ours("batch", **EXPERT),
        "1,024 boards, Expert, long games": ours("batch", steps=400, **EXPERT, **long),
        "One env, 8x8/10, random": ours("single", width=8, height=8, mines=10),
        "make_vec_env, 256 Beginner boards": ours("sb3", native=True),
        "16,384 Expert boards, two threads": ours("batch", 2, num_threads=2, **large),
        **{f"65,536 boards, {name}": ours("batch", boards=65_536, steps=20, **on) for name, on in boards.items()},
        "Cells of a cascade, 1024x1024": ours("cascade", side=1024),
        "Cells of a winding cascade, 1024x1024": ours("cascade", side=1024, winds=True),
        "One move, 1024x1024, the most mines": ours("whole_board", mines=1024**2 - 1),
    }

    def race(name: str, beside: str, *rivals: Contestant) -> Race:
        return Race(work=name, beside=beside, ours=work[name], rivals=list(rivals))

    with_resets = [peer("jumanji", resets=resets, steps=10) for resets in ("every", "finished")]
    return {
        "Beside the peers": [
            race("1,024 boards, 10x10/10, random", "EnvPool", peer("envpool")),
            race("1,024 boards, 10x10/10, long games", "EnvPool", peer("envpool", **long)),
            race("1,024 boards, Expert, random", "Jumanji", *with_resets),
            race("1,024 boards, Expert, long games", "Jumanji", peer("jumanji", resets="finished", steps=10, **long)),
            race(
                "1,024 boards, Expert, long games",
                "Jumanji, no resets",
                peer("jumanji", resets="none", steps=380, **long),
            ),
            Race(
                work="In JAX: 1,024 boards, Expert, random",
                beside="Jumanji",
                ours=ours("in_jax", **EXPERT),
                rivals=with_resets,
            ),
            race("One env, 8x8/10, random", "POPGym", peer("popgym")),
            race("make_vec_env, 256 Beginner boards", "DummyVecEnv", ours("sb3", native=False)),
            race("16,384 Expert boards, two threads", "one thread", ours("batch", **large)),
        ],
        "Tasks": [
            Race(
                work="256 boards that vary",
                beside="SyncVectorEnv",
                ours=ours("mixed", native=True),
                rivals=[ours("mixed", native=False)],
            )
        ],
        "The limit": [
            Race(
                work=f"A copy of the outputs, {name}, {observation}",
                beside="our step",
                ours=ours("plain_copy", observation=observation, **board),
                rivals=[ours("batch", observation=observation, **board)],
            )
            for name, board in boards.items()
            for observation in ("state", "one_hot")
        ],
        "Growth": [
            *(
                race(f"65,536 boards, {name}", "1,024 boards", ours("batch", steps=20, **board))
                for name, board in boards.items()
            ),
            race("Cells of a cascade, 1024x1024", "100x100", ours("cascade", side=100)),
            race("Cells of a winding cascade, 1024x1024", "128x128", ours("cascade", side=128, winds=True)),
            race("Cells of a winding cascade, 1024x1024", "an open board", ours("cascade", side=1024)),
            race("One move, 1024x1024, the most mines", "no mines", ours("whole_board", mines=0)),
        ],
    }


def run_race(race: Race, peers_python: str) -> tuple[list[float], list[float]]:
    """Our speeds and the fastest rival's, from runs that take turns after one to warm up."""
    with ExitStack() as stack:
        processes = []
        for module, function, keywords, cores in (race.ours, *race.rivals):
            python = peers_python if module == "peers" else sys.executable
            command = [python, "-m", "benchmarks.replays", module, function, json.dumps(keywords), str(cores)]
            pipe = subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
            processes.append(stack.enter_context(process))
        rounds = [[_one_run(process) for process in processes] for _ in range(1 + RUNS)]
    our_speeds, *rivals = map(list, zip(*rounds[1:], strict=True))
    return our_speeds, max(rivals, key=statistics.median)


def _one_run(process: Any) -> float:
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def _speed(value: float) -> str:
    if value >= 1e6:
        return f"{value / 1e6:.3g}M"
    if value >= 1e3:
        return f"{value / 1e3:.3g}k"
    return f"{value:.3g}"


def draw_chart(results: list[tuple[Race, list[float], list[float]]]) -> None:
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(8, 5), layout="constrained")
    for row, (race, *speeds) in enumerate(results):
        for shift, colour, name, values in zip(
            (-0.2, 0.2), ("#0072B2", "#B0B6BE"), ("mines-env", race.beside), speeds, strict=True
        ):
            bar = ax.barh(row + shift, statistics.median(values), 0.38, color=colour)
            ax.bar_label(bar, [f"{name}, {_speed(statistics.median(values))}"], padding=4, fontsize=8)
    ax.set_yticks(range(len(results)), [race.work for race, *_ in results], fontsize=9)
    ax.set(
        xscale="log", xlim=(3e3, 2e8), ylim=(len(results) - 0.5, -0.5), xlabel="Moves a second on one core (log scale)"
    )
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(CHART, dpi=130)


def main(peers_python: str, *titles: str) -> None:
    print(machine())
    for title in titles or races():
        results = [(race, *run_race(race, peers_python)) for race in races()[title]]
        if title == "Beside the peers":
            print_table(
                title, ["Work", "Our moves a second", "Compared with", "Times as fast"], _rows_with_speeds(results)
            )
            draw_chart([result for result in results if result[0].ours.cores == 1])
        else:
            rows = ([race.work, race.beside, spread_of_ratios(*speeds)] for race, *speeds in results)
            print_table(title, ["Work", "Compared with", "Times as fast"], rows)


def _rows_with_speeds(results: list[tuple[Race, list[float], list[float]]]) -> Iterator[list[str]]:
    """A workload that has two rivals gets its speed once."""
    stated = set()
    for race, speeds, theirs in results:
        own = "" if race.work in stated else spread(speeds, _speed)
        stated.add(race.work)
        yield [race.work, own, race.beside, spread_of_ratios(speeds, theirs)]


if __name__ == "__main__":
    main(*sys.argv[1:])
