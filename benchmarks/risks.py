"""What the exact risks cost: in a batch, and inside PPO's loop. `python -m benchmarks.risks`"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

from benchmarks.tables import machine, print_table, spread, spread_of_ratios
from mines_agents import MinesweeperPPO, make_positions, make_practice_env
from mines_env import Configuration, mine_probabilities

TURNS = 5
POSITIONS = 10_000
STEPS_A_TURN = 20_480


def in_turns(*works: Callable[[], Any]) -> list[list[float]]:
    """Each one's seconds, after a turn to warm up."""

    def seconds(work: Callable[[], Any]) -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return [list(own) for own in zip(*[list(map(seconds, works)) for _ in range(1 + TURNS)][1:], strict=True)]


def batch_row(level: str) -> list[str]:
    mines = Configuration.from_level(level).mines
    states = make_positions(level, POSITIONS, progress=False).states
    shuffled = states[torch.randperm(POSITIONS).numpy()]
    loop, *batches = in_turns(
        lambda: [mine_probabilities(state, mines) for state in states],
        lambda: mine_probabilities(states, mines),
        lambda: mine_probabilities(shuffled, mines),
        lambda: mine_probabilities(states, mines, num_threads=2),
    )
    each = spread([1e6 * seconds / POSITIONS for seconds in batches[0]])
    return [level.capitalize(), each, *(spread_of_ratios(loop, own) for own in batches)]


def ppo_rows() -> Iterator[list[str]]:
    choices: list[dict[str, Any]] = [{}, {"risk_reward": -1.0}, {"risks": True, "risk_reward": -1.0}]
    models = [MinesweeperPPO("graph", make_practice_env(**keywords), seed=0) for keywords in choices]
    turns = [partial(model.learn, STEPS_A_TURN, reset_num_timesteps=False, progress_bar=False) for model in models]
    plain, *others = in_turns(*turns)
    for keywords, seconds in zip(choices[1:], others, strict=True):
        yield [", ".join(f"`{name}={value}`" for name, value in keywords.items()), spread_of_ratios(plain, seconds)]


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    print(machine())
    headings = [
        "Board",
        "Microseconds for one position",
        "Speed-up in game order",
        "Speed-up in shuffled order",
        "Speed-up on two threads",
    ]
    print_table(f"{POSITIONS:,} positions of greedy's games", headings, map(batch_row, ("beginner", "expert")))
    print_table("PPO on Beginner", ["Keywords", "Training speed, as a share of that without them"], ppo_rows())
