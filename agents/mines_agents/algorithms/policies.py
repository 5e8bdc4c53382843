"""From an algorithm's first argument and its env to the class and the keywords of its policy."""

from typing import Any

from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv

from mines_agents.envs.board_info import board_of, first_click_of
from mines_agents.networks.base import Network
from mines_agents.networks.names import GRAPH, is_bare_module
from mines_agents.policies.base import BoardReader, NetworkPolicy
from mines_agents.policies.plain_observations import has_mine_count
from mines_agents.run_folders.methods import METHODS
from mines_env.plumbing.checks import InputError


def policy_for(algorithm: Any, policy: Any, keywords: dict[str, Any]) -> tuple[type[BasePolicy], dict[str, Any]]:
    """The class and the keywords that the first argument of an algorithm's class stands for."""
    ours = algorithm.network_policy
    if isinstance(policy, str) and policy in algorithm.policy_aliases:
        return algorithm.policy_aliases[policy], dict(keywords)
    if isinstance(policy, type) and issubclass(policy, BasePolicy):
        if issubclass(policy, NetworkPolicy) and not issubclass(policy, ours):
            raise InputError(f'policy {policy.__name__} is not for {algorithm.__name__}: give "graph" in its place')
        return policy, dict(keywords)
    if "network" in keywords:
        raise InputError("the network is given twice: as the first argument, and in policy_kwargs")
    if isinstance(policy, Network):
        choice = getattr(policy, "make", GRAPH)
        return ours, {"architecture": policy.fields} | keywords | {"network": choice}
    if is_bare_module(policy):  # Its values may have been trained as they are.
        return ours, {"architecture": {"curved_values": False}} | keywords | {"network": policy}
    return ours, keywords | {"network": policy}


def has_graph(policy_class: type, keywords: dict[str, Any]) -> bool:
    return issubclass(policy_class, NetworkPolicy) and keywords.get("network", GRAPH) == GRAPH


def completed(keywords: dict[str, Any], envs: VecEnv, method: str, optimizer: dict[str, float]) -> dict[str, Any]:
    """The keywords of one of our policies, with the env's board, the method's sizes and the optimizer's defaults."""
    board = board_of(envs)
    for name in ("mines", "first_click"):
        given = keywords.get(name)
        if board is not None and given is not None and given != getattr(board, name):
            raise InputError(f"policy_kwargs has {name}={given!r}, and env has {getattr(board, name)!r}")
    keywords = {"board": board, "first_click": first_click_of(envs)} | keywords
    if "optimizer_class" not in keywords:
        keywords["optimizer_kwargs"] = optimizer | (keywords.get("optimizer_kwargs") or {})
    sizes = METHODS[method].sizes if keywords.get("network", GRAPH) == GRAPH else {}
    usual = sizes | {"curved_values": METHODS[method].plays_values}
    keywords["architecture"] = usual | (keywords.get("architecture") or {})
    if keywords["architecture"].get("start", "untold") != "untold" and keywords["first_click"] is None:
        raise _unknown_first_click()
    return keywords


def tell_of(envs: VecEnv, policy: NetworkPolicy) -> None:
    """Tell a policy of the board of a new env. One that does not tell what the network needs is refused."""
    board = board_of(envs)
    first_click = first_click_of(envs)
    if board is None and policy.mines is not None and not has_mine_count(envs.observation_space):
        raise InputError("env must have one board, or show the mine count as MinesInObservation does")
    if first_click is None and policy.first_click is not None:
        raise _unknown_first_click()
    for part in policy.modules():
        if isinstance(part, BoardReader):
            part.tell(board, first_click)


def _unknown_first_click() -> InputError:
    return InputError("env must tell one first-click rule: use one for all its boards, or MixedBoards(tell_rule=True)")
