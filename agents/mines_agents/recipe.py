"""The path of `mines_agents.training.recipe` in version 0.1."""

from mines_agents.training.recipe import *  # noqa: F403
