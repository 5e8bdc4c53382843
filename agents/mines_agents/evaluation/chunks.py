"""Which games an evaluation plays, and how they are split into chunks for workers."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np

from mines_env.config import Configuration, config_of
from mines_env.engine.boards import consecutive_seeds
from mines_env.game import layout_config
from mines_env.plumbing.checks import InputError, check_integer, check_layout
from mines_env.starts import Start

# Chunks depend on the board alone, so an agent sees the same batches whatever the number of workers.
MOST_GAMES_A_CHUNK = 1000
_CELLS_A_CHUNK = 120_000

NamedLayout = tuple[str, np.ndarray]


class Chunk(NamedTuple):
    """Games for one worker: `games` consecutive seeds, on given layouts or from a position if there is one."""

    config: Configuration
    seed: int
    games: int
    start: Start = Start()
    layout_names: tuple[str, ...] = ()

    @property
    def seeds(self) -> np.ndarray:
        return consecutive_seeds(self.seed, self.games)

    def resets(self) -> list[dict[str, Any]]:
        """The arguments of `reset` that start each game in an environment."""
        resets = []
        for game, seed in enumerate(self.seeds.tolist()):
            options = None
            if self.start.layouts is not None:
                options = {"layout": self.start.layouts[game]}
            elif self.start.states is not None:
                options = {"state": self.start.states[0]}
            resets.append({"seed": seed, "options": options})
        return resets


class Schedule(NamedTuple):
    """All the games of an evaluation.

    Attributes:
        config: The board. None for given layouts that differ in size or mine count.
        layouts: One for each game, if the user gave them.
    """

    config: Configuration | None
    seed: int
    games: int
    start: Start
    layouts: list[NamedLayout]

    @classmethod
    def of_seeds(cls, board: Any, games: int, seed: int, state: Any) -> Self:
        config = config_of(board)
        games = check_integer("games", games, 1)
        start = Start.from_options(config, {"state": state})
        return cls(config=config, seed=seed, games=games, start=start, layouts=[])

    @classmethod
    def of_layouts(cls, layouts: Any, seed: int, board_of_env: Configuration | None) -> Self:
        if not isinstance(layouts, Mapping):
            raise TypeError(f"layouts must map names to layouts, got {type(layouts).__name__}")
        if not layouts:
            raise InputError("layouts must hold at least one layout, got none")
        named = [(str(name), check_layout(layout)) for name, layout in layouts.items()]
        for name, layout in named:
            if board_of_env and layout.shape != board_of_env.shape:
                raise InputError(
                    f"layouts must have the shape of make_env, {board_of_env.shape}: {name!r} has {layout.shape}"
                )
        configs = {layout_config(layout) for _, layout in named}
        config = configs.pop() if len(configs) == 1 else None
        return cls(config=config, seed=seed, games=len(named), start=Start(), layouts=named)

    def chunks(self, first: int, last: int, most_at_once: int) -> Iterator[Chunk]:
        """The games from `first` up to `last`."""
        if not self.layouts:
            config = config_of(self.config)
            for game, count in _portions(config, first, last, most_at_once):
                yield Chunk(config=config, seed=self.seed + game, games=count, start=self.start)
            return
        for config, alike in groupby(range(first, last), key=lambda game: layout_config(self.layouts[game][1])):
            games = list(alike)
            for game, count in _portions(config, games[0], games[-1] + 1, most_at_once):
                names, layouts = zip(*self.layouts[game : game + count], strict=True)
                start = Start(layouts=np.stack(layouts))
                yield Chunk(config=config, seed=self.seed + game, games=count, start=start, layout_names=names)


def _portions(config: Configuration, first: int, last: int, most_at_once: int) -> Iterator[tuple[int, int]]:
    """The first game of each chunk, and its number of games."""
    size = min(max(_CELLS_A_CHUNK // config.cells, 1), most_at_once, MOST_GAMES_A_CHUNK)
    for game in range(first, last, size):
        yield game, min(size, last - game)
