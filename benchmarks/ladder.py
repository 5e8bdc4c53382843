"""From stock PPO to our recipe, one change at a time. `python -m benchmarks.ladder [STEP ...]`.

It runs the code of the manual's page.
"""

import re
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.recipe import GAMES, SCORING_SEED, STEPS
from benchmarks.tables import machine, print_table
from mines_agents import evaluate

PAGE = Path(__file__).parents[1] / "docs" / "why-does-my-agent-not-learn.md"
SEEDS = range(3)


def steps_of_page() -> dict[str, str]:
    """Each numbered heading, with the code below it."""
    return dict(re.findall(r"## (\d\. [^\n]+)\n.*?```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL))


def model_of(step: str, seed: int) -> Any:
    """A step builds on the names of those before it."""
    names: dict[str, Any] = {}
    for heading, code in steps_of_page().items():
        exec(code.replace("seed=0", f"seed={seed}"), names)
        if heading == step:
            break
    return names["model"]


def run(step: str, seed: int) -> tuple[float, float]:
    """The CPU seconds of the training, and the win rate in percent."""
    model = model_of(step, seed)
    started = time.process_time()
    model.learn(STEPS, progress_bar=False)
    seconds = time.process_time() - started
    return seconds, 100 * evaluate(model, "beginner", GAMES // 2, SCORING_SEED).win_rate


def row(step: str) -> list[str]:
    seconds, rates = zip(*(run(step, seed) for seed in SEEDS), strict=True)
    each = ", ".join(f"{rate:.1f}" for rate in rates)
    return [step, f"{statistics.mean(rates):.1f}", each, f"{statistics.median(seconds):.0f}"]


def main(*numbers: str) -> None:
    """The steps of these numbers, or all."""
    print(machine())
    steps = [step for step in steps_of_page() if not numbers or step[0] in numbers]
    title = f"{STEPS:,} steps, and {GAMES // 2:,} games of Beginner"
    print_table(title, ["Step", "Won (%)", "Won by each seed (%)", "CPU seconds"], map(row, steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
