"""The README's call beside an earlier commit's, in turns. `python -m benchmarks.recipe [COMMIT]`.

Each run has a process of its own, which imports the code of its commit.
"""

import json
import statistics
import sys
from pathlib import Path

from benchmarks.commits import ROOT, checked_out, output_of
from benchmarks.tables import machine, print_table

STEPS = 240_000
GAMES = 20_000
SCORING_SEED = 4 * 10**9  # No setting was chosen on these games.
SEEDS = range(5)
ONE_RUN = """
import json, sys, time, torch
from stable_baselines3 import PPO
import mines_agents as ours

def new_model(seed):
    if "MinesweeperPPO" in ours.__all__:
        return ours.MinesweeperPPO("graph", "Minesweeper-v0", seed=seed)
    return PPO(ours.MinesweeperPolicy, ours.make_practice_env("beginner"), **ours.PRACTICE_SETTINGS, seed=seed)

seed, steps, games, scoring_seed = map(int, sys.argv[1:])
torch.set_num_threads(1)
new_model(seed).learn(1, progress_bar=False)  # Compiling is not timed.
started = time.process_time()
model = new_model(seed).learn(steps, progress_bar=False)
seconds = time.process_time() - started
print(json.dumps([seconds, ours.evaluate(model, "beginner", games, seed=scoring_seed).win_rate]))
"""


def run(code: Path, seed: int) -> tuple[float, float]:
    """The processor's seconds, and the win rate."""
    seconds, win_rate = json.loads(output_of(ONE_RUN, code, seed, STEPS, GAMES, SCORING_SEED))
    return seconds, win_rate


def row(name: str, runs: list[tuple[float, float]]) -> list[str]:
    seconds = statistics.mean(seconds for seconds, _ in runs)
    rates = [100 * rate for _, rate in runs]
    each = ", ".join(f"{rate:.2f}" for rate in rates)
    return [name, f"{STEPS:,}", f"{seconds:.1f}", f"{statistics.mean(rates):.2f}", each]


def main(commit: str = "b7a8f1b") -> None:
    print(machine())
    earlier = []
    present = []
    for seed in SEEDS:
        earlier.append(run(checked_out(commit), seed))
        present.append(run(ROOT, seed))
    headings = ["Code", "Steps", "CPU seconds", "Won (%)", "Won by each seed (%)"]
    rows = [row(commit, earlier), row("present", present)]
    print_table(f"The README's call, on {GAMES:,} games of Beginner", headings, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
