"""From whatever a user hands to `evaluate` to something that plays."""

from contextlib import closing
from typing import Any

from mines_agents.agent import agent_name, as_agent, has_method, is_sb3, takes
from mines_agents.baselines.as_model import AgentModel
from mines_agents.baselines.network_agent import NetworkAgent
from mines_agents.evaluation.own_env import InOwnEnv, MakeEnv, board_of, new_env
from mines_agents.evaluation.players import Player, player_of_agent
from mines_agents.evaluation.results import Evaluation
from mines_agents.models import normalisers
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError


def player_of(agent: Any, mask: bool) -> Player:
    """The player of the plain game."""
    if has_method(agent, "act") or not has_method(agent, "predict"):
        player = player_of_agent(as_agent(agent))
        if mask:
            raise InputError(f"mask is only for a Stable-Baselines3 model, got {player.name}")
        return player
    if not is_sb3(agent):
        raise TypeError(f"{agent_name(agent)} has predict, so it needs make_env: a function that makes its environment")
    return _model_in_plain_game(agent, mask)


def player_in(make_env: MakeEnv, model: Any, mask: bool) -> tuple[InOwnEnv, Configuration]:
    """The player, and its board."""
    if not has_method(model, "predict"):
        raise TypeError(
            f"with make_env, agent must have predict(observation, state, episode_start, deterministic), got {model!r}; "
            "as_model(agent, config) gives that to any agent"
        )
    with closing(new_env(make_env)) as env:
        config = board_of(env)
        if mask and not env.has_wrapper_attr("action_masks"):
            raise InputError(
                "mask needs an environment with action_masks. Minesweeper-Memory-v0 has none, because they would "
                "show the earlier moves: leave mask out"
            )
        statistics = normalisers.trained_statistics(env, model)
        if is_sb3(model):
            model = _predictor_in(env, model, mask, statistics)
        elif mask and (isinstance(model, AgentModel) or not takes(model.predict, "action_masks")):
            raise InputError(f"mask is only for a Stable-Baselines3 model: let {agent_name(model)} take action_masks")
    return InOwnEnv(model, make_env, config, statistics), config


def own_board(agent: object) -> Configuration | None:
    """The board that a model or a network's agent trained for, if it knows that."""
    if isinstance(agent, NetworkAgent):
        return agent.recipe.board
    if not is_sb3(agent):
        return None
    return getattr(agent, "board", None) or getattr(getattr(agent, "policy", None), "board", None)


def training_of(agent: Any) -> dict[str, Any]:
    """How a model or a network's agent was trained, as columns of a table."""
    if isinstance(agent, NetworkAgent):
        recipe = agent.recipe
        values = (recipe.method, recipe.network, recipe.steps_done, recipe.seed)
    elif is_sb3(agent) and hasattr(agent, "num_timesteps"):
        method = getattr(agent, "method", type(agent).__name__.lower())
        network = getattr(agent.policy, "network", agent.policy)
        values = (method, agent_name(network), getattr(agent, "steps_done", agent.num_timesteps), agent.seed)
    else:
        return {}
    return dict(zip(("method", "network", "steps", "training_seed"), values, strict=True))


def advice_on(agent: Any, mask: bool, result: Evaluation) -> list[str]:
    """Why a model's win rate, which is true, may be far lower than it could be."""
    if not is_sb3(agent):
        return []
    from mines_agents.models.predictor import advice_on_rounding, has_distribution

    advice = []
    if not mask and not has_distribution(agent) and result.stalls:
        advice.append(result.advice)
    rounding = advice_on_rounding(agent)
    if rounding:
        advice.append(rounding)
    return advice


def _model_in_plain_game(model: Any, mask: bool) -> Player:
    from mines_agents.envs.observations import normaliser_of
    from mines_agents.evaluation.plain_game import InPlainGame
    from mines_agents.models.predictor import Predictor
    from mines_agents.models.wrapper_checks import plain_network_of

    network = plain_network_of(model)
    if network is not None:
        return Player(NetworkAgent(network, agent_name(model)))
    normaliser = normaliser_of(model)
    statistics = [] if normaliser is None else [normaliser.obs_rms]
    predictor = Predictor(model, mask, normaliser, normalisers.as_arrays(statistics))
    space = (model if normaliser is None else normaliser.venv).observation_space
    return InPlainGame(predictor, space, model.action_space)


def _predictor_in(env: Any, model: Any, mask: bool, statistics: list[normalisers.Statistics]) -> Any:
    from mines_agents.models.predictor import Predictor, normaliser_to_apply, require_masks_of_its_actions

    normalisers.freeze(env, statistics)
    layers = normalisers.layers_of(env)
    if mask:
        require_masks_of_its_actions(model, layers)
    normaliser = None
    if not any(map(normalisers.is_vec_normaliser, layers)):
        normaliser = normaliser_to_apply(model, env)
    if normaliser is not None:
        statistics = [*statistics, normaliser.obs_rms]
    return Predictor(model, mask, normaliser, normalisers.as_arrays(statistics))
