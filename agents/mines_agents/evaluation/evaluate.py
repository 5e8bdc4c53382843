"""`evaluate`: deal the games, have them played, and keep the records."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, nullcontext
from itertools import groupby
from typing import Any

import numpy as np

from mines_agents.agent import Agent, Model, Replies, agent_name, gives_replies, weights_hash_of
from mines_agents.evaluation.cluster import play_on_ray
from mines_agents.evaluation.own_env import InOwnEnv, MakeEnv
from mines_agents.evaluation.players import advice_on, player_in, player_of
from mines_agents.evaluation.playing import Deal, Player
from mines_agents.evaluation.record_rows import as_kept
from mines_agents.evaluation.records_file import RecordsFile
from mines_agents.evaluation.results import Evaluation, Setup, layouts_hash, start_text
from mines_agents.evaluation.resuming import require_same_agent
from mines_agents.evaluation.workers import Played, play_locally
from mines_env.config import Configuration, check_config, config_of
from mines_env.game import layout_config
from mines_env.shared.checks import InputError, check_integer, check_layout, check_seed
from mines_env.shared.signals import uninterrupted
from mines_env.starts import Start
from mines_env.version import __version__

EVALUATION_SEED = 10**9

# Deals depend on the board alone, so an agent sees the same batches whatever the number of workers.
_CELLS_A_DEAL = 120_000
_MOST_GAMES_A_DEAL = 1000


class EvaluationInterrupted(KeyboardInterrupt):
    """Ctrl-C during `evaluate`. `finished` holds the games so far, which `save_records` can keep."""

    def __init__(self, finished: Evaluation) -> None:
        super().__init__(f"interrupted after {finished.games:,} games")
        self.finished = finished


def evaluate(
    agent: Agent | Model | Callable[..., Any],
    config: Configuration | str | None = None,
    games: int = 10_000,
    seed: int = EVALUATION_SEED,
    workers: int = 1,
    *,
    make_env: MakeEnv | None = None,
    name: str | None = None,
    diagnose: bool = False,
    layouts: Mapping[str, Any] | None = None,
    start: Any = None,
    mask: bool = False,
    records: str | os.PathLike[str] | None = None,
    resume: bool = False,
    ray: str | None = None,
    progress: Callable[[int], None] | None = None,
    observer: Callable[[Evaluation], None] | None = None,
) -> Evaluation:
    """Play games to their ends. Game `k` is the game of `reset(seed=seed + k)`.

    Args:
        agent: An object with `act(states, config)`, such a function, or a Stable-Baselines3 model of the plain game.
            With `make_env`, it is any object with the `predict` of Stable-Baselines3.
        config: The board, or a level's name or id.
        games: How many to play.
        seed: The first game's seed.
        workers: Processes to play in. The result does not depend on it.
        make_env: A function that makes a new environment behind your wrappers, in place of `config`.
        name: What tables and records call the agent; by default its `name`, or that of its class.
        diagnose: Class each loss, count guesses, and keep what `adjusted` and `excess_risk` need.
        layouts: Names and layouts, bool (height, width), to play once each, in place of `config` and `games`.
        start: A state layer of `config`'s shape.
            Game `k` is then that of `reset(seed=seed + k, options={"state": start})`.
        mask: Keep a Stable-Baselines3 model that has no masks from choosing an open cell.
        records: A CSV file that games are added to as they finish.
        resume: Go on from the games that `records` already holds for this agent, board and seed. Unless the agent
            has a `weights_hash`, some are played again, to check that it is the same.
        ray: `"HOST:PORT"` or `"ray://HOST:PORT"` of a Ray cluster to play on, in place of local workers.
        progress: Called with the number of finished games, once `records` has them.
        observer: Called with the finished games, also when `records` fails to take them. They go on growing.

    Raises:
        EvaluationInterrupted: On Ctrl-C, with the games so far.
    """
    seed, workers = check_seed(seed), check_integer("workers", workers, 1)
    if resume and records is None:
        raise InputError("resume needs records: the file to go on from")
    if not isinstance(name, str | None):
        raise TypeError(f"name must be a string, got {name!r}")
    player: Player
    if make_env is None:
        player, own_board = player_of(agent, mask), None
    elif config is None:
        player, own_board = player_in(make_env, agent, mask)
    else:
        raise InputError("give config or make_env, not both: the board is that of the environment")
    if layouts is None:
        config, games, given = own_board or config_of(config), check_integer("games", games, 1), []
        begin = Start.from_options(config, {"state": start})
    elif start is not None:
        raise InputError("give start or layouts, not both")
    else:
        begin = Start()
        given = _checked_layouts(layouts, config, own_board)
        configs = {layout_config(layout) for _, layout in given}
        config, games = configs.pop() if len(configs) == 1 else None, len(given)
    setup = Setup(
        name or agent_name(player),
        config,
        seed,
        layouts_hash(given),
        bool(diagnose),
        __version__,
        weights_hash_of(player),
        start_text(begin),
        gives_replies(player),
        bool(diagnose) and not given and check_config(config).first_click != "no_guess",
        bool(diagnose),
        gives_replies(player),
    )

    def deals(first: int, last: int, most: int = _MOST_GAMES_A_DEAL) -> Iterator[Deal]:
        most = min(most, player.batch_size if isinstance(player, Replies | InOwnEnv) else _MOST_GAMES_A_DEAL)
        if given:
            return _layout_deals(given[:last], seed, first, most)
        return _deals(check_config(config), seed, first, last, begin, most)

    def play_again(last: int, most: int) -> Played:
        return play_locally(player, deals(0, last, most), diagnose=False, workers=1)

    file = None if records is None else RecordsFile(records, setup)
    held = file.to_go_on_from(resume) if file else Evaluation(setup, [])
    setup, finished = held.setup, list(held.records[:games])
    if finished:
        require_same_agent(agent, Evaluation(setup, finished), play_again, records)
    rest = deals(len(finished), games)
    played = play_locally(player, rest, diagnose, workers) if ray is None else play_on_ray(player, rest, diagnose, ray)
    tell = observer or (lambda _: None)
    try:
        with closing(played), closing(file) if file else nullcontext():
            for new in played:
                if diagnose or setup.by_replies:
                    new = as_kept(setup, new)
                try:
                    with uninterrupted():
                        finished += new
                        if file:
                            file.append(len(finished) - len(new), new)
                except (OSError, InputError):
                    tell(Evaluation(setup, finished))  # So that the caller can keep them elsewhere.
                    raise
                tell(Evaluation(setup, finished))
                if progress:
                    progress(len(finished))
    except KeyboardInterrupt:
        if finished:
            raise EvaluationInterrupted(Evaluation(setup, finished)) from None
        raise
    result = Evaluation(setup, finished)
    for advice in advice_on(agent, mask, result):
        warnings.warn(f"{result.agent}: {advice}", stacklevel=2)
    return result


def _checked_layouts(layouts: Any, config: Any, own_board: Configuration | None) -> list[tuple[str, np.ndarray]]:
    if config is not None:
        raise InputError("give config or layouts, not both: a layout is its own board")
    if not isinstance(layouts, Mapping):
        raise TypeError(f"layouts must map names to layouts, got {type(layouts).__name__}")
    if not layouts:
        raise InputError("layouts must hold at least one layout, got none")
    given = [(str(name), check_layout(layout)) for name, layout in layouts.items()]
    for name, layout in given:
        if own_board and layout.shape != own_board.shape:
            raise InputError(f"layouts must have the shape of make_env, {own_board.shape}: {name!r} has {layout.shape}")
    return given


def _deals(config: Configuration, seed: int, first: int, last: int, start: Start, most: int) -> Iterator[Deal]:
    size = min(max(_CELLS_A_DEAL // config.cells, 1), most)
    for game in range(first, last, size):
        yield Deal(config, seed + game, min(size, last - game), start)


def _layout_deals(layouts: list[tuple[str, np.ndarray]], seed: int, first: int, most: int) -> Iterator[Deal]:
    for config, alike in groupby(layouts[first:], key=lambda named: layout_config(named[1])):
        for deal in _deals(config, seed, first, first + len(list(alike)), Start(), most):
            names, mines = zip(*layouts[first : first + deal.games], strict=True)
            yield deal._replace(start=Start(np.stack(mines)), layout_names=names)
            first += deal.games
