"""The floor: any cell that looks unopened, with no learning."""

from typing import Any

import numpy as np

from mines_agents import as_model, load_agent
from mines_agents.benchmark import Trial


def learn(trial: Trial) -> None:
    agent: Any = load_agent("random")
    trial.follow(as_model(agent, trial.task.boards[0], seed=trial.seed) if trial.task.is_memory else agent)
    envs = trial.make_vec(100, autoreset_mode="SameStep")
    envs.reset()
    while True:  # Only so that its curve has points. The end of the budget ends this.
        envs.step(np.zeros(100, int))
