"""The learning task on top of the rules: its board, spaces, rewards and step limit."""

import warnings
from typing import Unpack

import numpy as np
from gymnasium import spaces

from mines_env.config import Configuration
from mines_env.engine.batch import Batch, Extra, LayoutSeeds, View
from mines_env.engine.boards import Boards
from mines_env.engine.stepping import SETTINGS
from mines_env.game import new_boards
from mines_env.plumbing.checks import InputError, check_integer
from mines_env.task.keywords import KEYWORDS, NO_LIMIT, BoardKeywords, Keywords, with_keywords
from mines_env.task.observations import SCALED_CODES, space_of_board


def usual_max_steps(config: Configuration) -> int:
    return 2 * config.cells


class Task:
    """What the keywords of an environment ask for.

    Attributes:
        keywords: All of them, checked.
        settings: Those that the compiled step needs, as one record.
    """

    @with_keywords(Keywords)
    def __init__(self, **keywords: Unpack[Keywords]) -> None:
        given = {name: KEYWORDS[name].check(name, value) for name, value in keywords.items()}
        config = Configuration.from_level(**{name: given[name] for name in BoardKeywords.__annotations__})
        self.keywords = given
        self.config = config
        if given["first_layout"] and given["num_layouts"] is None:
            raise InputError("first_layout needs num_layouts: how many seeds to play from it on")
        self.observation: str = given["observation"]
        limits = {"max_steps": given["max_steps"] or usual_max_steps(config), "max_episode_steps": NO_LIMIT}
        values = given | limits | {"mines": config.mines}
        if given["blind_reward"] is None:
            values["blind_reward"] = given["safe_reward"]
        self.settings = np.array([tuple(values[name] for name in SETTINGS.names or ())], SETTINGS)

    @property
    def needs_solver(self) -> bool:
        return bool(self.keywords["risks"] or self.keywords["risk_reward"])

    def limit_episodes(self, max_episode_steps: int | None) -> None:
        """Add the outer limit of `gymnasium.make`, which truncates even a step that ends the game."""
        if max_episode_steps is not None and max_episode_steps != -1:  # Gymnasium's two ways to say none.
            self.settings["max_episode_steps"] = check_integer("max_episode_steps", max_episode_steps, 1, NO_LIMIT)

    def new_batch(self, size: int, num_threads: int = 1) -> Batch:
        boards = new_boards(self.config, check_integer("num_envs", size, 1))
        return Batch(boards, self.settings, self.view_of(self.config.shape), num_threads, self.equip(boards))

    def view_of(self, shape: tuple[int, int]) -> View:
        space = space_of_board(shape, self.observation)
        return View(space.shape, SCALED_CODES if self.observation == "scaled" else None)

    def equip(self, boards: Boards) -> list[Extra]:
        """Set boards up for the keywords that go beyond the plain game, and return what those add to a step."""
        extras: list[Extra] = []
        if self.keywords["num_layouts"]:
            boards.limit_layouts(self.keywords["first_layout"], self.keywords["num_layouts"])
            extras.append(LayoutSeeds(boards))
        if self.needs_solver:
            from mines_env.solver.risks import Risks  # Late, so that other tasks never wait for the solver.

            extras.append(Risks(boards, self.keywords["risks"], self.keywords["risk_reward"]))
        return extras

    def observation_space(self) -> spaces.Box:
        return space_of_board(self.config.shape, self.observation)

    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.config.cells)


def draw_seed(generator: np.random.Generator) -> int:
    """A game's seed from a generator that a user has set as `np_random`."""
    return int(generator.integers(2**64, dtype=np.uint64))


def warn_of_finished_game() -> None:
    warnings.warn("step() was called on a finished game, which changes nothing: call reset()", stacklevel=3)
