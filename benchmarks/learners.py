"""What other algorithms, networks and rewards give on Beginner. `python -m benchmarks.learners [TABLE ...]`."""

import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
from stable_baselines3 import PPO

from benchmarks.tables import machine, print_table
from benchmarks.training import SCORING_SEED
from mines_agents import (
    DQN_SETTINGS,
    PRACTICE_SETTINGS,
    Evaluation,
    MaskedDQN,
    MinesweeperPolicy,
    MinesweeperQPolicy,
    aggregate,
    evaluate,
    make_practice_env,
)

GAMES = 10_000
ALGORITHMS = {"PPO": (PPO, MinesweeperPolicy, PRACTICE_SETTINGS), "DQN": (MaskedDQN, MinesweeperQPolicy, DQN_SETTINGS)}
LEARNERS = [("DQN", "graph"), ("DQN", "conv"), ("PPO", "conv")]
STEPS = {("PPO", "graph"): 240_000, ("DQN", "graph"): 100_000, ("PPO", "conv"): 3_000_000, ("DQN", "conv"): 300_000}
# Each is a change from the mine's penalty alone, which `make_practice_env` has.
REWARDS: dict[str, dict[str, float]] = {
    "The mine's penalty alone": {},
    "The default": {"reveal_reward": 1.0, "win_reward": 1.0},
    "Flat": {"safe_reward": 0.3, "win_reward": 1.0},
    "+0.3 and -0.3": {"safe_reward": 0.3, "blind_reward": -0.3, "repeat_reward": -0.3, "win_reward": 1.0},
}


def run(algorithm: str, network: str, seed: int, **rewards: Any) -> tuple[float, Evaluation]:
    """The processor's seconds of training, and the result."""
    kind, policy, settings = ALGORITHMS[algorithm]
    envs = make_practice_env("beginner", **rewards)
    model = kind(policy, envs, policy_kwargs={"network": network}, **settings, seed=seed)
    started = time.process_time()
    model.learn(STEPS[algorithm, network])
    seconds = time.process_time() - started
    return seconds, evaluate(model, "beginner", GAMES, seed=SCORING_SEED)


def network_rows() -> Iterator[list[str]]:
    for algorithm, network in LEARNERS:
        results = [run(algorithm, network, seed)[1] for seed in range(3)]
        rates = ", ".join(f"{100 * result.win_rate:.1f}" for result in results)
        yield [algorithm, f'`"{network}"`', f"{STEPS[algorithm, network]:,}", rates]


def networks() -> None:
    headings = ["Algorithm", "Network", "Steps", "Games won by each seed (%)"]
    print_table(f"Three seeds, on {GAMES:,} games", headings, network_rows())


def time_rows() -> Iterator[list[str]]:
    for algorithm, network in LEARNERS:
        seconds, _ = run(algorithm, network, seed=0)
        yield [algorithm, f'`"{network}"`', f"{seconds:.0f}"]


def times() -> None:
    print_table("One run, on an idle machine", ["Algorithm", "Network", "CPU seconds"], time_rows())


def reward_cell(algorithm: str, rewards: dict[str, float]) -> str:
    mean = aggregate(run(algorithm, "graph", seed, **rewards)[1] for seed in range(5))
    low, high = mean.interval
    return f"{100 * mean.win_rate:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def rewards() -> None:
    rows = ([name, *(reward_cell(algorithm, own) for algorithm in ALGORITHMS)] for name, own in REWARDS.items())
    print_table(f"Games won (%), five seeds on {GAMES:,} games", ["Reward", *ALGORITHMS], rows)


TABLES = {"networks": networks, "times": times, "rewards": rewards}

if __name__ == "__main__":
    torch.set_num_threads(1)
    print(machine())
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
