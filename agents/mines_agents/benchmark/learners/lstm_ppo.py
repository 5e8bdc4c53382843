"""PPO with a memory: an LSTM, and no masks. It needs sb3-contrib."""

from typing import Any

import torch
from sb3_contrib import RecurrentPPO

from mines_agents.benchmark import CannotDo, Trial

SETTINGS: dict[str, Any] = {
    "n_steps": 16,
    "batch_size": 512,
    "n_epochs": 3,
    "gamma": 0.8,
    "learning_rate": 2e-3,
    "ent_coef": 0.01,
}
NETWORK = {"lstm_hidden_size": 128, "shared_lstm": True, "enable_critic_lstm": False, "net_arch": []}


def learn(trial: Trial) -> None:
    if len(trial.task.boards) > 1:
        raise CannotDo("its dense layers fit one size of board")
    envs = trial.make_vec_env(128, observation="one_hot")
    model = RecurrentPPO("MlpLstmPolicy", envs, policy_kwargs=NETWORK, seed=trial.seed, **SETTINGS)
    trial.follow(model)
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):  # On Expert, the LSTM is then twice as fast.
        model.learn(trial.steps)
