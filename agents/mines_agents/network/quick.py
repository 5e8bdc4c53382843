"""A network that opens all the cells that it is sure of before it looks again."""

from collections.abc import Callable

import numpy as np

from mines_agents.network.agent import NetworkAgent
from mines_env.config import UNOPENED, Configuration

# Chosen with `python -m benchmarks.networks`, on seeds that are never reported.
SURE_RISK_LOGIT = -6.0
SURE_VALUE, SURE_LOGIT_GAP = -0.012, 3.0

Sureness = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def sure_by_risks(logits: np.ndarray, values: np.ndarray, risks: np.ndarray) -> np.ndarray:
    return risks < SURE_RISK_LOGIT


def sure_by_values(logits: np.ndarray, values: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Either output alone is too often wrong. The values are those of the mine's penalty alone."""
    return (values > SURE_VALUE) & (logits > logits.max(axis=1, keepdims=True) - SURE_LOGIT_GAP)


def several_moves(
    agent: NetworkAgent, is_sure: Sureness, states: np.ndarray, config: Configuration
) -> list[np.ndarray]:
    """For each board the best move. If the network is sure of that one, then the others that it is sure of follow."""
    logits, values, risks = agent.outputs(states, config)
    sure = is_sure(logits, values, risks) & (states.reshape(logits.shape) == UNOPENED)
    sure &= (sure[np.arange(len(sure)), logits.argmax(axis=1)] & states.any(axis=(1, 2)))[:, None]
    order = np.argsort(-np.where(sure | ~sure.any(axis=1, keepdims=True), logits, -np.inf), axis=1, kind="stable")
    return [cells[: max(count, 1)] for cells, count in zip(order, sure.sum(axis=1), strict=True)]
