"""The README's call beside an earlier commit's, in turns. `python -m benchmarks.recipe [COMMIT [STEPS]]`.

Each run has a process of its own, which imports the code of its commit.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.commits import ROOT, check_out, output_of
from benchmarks.tables import machine, print_table
from benchmarks.training import GAMES, SCORING_SEED, STEPS

SEEDS = range(5)
ONE_RUN = """
import json, sys, time, torch
from stable_baselines3 import PPO
from mines_agents import PRACTICE_SETTINGS, MinesweeperPolicy, evaluate, make_practice_env

seed, steps, games, scoring_seed = map(int, sys.argv[1:])
torch.set_num_threads(1)
PPO(MinesweeperPolicy, make_practice_env("beginner"), **PRACTICE_SETTINGS).learn(1)  # Compiling is not timed.
started = time.process_time()
model = PPO(MinesweeperPolicy, make_practice_env("beginner"), **PRACTICE_SETTINGS, seed=seed).learn(steps)
seconds = time.process_time() - started
print(json.dumps([seconds, evaluate(model, "beginner", games, seed=scoring_seed).win_rate]))
"""


def run(code: Path, seed: int, steps: int) -> tuple[float, float]:
    """The processor's seconds, and the win rate."""
    seconds, win_rate = json.loads(output_of(ONE_RUN, code, seed, steps, GAMES, SCORING_SEED))
    return seconds, win_rate


def row(name: str, steps: int, runs: list[tuple[float, float]]) -> list[str]:
    seconds = statistics.mean(seconds for seconds, _ in runs)
    rates = [100 * rate for _, rate in runs]
    each = ", ".join(f"{rate:.2f}" for rate in rates)
    return [name, f"{steps:,}", f"{seconds:.1f}", f"{statistics.mean(rates):.2f}", each]


def main(commit: str = "a02c1f7", its_steps: str = "450000") -> None:
    print(machine())
    earlier = []
    present = []
    with tempfile.TemporaryDirectory() as folder:
        check_out(commit, Path(folder))
        for seed in SEEDS:
            earlier.append(run(Path(folder), seed, int(its_steps)))
            present.append(run(ROOT, seed, STEPS))
    headings = ["Code", "Steps", "CPU seconds", "Won (%)", "Won by each seed (%)"]
    rows = [row(commit, int(its_steps), earlier), row("present", STEPS, present)]
    print_table(f"The README's call, on {GAMES:,} games of Beginner", headings, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
