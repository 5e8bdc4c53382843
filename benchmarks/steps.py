"""The speed of a step beside an earlier commit's, in turns. `python -m benchmarks.steps [COMMIT]`."""

import sys
import tempfile
from pathlib import Path

from benchmarks.commits import ROOT, check_out, output_of
from benchmarks.tables import machine, print_table, spread_of_ratios

TURNS = 9
BOARDS = {"Beginner": "Minesweeper-v0", "Expert": "Minesweeper-Expert-v0"}
ONE_RUN = """
import sys, time, timeit, gymnasium, mines_env, numpy as np

envs = gymnasium.make_vec(sys.argv[1], 1024)
moves = np.random.default_rng(0).integers(envs.single_action_space.n, size=(600, 1024))

def play():
    envs.reset(seed=0)
    for actions in moves:
        envs.step(actions)

print(min(timeit.repeat(play, timer=time.process_time, repeat=8, number=1)))
"""


def row(name: str, earlier_code: Path) -> list[str]:
    earlier = []
    present = []
    for _ in range(TURNS):
        earlier.append(float(output_of(ONE_RUN, earlier_code, BOARDS[name])))
        present.append(float(output_of(ONE_RUN, ROOT, BOARDS[name])))
    return [name, spread_of_ratios(earlier, present)]


def main(commit: str = "a02c1f7") -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        check_out(commit, Path(folder))
        rows = (row(name, Path(folder)) for name in BOARDS)
        print_table("A batch of 1,024 boards", ["Board", f"Speed, as a multiple of that at {commit}"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
