"""What a few minutes of training give on Beginner. `python -m benchmarks.training [RUN ...]` does all runs, or some."""

import sys
import tempfile
import time
from typing import Any

import torch
from stable_baselines3 import PPO

from benchmarks.results import cell
from benchmarks.tables import print_table
from mines_agents import PPO_SETTINGS, MinesweeperPolicy, evaluate, load_agent, make_vec_env, train
from mines_env import Configuration

BEGINNER = Configuration.from_level("beginner")


def trained(minutes: float, seed: int) -> tuple[Any, int]:
    with tempfile.TemporaryDirectory() as folder:
        steps = train(folder, BEGINNER, minutes=minutes, seed=seed).steps_done
        return load_agent(folder), steps


def plain_ppo() -> tuple[Any, int]:
    """The call of docs/training.md, on the default rewards, cut off if it has not ended after five minutes."""
    torch.set_num_threads(1)
    deadline = time.monotonic() + 300
    model = PPO(MinesweeperPolicy, make_vec_env("Minesweeper-v0", n_envs=256, seed=0), **PPO_SETTINGS, seed=0)
    return model.learn(500_000, lambda *_: time.monotonic() < deadline), model.num_timesteps


RUNS = {
    "half-a-minute": lambda: trained(0.5, 0),
    "seed-0": lambda: trained(5, 0),
    "seed-1": lambda: trained(5, 1),
    "seed-2": lambda: trained(5, 2),
    "plain-ppo": plain_ppo,
}


def row(name: str) -> list[str]:
    agent, steps = RUNS[name]()
    return [name, f"{steps:,}", cell(evaluate(agent, BEGINNER))]


if __name__ == "__main__":
    print_table("Beginner, safe first click, 10,000 games", ["Run", "Steps", "Won (%)"], map(row, sys.argv[1:] or RUNS))
