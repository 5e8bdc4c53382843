"""What it means to train a network further. `to_sb3`, `start_from=` and `--from` all take it from here."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

from mines_agents.algorithms.fitting import AFTER_THE_FIT, require_lasting_strength
from mines_agents.models.loading import agent_of, load_agent
from mines_agents.network.architecture import Architecture
from mines_agents.network.base import Network
from mines_agents.network.names import NetworkChoice
from mines_agents.old_files.runs import settings_of
from mines_agents.players.network_agent import NetworkAgent
from mines_agents.run_folders.methods import LARGEST_COUNT
from mines_agents.run_folders.recipe import Recipe
from mines_agents.sb3.curriculum import default_curriculum, fits_into
from mines_agents.sb3.networks import network_of
from mines_agents.sb3.recipes import recipe_of
from mines_agents.training.settings import default_settings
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
        own = self.recipe.curriculum[-1].boards if self.recipe.curriculum else []
        if own and (method, board) == (self.recipe.method, self.recipe.board):
            return own
        usual = default_curriculum(method, board, self.network.name)
        return [*(one for one in own if fits_into(one, usual[-1]) and one not in usual), *usual]

    def settings(self, method: str) -> dict[str, Any]:
        usual = default_settings(method, self.network.name)
        if self.needs_fit(method):
            gentle = usual | {name: value for name, value in AFTER_THE_FIT.items() if name in usual}
            share = _STEPS_OF_A_SHORT_TRAINING / max(self.recipe.all_steps, _STEPS_OF_A_SHORT_TRAINING)
            return gentle | {"learning_rate": gentle["learning_rate"] * max(share, _LEAST_SHARE)}
        own = usual | settings_of(self.recipe)
        rate = min(max(self.recipe.last_learning_rate, _LOWEST_RATE), _HIGHEST_RATE)
        changes = {"learning_rate": rate, "early_ent_coef": 0.0}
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
