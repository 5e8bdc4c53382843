"""Training a network further in Python."""

from typing import Any

from stable_baselines3 import PPO

from mines_agents.algorithms.boards import names_a_board
from mines_agents.algorithms.dqn import MaskedDQN
from mines_agents.algorithms.ppo import MinesweeperPPO
from mines_agents.sb3.curriculum import fits_into
from mines_agents.sb3.practice_env import ONLY_THE_PENALTY
from mines_agents.training.further import Parent
from mines_agents.training.reward_learners import arguments_of
from mines_agents.training.settings import changed_settings
from mines_env.plumbing.checks import InputError


def to_sb3(
    source: Any,
    env: Any = None,
    *,
    algorithm: type[PPO | MaskedDQN] | None = None,
    settings: dict[str, Any] | None = None,
    may_weaken: bool = False,
    **arguments: Any,
) -> Any:
    """A model that trains a copy of the network of `source` further, as `mines train --from` does.

    Args:
        source: Whatever `load_agent` takes, or an agent, if it has one of our networks or a module.
        env: As in `MinesweeperPPO`. By default it is the source's own board.
        algorithm: `MinesweeperPPO` or `MaskedDQN`. `PPO` stands for the first. By default it is `MaskedDQN` for a
            source that learned by DQN, and else `MinesweeperPPO`.
        settings: Changes to the settings, as in `train`. Those that need a budget have no effect here.
        may_weaken: Allow what is otherwise refused, because the network would grow weaker.
        **arguments: Those of the algorithm. By default it has the source's own settings, and a small learning rate.
    """
    parent = Parent.of(source, "source")
    if algorithm not in (None, PPO, MinesweeperPPO, MaskedDQN):
        raise InputError(f"algorithm must be the class MinesweeperPPO or MaskedDQN, got {algorithm!r}")
    method = parent.usual_method if algorithm is None else getattr(algorithm, "method", "ppo")
    if not may_weaken:
        parent.require_lasting_strength(method)
    settings = changed_settings(method, parent.settings(method), settings or {})
    usual = arguments_of(method, settings, is_trained=True)
    if env is None or names_a_board(env):
        env = parent.board(env, "env")
        usual["boards"] = [board for board in parent.boards(method, env) if fits_into(board, env)]
        usual["n_envs"] = max(settings["n_envs"], len(usual["boards"]) + 1)
        usual["rewards"] = settings["rewards"]
    if "gradient_steps" in arguments:
        del usual["replay_ratio"]
    arguments["policy_kwargs"] = usual["policy_kwargs"] | _own_policy_kwargs(arguments)
    model = (MaskedDQN if method == "dqn" else MinesweeperPPO)(parent.network, env, **usual | arguments)
    model.started_from = parent.recipe.to_json()
    if not may_weaken:
        model.required_rewards = ONLY_THE_PENALTY if parent.needs_fit(method) else parent.recipe.settings.get("rewards")
    if parent.needs_fit(method):
        model.fit_outputs_first(parent.network.plays_values)
    return model


def _own_policy_kwargs(arguments: dict[str, Any]) -> dict[str, Any]:
    given = arguments.get("policy_kwargs") or {}
    if "optimizer_class" in given:  # It would not know the settings of ours.
        return {"optimizer_kwargs": None} | given
    return given
