"""Expert games a second, beside version 0.1, which played through PyTorch. `python -m benchmarks.networks [AGENT ...]`

It needs a git clone, from whose history it takes that version. Each side has a process of its own, on one core.
"""

import subprocess
import sys

from benchmarks.tables import print_table, spread, spread_of_ratios
from benchmarks.version_0_1 import PYTHON, environment, old_code

GAMES, TURNS = 60, 5
PLAYER = f"""
import os, sys, time
from mines_agents import evaluate, load_agent
from mines_env import Configuration

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
expert = Configuration.from_level("expert")
for line in sys.stdin:
    seed, name = line.strip().split(maxsplit=1)
    agent = load_agent(name)
    evaluate(agent, Configuration.from_level("beginner"), 1)
    start = time.perf_counter()
    evaluate(agent, expert, {GAMES}, int(seed))
    print({GAMES} / (time.perf_counter() - start), flush=True)
"""


def player(is_old: bool) -> subprocess.Popen[str]:
    pipe = subprocess.PIPE
    return subprocess.Popen([*PYTHON, "-c", PLAYER], stdin=pipe, stdout=pipe, text=True, env=environment(is_old))


def rate(process: subprocess.Popen[str], agent: object, turn: int) -> float:
    assert process.stdin and process.stdout
    print(turn * GAMES, agent, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main(names: list[str]) -> None:
    agents = {"The `imitation` of version 0.1": old_code() / "agents" / "mines_agents" / "weights" / "imitation"}
    agents |= {f"`{name}`": name for name in names}
    with player(is_old=True) as old, player(is_old=False) as new:
        turns = [
            [rate(old, "imitation", turn), *(rate(new, agent, turn) for agent in agents.values())]
            for turn in range(TURNS)
        ]
    baseline, *others = map(list, zip(*turns, strict=True))
    rows = [["The same, on the code of version 0.1", spread(baseline), ""]]
    for title, rates in zip(agents, others, strict=True):
        rows.append([title, spread(rates), spread_of_ratios(rates, baseline)])
    rows[:2] = rows[1::-1]
    print_table("Expert games on one core", ["Weights", "Games a second", "Ratio"], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or ["ppo", "imitation"])
