"""Whether the memory task needs a memory: PPO beside RecurrentPPO. `python -m benchmarks.memory`"""

from collections.abc import Iterator
from functools import partial

import gymnasium
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO

from benchmarks.tables import print_table
from mines_agents import Evaluation, aggregate, compare, evaluate, make_vec_env
from mines_agents.benchmark.learners.lstm_ppo import NETWORK, SETTINGS

TASK = "Minesweeper-Memory-v0"
BOARD = {"width": 5, "height": 5, "mines": 3, "observation": "one_hot"}
STEPS = 500_000
SEEDS = 3
GAMES = 2000
LEARNERS = {
    "PPO": partial(PPO, "MlpPolicy", policy_kwargs={"net_arch": [128, 128]}),
    "RecurrentPPO": partial(RecurrentPPO, "MlpLstmPolicy", policy_kwargs=NETWORK),
}


def trained_and_scored(name: str, seed: int) -> Evaluation:
    model = LEARNERS[name](make_vec_env(TASK, 128, **BOARD), **SETTINGS, seed=seed).learn(STEPS)
    return evaluate(model, make_env=partial(gymnasium.make, TASK, **BOARD), games=GAMES)


def rows(arms: dict[str, list[Evaluation]]) -> Iterator[list[str]]:
    for name in LEARNERS:
        arms[name] = [trained_and_scored(name, seed) for seed in range(SEEDS)]
        mean, (low, high), _ = aggregate(arms[name])
        yield [name, ", ".join(f"{one.win_rate:.1%}" for one in arms[name]), f"{mean:.1%} ({low:.1%} to {high:.1%})"]


if __name__ == "__main__":
    torch.set_num_threads(1)
    results: dict[str, list[Evaluation]] = {}
    print_table(f"{STEPS:,} steps, {GAMES:,} games", ["Learner", "Each seed", "Mean"], rows(results))
    print("\nRecurrentPPO minus PPO:", compare(results["RecurrentPPO"], results["PPO"]))
