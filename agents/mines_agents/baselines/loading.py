"""From a name, a run folder, a model or a user's module to an agent."""

import copy
from pathlib import Path
from typing import Any

from mines_agents.agent import FunctionAgent, WithoutNetwork, agent_name, can_call, has_method, is_sb3
from mines_agents.baselines.names import Name, is_name, is_saved_model, network_folder
from mines_agents.baselines.network_agent import NetworkAgent
from mines_agents.baselines.random_agent import RandomAgent
from mines_agents.baselines.trained import QuickAgent, TrainedAgent
from mines_agents.networks.names import NetworkChoice, is_bare_module
from mines_agents.plumbing.importing import import_reference, is_reference
from mines_agents.search.agents import GreedyAgent, SolverAgent
from mines_env.plumbing.checks import InputError, check_boolean, needs_extra


class ModelAgent(WithoutNetwork):
    """A model that plays by other code than one of our networks. Whatever takes an agent plays its `model`."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.name = agent_name(model)


def load_agent(
    name: Any,
    *,
    effort: int | None = None,
    device: str = "cpu",
    quick: bool = False,
    network: NetworkChoice | None = None,
) -> Any:
    """An agent by name, the one in a run folder, or whatever you have trained.

    Args:
        name: `random`, `greedy`, `solver`, `ppo`, `dqn`, `imitation`, a run folder, a Stable-Baselines3 model, a
            PyTorch module, the path of a saved model, or `module:name`. That last form names anything that `evaluate`
            takes, or a class or function that makes it with no arguments. The module may lie in the current folder.
            A saved model's path ends in `.zip`. It is a pickle, so loading it runs its code.
        effort: For `solver`: 1 (fastest) to 4 (widest search); 2 by default.
        device: For a run folder or a saved model. Any PyTorch device other than `cpu` needs the extra `train`.
        quick: Let a run folder's network open all the cells that it is sure of before its next forward pass.
        network: For the folder of a network of your own: the class or function that makes it.

    Returns:
        An `Agent`. One with a network is a `NetworkAgent`, which has `policy`, `recipe`, `weights_hash` and `save` too.
        That of a model has a copy of its present weights.
    """
    folder = network_folder(name) if is_name(name) and not is_reference(name) else None
    shown = str(name) if is_name(name) else agent_name(name)
    if effort is not None and (folder is not None or name != "solver"):
        raise InputError(f"effort is only for the agent 'solver', got effort={effort!r} for {shown!r}")
    if check_boolean("quick", quick) and folder is None:
        raise InputError(
            f"quick is only for our networks in run folders, got {shown!r}. An agent of your own can have act_several"
        )
    if network is not None and folder is None:
        raise InputError(f"network is only for a run folder, got {shown!r}")
    if folder is not None:
        return _on_device((QuickAgent if quick else TrainedAgent)(folder, shown, network), device)
    if is_reference(name):
        return _users_agent(shown)
    if is_saved_model(name):
        return _agent_of_model(_saved_model(name, device))
    if is_sb3(name):
        return _agent_of_model(name)
    if is_bare_module(name):
        return NetworkAgent(name, shown)
    if not is_name(name):
        raise TypeError(f"name must be an agent's name, a path, a Stable-Baselines3 model or a module, got {name!r}")
    if name == "random":
        return RandomAgent()
    if name == "greedy":
        return GreedyAgent()
    return SolverAgent() if effort is None else SolverAgent(effort)


def agent_of(agent: Any) -> Any:
    """The agent or the model that something stands for. An agent or a model is returned as it is."""
    if isinstance(agent, ModelAgent):
        return agent.model
    if is_saved_model(agent):
        return _saved_model(agent, "cpu")
    if is_name(agent) or is_bare_module(agent):
        return load_agent(agent)
    return agent


def acting_agent_of(agent: Any) -> Any:
    """The same, but a model whose network can play alone becomes an agent, which has `act`."""
    agent = agent_of(agent)
    return agent_of(_agent_of_model(agent)) if is_sb3(agent) else agent


def _on_device(agent: NetworkAgent, device: str) -> NetworkAgent:
    if str(device) != "cpu":
        with needs_extra("train", f"the device {device!r}"):
            from mines_agents.networks.base import check_device
        agent.network.to(check_device(device))
    return agent


def _saved_model(path: Name, device: str) -> Any:
    with needs_extra("train", f"the saved model {path}"):
        from mines_agents.models.stored import load_model
        from mines_agents.networks.base import check_device
    return load_model(Path(path), str(check_device(device)))


def _agent_of_model(model: Any) -> NetworkAgent | ModelAgent:
    from mines_agents.models.stored import recipe_of
    from mines_agents.models.wrapper_checks import plain_network_of

    network = plain_network_of(model)
    if network is None:
        return ModelAgent(model)
    recipe = recipe_of(model) if hasattr(model, "policy") else None  # A policy alone has none.
    return NetworkAgent(copy.deepcopy(network), agent_name(model), recipe=recipe)


def _users_agent(reference: str) -> Any:
    found = import_reference(reference)
    if not _plays(found) and can_call(found):
        found = found()
    if is_bare_module(found):
        return NetworkAgent(found, reference)
    if _plays(found):
        return found
    if not isinstance(found, type) and can_call(found, "states", "config"):
        return FunctionAgent(found)
    raise InputError(
        f"{reference} must be an agent, or a class or function that makes one with no arguments, got {found!r}. "
        "An agent has act(states, config), or is such a function"
    )


def _plays(candidate: Any) -> bool:
    has_moves = has_method(candidate, "act") or has_method(candidate, "predict") or is_bare_module(candidate)
    return has_moves and not isinstance(candidate, type)
