"""Steps a second, beside the peers. `python -m benchmarks.speed PEERS_PYTHON` prints tables and draws the chart."""

import json
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.tables import machine, print_table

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
    return Contestant("ours", function, keywords, cores)


def peer(function: str, **keywords: Any) -> Contestant:
    return Contestant("peers", function, keywords)


def races() -> dict[str, list[Race]]:
    long, large = {"avoid_mines": True}, {"boards": 16_384, "steps": 20, **EXPERT}
    with_resets = [peer("jumanji", resets=resets, steps=10) for resets in ("every", "finished")]
    long_expert = ours("batch", steps=400, **EXPERT, **long)
    boards = {"10x10/10": TEN, "Expert": EXPERT}
    return {
        "Beside the peers": [
            Race("1,024 boards, 10x10/10, random", "EnvPool", ours("batch", **TEN), [peer("envpool")]),
            Race(
                "1,024 boards, 10x10/10, long games", "EnvPool", ours("batch", **TEN, **long), [peer("envpool", **long)]
            ),
            Race("1,024 boards, Expert, random", "Jumanji", ours("batch", **EXPERT), with_resets),
            Race(
                "1,024 boards, Expert, long games",
                "Jumanji",
                long_expert,
                [peer("jumanji", resets="finished", steps=10, **long)],
            ),
            Race(
                "1,024 boards, Expert, long games",
                "Jumanji, no resets",
                long_expert,
                [peer("jumanji", resets="none", steps=380, **long)],
            ),
            Race("One env, 8x8/10, random", "POPGym", ours("single", width=8, height=8, mines=10), [peer("popgym")]),
            Race(
                "make_vec_env, 256 Beginner boards",
                "DummyVecEnv",
                ours("sb3", native=True),
                [ours("sb3", native=False)],
            ),
            Race(
                "16,384 Expert boards, two threads",
                "one thread",
                ours("batch", 2, num_threads=2, **large),
                [ours("batch", **large)],
            ),
        ],
        "The limit": [
            Race(
                f"A copy of the outputs, {name}, {observation}",
                "our step",
                ours("plain_copy", observation=observation, **board),
                [ours("batch", observation=observation, **board)],
            )
            for name, board in boards.items()
            for observation in ("state", "one_hot")
        ],
        "Growth": [
            *(
                Race(
                    f"1,024 boards, {name}",
                    "65,536 boards",
                    ours("batch", steps=20, **board),
                    [ours("batch", boards=65_536, steps=20, **board)],
                )
                for name, board in boards.items()
            ),
            Race("Cells of a cascade, 100x100", "1024x1024", ours("cascade", side=100), [ours("cascade", side=1024)]),
            Race(
                "One move, 1024x1024, the most mines",
                "no mines",
                ours("whole_board", mines=1024**2 - 1),
                [ours("whole_board", mines=0)],
            ),
        ],
    }


def run_race(race: Race, peers_python: str) -> tuple[list[float], list[float]]:
    """Our speeds and the fastest rival's, from runs that take turns after one to warm up."""
    with ExitStack() as stack:
        processes = []
        for module, function, keywords, cores in (race.ours, *race.rivals):
            python = peers_python if module == "peers" else sys.executable
            command = [python, "-m", "benchmarks.replays", module, function, json.dumps(keywords), str(cores)]
            processes.append(
                stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
            )
        rounds = [[_one_run(process) for process in processes] for _ in range(1 + RUNS)]
    our_speeds, *rivals = map(list, zip(*rounds[1:], strict=True))
    return our_speeds, max(rivals, key=statistics.median)


def _one_run(process: Any) -> float:
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def _speed(value: float) -> str:
    scale, suffix = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e3 else (1, "")
    return f"{value / scale:.3g}{suffix}"


def _spread(values: list[float], show: Any) -> str:
    return f"{show(statistics.median(values))} ({show(min(values))} to {show(max(values))})"


def draw_chart(results: list[tuple[Race, list[float], list[float]]]) -> None:
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(8, 4.6), layout="constrained")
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


def main(peers_python: str) -> None:
    print(machine())
    for title, listed in races().items():
        results = [(race, *run_race(race, peers_python)) for race in listed]
        rows = []
        for race, our_speeds, theirs in results:
            ratios = [mine / other for mine, other in zip(our_speeds, theirs, strict=True)]
            rows.append(
                [
                    race.work,
                    _spread(our_speeds, _speed),
                    race.beside,
                    _spread(theirs, _speed),
                    _spread(ratios, "{:.3g}x".format),
                ]
            )
        print_table(title, ["Work", "Moves a second", "Beside", "Moves a second", "Ratio"], rows)
        if title == "Beside the peers":
            draw_chart([result for result in results if result[0].ours.cores == 1])


if __name__ == "__main__":
    main(sys.argv[1])
