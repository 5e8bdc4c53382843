"""What a little training gives. `python -m benchmarks.training [TABLE ...]` prints all tables, or some."""

import math
import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO

from benchmarks.tables import machine, print_table, spread, spread_of_ratios
from mines_agents import MinesweeperPolicy, MinesweeperPPO, evaluate, load_agent, make_practice_env, make_vec_env, train
from mines_agents.envs.curriculum import N_ENVS, ONLY_THE_PENALTY

STEPS = 240_000
SHORT_STEPS = 150_000
GAMES = 20_000
SCORING_SEED = 4 * 10**9  # No setting was chosen on these games.
CORNERS = (0, 8, 72, 80)


WITHOUT: dict[str, dict[str, Any]] = {
    "nothing": {},
    "the small boards": {"make_envs": partial(make_vec_env, n_envs=N_ENVS, **ONLY_THE_PENALTY)},
    "the penalty as the only reward": {"make_envs": partial(make_practice_env, reveal_reward=1.0, win_reward=1.0)},
    "the choice of steps": {"kept_share": 1.0, "steps": 70_000},
    "the deep, narrow network": {"policy_kwargs": {"architecture": {"channels": 32, "rounds": 6}}},
    "the falling rate": {"learning_rate": 2e-3, "halved_after": math.inf},
    "our optimizer": {"policy_kwargs": {"optimizer_class": torch.optim.Adam}},
}


def plain_call(seed: int, make_envs: Callable[[], Any] = make_practice_env, steps: int = STEPS, **changes: Any) -> PPO:
    """The call of the README, whose own batch is the practice env's."""
    return MinesweeperPPO("graph", make_envs(), **changes, seed=seed).learn(steps, progress_bar=False)


def ablation_row(part: str) -> list[str]:
    results = []
    for seed in range(3):
        model = plain_call(seed, **WITHOUT[part])
        results.append(evaluate(model, "beginner", GAMES // 2, seed=SCORING_SEED, diagnose=True))
    rates = ", ".join(f"{100 * result.win_rate:.1f}" for result in results)
    excess_risk = statistics.mean(result.excess_risk for result in results)
    return [part, rates, f"{excess_risk:.4f}"]


def ablation() -> None:
    headings = ["Part taken out", "Won by each seed (%)", "Excess risk"]
    print_table(f"The recipe's parts, on {GAMES // 2:,} games", headings, map(ablation_row, WITHOUT))


def short_run_row(seed: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        train(folder, "beginner", steps=SHORT_STEPS, seed=seed)
        agent = load_agent(folder)
    result = evaluate(agent, "beginner", GAMES // 2, seed=SCORING_SEED)
    start = agent.act(np.zeros((1, 9, 9), np.uint8), "beginner")[0]
    return [str(seed), f"{100 * result.win_rate:.1f}", "a corner" if start in CORNERS else f"cell {start}"]


def short_runs() -> None:
    title = f"mines train --steps {SHORT_STEPS}, on {GAMES // 2:,} games"
    print_table(title, ["Seed", "Won (%)", "Starts in"], map(short_run_row, range(10)))


def looks() -> None:
    env = gymnasium.make("mines_env:Minesweeper-v0")
    env.reset(seed=0)
    state = env.step(0)[0]
    models = [PPO("MlpPolicy", env), PPO(MinesweeperPolicy, env)]
    stock: list[float] = []
    ours: list[float] = []
    for _ in range(7):
        for model, milliseconds in zip(models, (stock, ours), strict=True):
            model.predict(state)
            milliseconds.append(timeit.timeit(partial(model.predict, state), number=1000))
    headings = ["MlpPolicy (ms)", "MinesweeperPolicy (ms)", "Ratio"]
    print_table("One call of predict", headings, [[spread(stock), spread(ours), spread_of_ratios(ours, stock)]])


TABLES = {"ablation": ablation, "short": short_runs, "looks": looks}

if __name__ == "__main__":
    torch.set_num_threads(1)
    print(machine())
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
