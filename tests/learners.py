"""Tiny tasks and learners, and made-up cards, for the benchmark's tests."""

import numpy as np

from mines_agents import load_agent
from mines_agents.benchmark import TASKS, Card, Task
from mines_agents.benchmark.outcomes import Outcome, packed
from mines_env import Configuration

SMALL = Configuration(width=4, height=4, mines=3)
WIDE = Configuration(width=6, height=4, mines=5)
TINY = Task("tiny", SMALL, 200, games=50)
KINDS = [TINY, Task("two", [SMALL, WIDE], 200, games=20), Task("blind", SMALL, 200, games=20, is_memory=True)]


def wander(trial, player="greedy"):
    trial.follow(load_agent(player))
    envs = trial.make_vec(4, autoreset_mode="SameStep")
    envs.reset()
    while True:
        envs.step(np.arange(4))


def made_up_card(name, share, seeds=5):
    """With each seed it wins this share of what the solver wins, give or take a few games."""
    trials = {}
    for task in TASKS.values():
        trials[task.name] = {seed: _outcome(task, share, seed - seeds // 2) for seed in range(seeds)}
    return Card(name, list(TASKS.values()), trials, versions={}, seeds=seeds)


def _outcome(task, share, more):
    won = [np.arange(task.games) < round(share * wins) + more for wins in task.solver_wins]
    curve = [(0, 0.0), (task.steps, share / 2)]
    return Outcome(won=[packed(own) for own in won], curve=curve, cleared=0.9, seconds=2.0)
