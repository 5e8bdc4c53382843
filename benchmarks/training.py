"""What a little training gives. `python -m benchmarks.training [RUN ...]` does all runs, or those that begin so."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from stable_baselines3 import PPO

from benchmarks.results import cell
from benchmarks.tables import machine, print_table
from mines_agents import (
    PPO_SETTINGS,
    PRACTICE_SETTINGS,
    MinesweeperPolicy,
    MixedBoards,
    evaluate,
    load_agent,
    make_practice_env,
    make_vec_env,
    train,
)
from mines_agents.training.practice import ONLY_THE_PENALTY
from mines_env import Configuration

BEGINNER = Configuration.from_level("beginner")
DRILL = Configuration(width=8, height=8, mines=13)
STEPS = 450_000

Trained = tuple[Any, int]


def make_run(seed: int) -> Trained:
    with tempfile.TemporaryDirectory() as folder:
        recipe = train(folder, BEGINNER, steps=STEPS, boards=[DRILL, BEGINNER], settings={"ent_coef": 0.08}, seed=seed)
        return load_agent(folder), recipe.steps_done


def plain_call(seed: int, make_envs: Callable[[], Any] = make_practice_env, **changes: Any) -> Trained:
    """The call of the README."""
    model = PPO(MinesweeperPolicy, make_envs(), **PRACTICE_SETTINGS | changes, seed=seed)
    return model.learn(STEPS), model.num_timesteps


def with_none_of_it() -> Trained:
    model = PPO(MinesweeperPolicy, make_vec_env(n_envs=256), **PPO_SETTINGS, seed=0)
    return model.learn(STEPS), model.num_timesteps


WITHOUT: dict[str, dict[str, Any]] = {
    "the dense board": {"make_envs": lambda: MixedBoards([make_vec_env(n_envs=256, **ONLY_THE_PENALTY)])},
    "the penalty as the only reward": {"make_envs": partial(make_practice_env, reveal_reward=1.0, win_reward=1.0)},
    "the mine count": {"policy_kwargs": {"architecture": {"mine_count": False}}},
    "the high entropy": {"ent_coef": PPO_SETTINGS["ent_coef"]},
    "the weight on the value": {"vf_coef": PPO_SETTINGS["vf_coef"]},
    "the choice of surprising steps": {"rollout_buffer_class": None, "rollout_buffer_kwargs": None},
}
RUNS: dict[str, Callable[[], Trained]] = {
    **{f"make run, seed {seed}": partial(make_run, seed) for seed in range(3)},
    **{f"plain call, seed {seed}": partial(plain_call, seed) for seed in range(3)},
    **{f"without {part}": partial(plain_call, 0, **changes) for part, changes in WITHOUT.items()},
    "without any of them": with_none_of_it,
}


def row(name: str) -> list[str]:
    agent, steps = RUNS[name]()
    result = evaluate(agent, BEGINNER, diagnose=True)
    return [name, f"{steps:,}", cell(result, result.games), f"{result.excess_risk:.4f}"]


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(machine())
    names = [name for name in RUNS if name.startswith(tuple(sys.argv[1:] or [""]))]
    headings = ["Run", "Steps", "Won (%)", "Excess risk"]
    print_table("Beginner, safe first click, 10,000 games", headings, map(row, names))
