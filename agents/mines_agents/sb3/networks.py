"""The `Network` inside an agent, a policy or a model."""

import inspect
from typing import Any

from mines_agents.network.base import Network
from mines_agents.sb3.network_policy import NetworkPolicy

_STOCK_PACKAGES = ("mines_agents.", "sb3_contrib.", "stable_baselines3.")


def network_of(source: Any) -> Network | None:
    """The network of a trained agent, of a policy of ours, or of a model that uses one."""
    for holder in (source, getattr(source, "policy", None)):
        network = getattr(holder, "network", None)
        if isinstance(network, Network):
            return network
    return None


def network_that_plays(model: Any) -> Network | None:
    """The network of a model or a policy, if no code of the user's has a say in its moves. It can then play alone."""
    policy = getattr(model, "policy", model)
    if not isinstance(policy, NetworkPolicy) or not type(policy).__module__.startswith(_STOCK_PACKAGES):
        return None
    has_replaced_method = any(inspect.isfunction(getattr(type(policy), name, None)) for name in vars(policy))
    predict = getattr(model.predict, "__func__", None)
    has_stock_predict = predict is not None and predict.__module__.startswith(_STOCK_PACKAGES)
    return policy.network if has_stock_predict and not has_replaced_method else None
