"""What a little training gives. `python -m benchmarks.training [RUN ...]` does all runs, or some."""

import sys
import tempfile
from typing import Any

import torch
from stable_baselines3 import PPO

from benchmarks.results import cell
from benchmarks.tables import print_table
from mines_agents import PPO_SETTINGS, MinesweeperPolicy, evaluate, load_agent, make_vec_env, train
from mines_env import Configuration

BEGINNER = Configuration.from_level("beginner")


INTERMEDIATE = Configuration.from_level("intermediate")


def trained(board: Configuration, **plan: Any) -> tuple[Any, int, Configuration]:
    with tempfile.TemporaryDirectory() as folder:
        steps = train(folder, board, **plan).steps_done
        return load_agent(folder), steps, board


def plain_ppo() -> tuple[Any, int, Configuration]:
    """The call of docs/training.md, on the default rewards."""
    torch.set_num_threads(1)
    model = PPO(MinesweeperPolicy, make_vec_env("Minesweeper-v0", n_envs=256, seed=0), **PPO_SETTINGS, seed=0)
    return model.learn(500_000), model.num_timesteps, BEGINNER


RUNS = {
    "seed-0": lambda: trained(BEGINNER, minutes=1, seed=0),
    "seed-1": lambda: trained(BEGINNER, minutes=1, seed=1),
    "seed-2": lambda: trained(BEGINNER, minutes=1, seed=2),
    "fine-tuned": lambda: trained(INTERMEDIATE, minutes=0.5, start_from="ppo"),
    "plain-ppo": plain_ppo,
}


def row(name: str) -> list[str]:
    agent, steps, board = RUNS[name]()
    return [name, str(board), f"{steps:,}", cell(evaluate(agent, board))]


if __name__ == "__main__":
    print_table("Safe first click, 10,000 games", ["Run", "Board", "Steps", "Won (%)"], map(row, sys.argv[1:] or RUNS))
