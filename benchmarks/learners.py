"""What other calls, networks and rewards give on Beginner. `python -m benchmarks.learners [TABLE ...]`."""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import torch
from stable_baselines3 import A2C, DQN, PPO

from benchmarks.recipe import GAMES, SCORING_SEED, STEPS
from benchmarks.tables import machine, print_table
from mines_agents import (
    PRACTICE_SETTINGS,
    BoardFeatures,
    Evaluation,
    MaskedDQN,
    MinesweeperPolicy,
    MinesweeperPPO,
    aggregate,
    evaluate,
    make_practice_env,
    make_vec_env,
)

DQN_STEPS = 100_000
LATER_SEEDS = range(3, 6)  # Some settings were chosen on runs of the seeds before these.


def on_one_env(seed: int) -> PPO:
    return MinesweeperPPO("graph", gymnasium.make("mines_env:Minesweeper-v0"), seed=seed)


def stock_ppo(seed: int) -> PPO:
    return PPO(MinesweeperPolicy, make_practice_env("beginner"), **PRACTICE_SETTINGS, seed=seed)


def on_plain_boards(algorithm: type, seed: int, **keywords: Any) -> Any:
    return algorithm("MlpPolicy", make_vec_env("Minesweeper-v0", n_envs=8), seed=seed, **keywords)


def a2c_with_our_policy(seed: int) -> A2C:
    return A2C(MinesweeperPolicy, make_practice_env("beginner"), seed=seed)


# What makes each model from a seed, and its steps.
GRAPH_CALLS = {
    "MaskedDQN": (partial(MaskedDQN, "graph", "Minesweeper-v0"), DQN_STEPS, LATER_SEEDS),
    "Stock PPO": (stock_ppo, STEPS, LATER_SEEDS),
    "MinesweeperPPO on one env": (on_one_env, STEPS),
}
WITH_CONVOLUTIONS = {"policy_kwargs": {"features_extractor_class": BoardFeatures}}
STOCK_CALLS = {
    "DQN": (partial(on_plain_boards, DQN), STEPS),
    "A2C": (partial(on_plain_boards, A2C), STEPS),
    "A2C with BoardFeatures": (partial(on_plain_boards, A2C, **WITH_CONVOLUTIONS), STEPS),
    "A2C with MinesweeperPolicy": (a2c_with_our_policy, STEPS),
}
CONV_DQN = {"MaskedDQN": (partial(MaskedDQN, "conv", "Minesweeper-v0"), 300_000, LATER_SEEDS)}
CONV_PPO = {"MinesweeperPPO": (partial(MinesweeperPPO, "conv", "Minesweeper-v0"), 3_000_000)}
# Each is a change from the mine's penalty alone, which `make_practice_env` has.
REWARDS: dict[str, dict[str, Any]] = {
    "The mine's penalty alone": {},
    "The default": {"reveal_reward": 1.0, "win_reward": 1.0},
    "Flat": {"safe_reward": 0.3, "win_reward": 1.0},
    "+0.3 and -0.3": {"safe_reward": 0.3, "blind_reward": -0.3, "repeat_reward": -0.3, "win_reward": 1.0},
}


def run(model: Any, steps: int, games: int) -> tuple[float, Evaluation]:
    """The processor's seconds of training, and the result."""
    started = time.process_time()
    model.learn(steps, progress_bar=False)
    seconds = time.process_time() - started
    return seconds, evaluate(model, "beginner", games, seed=SCORING_SEED)


def call_row(name: str, make_model: Callable[..., Any], steps: int, seeds: range = range(3)) -> list[str]:
    runs = [run(make_model(seed=seed), steps, GAMES) for seed in seeds]
    seconds = statistics.median(seconds for seconds, _ in runs)
    rates = [100 * result.win_rate for _, result in runs]
    each = ", ".join(f"{rate:.1f}" for rate in rates)
    return [name, f"{steps:,}", f"{seconds:.0f}", f"{statistics.mean(rates):.1f}", each]


def calls(name: str, rows: dict[str, Any]) -> None:
    headings = ["Call", "Steps", "CPU seconds", "Won (%)", "Won by each seed (%)"]
    title = f"{name}, three seeds on {GAMES:,} games"
    print_table(title, headings, (call_row(label, *call) for label, call in rows.items()))


def reward_cell(algorithm: type, steps: int, rewards: dict[str, Any]) -> str:
    models = (algorithm("graph", make_practice_env("beginner", **rewards), seed=seed) for seed in range(3, 8))
    mean = aggregate(run(model, steps, GAMES // 2)[1] for model in models)
    low, high = mean.interval
    return f"{100 * mean.win_rate:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def rewards() -> None:
    rows = (
        [name, reward_cell(MinesweeperPPO, STEPS, own), reward_cell(MaskedDQN, DQN_STEPS, own)]
        for name, own in REWARDS.items()
    )
    print_table(f"Games won (%), five seeds on {GAMES // 2:,} games", ["Reward", "PPO", "DQN"], rows)


TABLES = {
    "graph": partial(calls, "The graph network", GRAPH_CALLS),
    "conv-dqn": partial(calls, "The convolutional network", CONV_DQN),
    "conv-ppo": partial(calls, "The convolutional network", CONV_PPO),
    "stock": partial(calls, "Stock algorithms", STOCK_CALLS),
    "rewards": rewards,
}

if __name__ == "__main__":
    torch.set_num_threads(1)
    print(machine())
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
