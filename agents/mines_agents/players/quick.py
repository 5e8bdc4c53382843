"""A network that opens all the cells that it is sure of before it looks again."""

from collections.abc import Callable

import numpy as np

from mines_agents.players.network_agent import NetworkAgent
from mines_env.config import UNOPENED, Configuration

# Chosen with `python -m benchmarks.networks`, on seeds that are never reported.
SURE_RISK_LOGIT = -6.0
SURE_VALUE_A_MOVE = -0.0024
SURE_LOGIT_GAP = 3.0
HIGHEST_TRIED_GAMMA = 0.9

Sureness = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def sure_by_risks(logits: np.ndarray, values: np.ndarray, risks: np.ndarray) -> np.ndarray:
    return risks < SURE_RISK_LOGIT


def sure_by_values(gamma: float, logits: np.ndarray, values: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Either output alone is too often wrong. The values are those of the mine's penalty alone."""
    horizon = 1 / (1 - min(gamma, HIGHEST_TRIED_GAMMA))  # Even a safe cell's value holds the risks of later moves.
    return (values > SURE_VALUE_A_MOVE * horizon) & (logits > logits.max(axis=1, keepdims=True) - SURE_LOGIT_GAP)


def several_moves(
    agent: NetworkAgent, is_sure: Sureness, states: np.ndarray, config: Configuration
) -> list[np.ndarray]:
    """For each board the best move. If the network is sure of that one, then the others that it is sure of follow."""
    logits, values, risks = agent.outputs(states, config)
    sure = is_sure(logits, values, risks) & (states.reshape(logits.shape) == UNOPENED)
    sure &= (sure[np.arange(len(sure)), logits.argmax(axis=1)] & states.any(axis=(1, 2)))[:, None]
    order = np.argsort(-np.where(sure | ~sure.any(axis=1, keepdims=True), logits, -np.inf), axis=1, kind="stable")
    return [cells[: max(count, 1)] for cells, count in zip(order, sure.sum(axis=1), strict=True)]
