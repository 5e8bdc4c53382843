"""What our policies do with the `policy_kwargs` of Stable-Baselines3's own."""

import traceback
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BaseModel

from mines_agents.network.names import GRAPH, NetworkChoice
from mines_agents.network.optimizer import Soap
from mines_agents.sb3.settings import OPTIMIZER_SETTINGS
from mines_env.plumbing.checks import InputError

_OF_STOCK_LAYERS = (
    "net_arch",
    "features_extractor_class",
    "features_extractor_kwargs",
    "share_features_extractor",
    "activation_fn",
    "ortho_init",
)


def checked_keywords(keywords: dict[str, Any], network: NetworkChoice) -> dict[str, Any]:
    """The keywords for the stock policy's constructor, with our optimizer unless another is named."""
    given = [name for name in _OF_STOCK_LAYERS if name in keywords]
    if given and not _is_loading():
        raise InputError(
            f"{given[0]} shapes the layers of Stable-Baselines3's own policies, and ours has none of those. "
            "In policy_kwargs, give network for a module of your own, or architecture for another size of ours"
        )
    if "optimizer_class" in keywords:
        return without_stock_layers(keywords)
    options = OPTIMIZER_SETTINGS | {"every_matrix": network != GRAPH} | (keywords.get("optimizer_kwargs") or {})
    return without_stock_layers(keywords) | {"optimizer_class": Soap, "optimizer_kwargs": options}


def without_stock_layers(keywords: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if name not in _OF_STOCK_LAYERS}


def _is_loading() -> bool:
    """Files of version 0.3 can hold those keywords, and `load` hands them on just as a user would."""
    loaders = (BaseAlgorithm.load.__code__, BaseModel.load.__code__)
    return any(frame.f_code in loaders for frame, _ in traceback.walk_stack(None))
