"""`show`, which picks the viewer for what it is given."""

import secrets
from collections.abc import Mapping
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from mines_agents.agent import has_method, is_sb3
from mines_agents.baselines.loading import agent_of
from mines_agents.baselines.names import is_name
from mines_agents.baselines.network_agent import NetworkAgent
from mines_agents.baselines.trained import find_trained
from mines_agents.evaluation.adapters import own_board
from mines_agents.evaluation.evaluate import evaluate
from mines_agents.evaluation.own_env import MakeEnv
from mines_agents.evaluation.results import LOSS_CLASSES, Evaluation
from mines_agents.networks.names import NetworkChoice
from mines_agents.viewer.replays import Replay, look_of
from mines_env.config import UNOPENED, Configuration, config_of
from mines_env.game import Minesweeper
from mines_env.plumbing.checks import InputError, check_choice, check_integer
from mines_env.rendering.heat import heat_map

_TAKES = "show takes one game, environment, state layer, agent, agent's name or result of evaluate()"


def show(
    subject: Any,
    config: Configuration | str | None = None,
    seed: int | None = None,
    *,
    game: int | None = None,
    loss: str | None = None,
    policy: Any = None,
    layouts: Mapping[str, Any] | None = None,
    make_env: MakeEnv | None = None,
) -> Any:
    """A board to play, or a game to step through, for a notebook to display.

    Args:
        subject: A `Minesweeper` or an environment, to play by mouse or keyboard, which needs the extra `notebook`.
            Or an agent, or its name, to watch. Or a result of `evaluate`, or a state layer.
        config: For an agent: the board, or a level's name. By default it is a model's own, or else Beginner.
        seed: For an agent: the game's seed; random by default.
        game: For a result: the game's number; the first by default.
        loss: For a diagnosed result: a class of loss such as `"blunder"`, to see the first such game instead.
        policy: A network whose choices to show as a layer. By default it is the one that played, if that is at hand.
        layouts: For a result on given layouts: the same ones.
        make_env: For a model behind wrappers, in place of `config`, as in `evaluate`.

    Returns:
        A `PlayableBoard` for a game, and a picture for a state layer. Otherwise a `Replay`, which can `save` itself.
    """
    for_agents = {"config": config, "seed": seed, "make_env": make_env}
    for_results = {"game": game, "loss": loss}
    all_options = for_agents | for_results | {"policy": policy, "layouts": layouts}
    subject = _plainly_meant(subject)
    if isinstance(subject, np.ndarray):
        _refuse(all_options, "a state layer")
        return heat_map(subject)
    if isinstance(subject, Minesweeper) or _has_game(subject):
        _refuse(all_options, "a game")
        from mines_agents.viewer.playing import PlayableBoard

        return PlayableBoard(subject)
    if isinstance(subject, Evaluation):
        _refuse(for_agents, "a result")
        network = network_that_played(subject) if policy is None else _with_policy(policy, is_needed=True)
        return replay_of(subject, _chosen(subject, game, loss), network, layouts, at_the_loss=loss is not None)
    _refuse(for_results | {"layouts": layouts}, "an agent")
    agent = agent_of(subject)
    if make_env is None:
        config = config_of(config or (is_sb3(agent) and own_board(agent)) or "beginner")
        look_of(config)  # Refuses a large board before its game is played.
    result = evaluate(agent, config, 1, secrets.randbelow(10**6) if seed is None else seed, make_env=make_env)
    own = _with_policy(agent) if make_env is None else None  # Behind wrappers, it saw other boards than these.
    return replay_of(result, 0, own if policy is None else _with_policy(policy, is_needed=True))


def _plainly_meant(subject: Any) -> Any:
    if isinstance(subject, list | tuple) and len(subject) == 1 and isinstance(subject[0], Evaluation):
        return subject[0]
    if isinstance(subject, np.ndarray) and (subject.ndim != 2 or subject.dtype.kind not in "iu"):
        raise InputError(f"{_TAKES}. A state layer is integers (height, width), got {subject.dtype} {subject.shape}")
    is_agent = is_name(subject) or callable(subject) or has_method(subject, "act") or has_method(subject, "predict")
    if not (is_agent or _has_game(subject) or isinstance(subject, Minesweeper | Evaluation | np.ndarray)):
        raise InputError(f"{_TAKES}, got a {type(subject).__name__}")
    return subject


def _has_game(subject: Any) -> bool:
    return isinstance(subject, gymnasium.Env) and hasattr(type(subject.unwrapped), "game")


def replay_of(
    result: Evaluation, index: int, network: Any, layouts: Mapping[str, Any] | None = None, at_the_loss: bool = False
) -> Replay:
    game = result.game(index, layouts)
    record = result.records[index]
    which = f"the layout {record.layout}" if record.layout else f"{result.board_name}, seed {result.seeds[index]}"
    policy = network and partial(_policies, network, result.config or game.config)
    return Replay(game, record.moves, f"{result.agent} on {which}", policy, at_the_loss)


def _policies(network: Any, config: Configuration, states: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The policy of the forward pass that chose each move, over the cells that are still unopened."""
    policies = np.array(network.policy(states, config))
    if not has_method(network, "act_several"):
        return policies
    planned: list[int] = []
    for turn, move in enumerate(moves.tolist()):
        if move in planned:
            left = np.where(states[turn] == UNOPENED, policies[turn - 1], 0)
            policies[turn] = left / max(left.sum(), np.finfo(np.float32).tiny)
        else:
            planned = list(network.act_several(states[turn : turn + 1], config)[0])
    return policies


def network_that_played(result: Evaluation, own: NetworkChoice | None = None) -> NetworkAgent | None:
    return find_trained(result.played_as or result.agent, result.setup.weights_hash, own)


def _with_policy(player: Any, is_needed: bool = False) -> Any:
    player = agent_of(player)
    if is_sb3(player):
        from mines_agents.policies.base import network_that_plays

        network = network_that_plays(player)
        player = None if network is None else NetworkAgent(network)
    if has_method(player, "policy"):
        return player
    if is_needed:
        raise InputError("policy must be a network of ours, or an agent with a method policy(states, config)")
    return None


def _chosen(result: Evaluation, game: int | None, loss: str | None) -> int:
    if loss is None:
        return check_integer("game", game or 0, 0, result.games - 1)
    if game is not None:
        raise InputError("give game or loss, not both")
    if not result.losses[check_choice("loss", loss, LOSS_CLASSES)]:
        found = ", ".join(f"{count} {name}" for name, count in result.losses.items() if count) or "none at all"
        raise InputError(f"no game of {result.agent!r} has loss={loss!r}. Its losses are: {found}")
    return [record.loss_class for record in result.records].index(loss)


def _refuse(arguments: dict[str, Any], subject: str) -> None:
    given = [name for name, value in arguments.items() if value is not None]
    if given:
        raise InputError(f"{given[0]} is not for showing {subject}")
