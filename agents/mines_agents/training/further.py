"""Training a network further. `to_sb3`, `start_from=` and `--from` all take their defaults from here."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

from stable_baselines3 import PPO

from mines_agents.algorithms.dqn import MaskedDQN
from mines_agents.algorithms.fitting import AFTER_THE_FIT, require_lasting_strength
from mines_agents.algorithms.ppo import MinesweeperPPO
from mines_agents.baselines.loading import agent_of, load_agent
from mines_agents.baselines.network_agent import NetworkAgent
from mines_agents.envs.curriculum import ONLY_THE_PENALTY, default_curriculum, fits_into, names_a_board
from mines_agents.models.stored import recipe_of
from mines_agents.networks.base import Network
from mines_agents.networks.graph.architecture import Architecture
from mines_agents.networks.names import NetworkChoice
from mines_agents.policies.base import network_of
from mines_agents.run_folders.methods import LARGEST_COUNT
from mines_agents.run_folders.recipe import Recipe
from mines_agents.training.reward_learners import arguments_of
from mines_agents.training.settings import changed_settings, default_settings
from mines_env.config import Configuration, config_of
from mines_env.plumbing.checks import InputError

# A network goes on at its last rate, within these. One that has cooled down to zero takes the lower.
_LOWEST_RATE = 1e-4
_HIGHEST_RATE = 5e-4
# Another method pulls towards another way to play. The longer a network has trained, the more it has to lose by that,
# so its rate is smaller in proportion.
_STEPS_OF_A_SHORT_TRAINING = 1_000_000
_LEAST_SHARE = 0.1
_ASK_TO_WEAKEN = "To train all the same, give may_weaken=True, which is --may-weaken on the command line"


class Parent(NamedTuple):
    """A trained network that is to go on."""

    name: str
    network: Network
    recipe: Recipe

    @classmethod
    def of(cls, source: Any, argument: str, network: NetworkChoice | None = None) -> Self:
        source = agent_of(source) if network is None else load_agent(source, network=network)
        found = network_of(source)
        if found is None:
            raise InputError(
                f"{argument} has no network of ours: give ppo, dqn, imitation, a run folder, a module, or a model of "
                f"one of our networks. Got {getattr(source, 'name', type(source).__name__)!r}"
            )
        if hasattr(source, "num_timesteps"):
            return cls(getattr(source, "name", type(source).__name__), found, recipe_of(source))
        agent = source if isinstance(source, NetworkAgent) else NetworkAgent(found)
        return cls(agent.name, found, agent.recipe)

    @property
    def usual_method(self) -> str:
        return "dqn" if self.network.plays_values else "ppo"

    def needs_fit(self, method: str) -> bool:
        """Whether the method reads other things in the network's outputs than it has learned to give."""
        return method != self.recipe.method

    def require_lasting_strength(self, method: str) -> None:
        require_lasting_strength(self.network, method, _ASK_TO_WEAKEN)

    def board(self, given: Any, argument: str) -> Configuration:
        if given is not None:
            return config_of(given, argument)
        if self.recipe.board is None:
            raise InputError(f"{self.name} does not say which board it is for: give {argument}")
        return self.recipe.board

    def boards(self, method: str, board: Configuration) -> list[Configuration]:
        """Its own, or else the usual ones beside those of its own that fit, so that it forgets none of them."""
        own = self.recipe.curriculum
        if own and (method, board) == (self.recipe.method, self.recipe.board):
            return own
        usual = default_curriculum(method, board, self.network.name)
        return [*(one for one in own if fits_into(one, usual[-1]) and one not in usual), *usual]

    def settings(self, method: str) -> dict[str, Any]:
        """Its schedules have ended, so each setting stays where it was."""
        usual = default_settings(method, self.network.name)
        if "schedules" in usual:
            usual["schedules"] = {}
        if self.needs_fit(method):
            gentle = usual | {name: value for name, value in AFTER_THE_FIT.items() if name in usual}
            share = _STEPS_OF_A_SHORT_TRAINING / max(self.recipe.all_steps, _STEPS_OF_A_SHORT_TRAINING)
            return gentle | {"learning_rate": gentle["learning_rate"] * max(share, _LEAST_SHARE)}
        own = usual | self.recipe.settings
        rate = min(max(self.recipe.last_learning_rate, _LOWEST_RATE), _HIGHEST_RATE)
        changes = {"learning_rate": rate, "early_ent_coef": 0.0, "schedules": {}}
        if "halved_after" in own:  # The rate then falls as the tail of its earlier schedule does.
            slower = max(own["learning_rate"] / rate, 1)
            changes["halved_after"] = round(min(own["halved_after"] * slower, LARGEST_COUNT))
        return own | {name: value for name, value in changes.items() if name in own}

    def architecture(self, sizes: dict[str, Any], may_weaken: bool) -> Architecture:
        own: Any = self.network.architecture
        for name, size in sizes.items():
            if name != "rounds" and size != getattr(own, name):
                raise InputError(f"{name} cannot change when fine-tuning: {self.name} has {getattr(own, name)}")
        if sizes.get("rounds", own.rounds) != own.rounds and own.blocks >= own.rounds and not may_weaken:
            raise InputError(
                f"each of the {own.rounds} rounds of {self.name} has weights of its own, so with other rounds it would "
                f"grow weaker. {_ASK_TO_WEAKEN}"
            )
        return replace(own, **sizes)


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
        usual.pop("replay_ratio", None)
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
