"""Where games are played: here, or in other processes. Results come back in order."""

import functools
import time
from collections import deque
from collections.abc import Generator, Iterable
from itertools import chain, islice
from typing import Any

from mines_agents.agent import Player
from mines_agents.evaluation.results import GameRecord
from mines_agents.scoring.deals import Deal
from mines_agents.scoring.games import play_games
from mines_agents.scoring.shipping import pack, play_parcel, surroundings
from mines_env.plumbing.processes import new_pool
from mines_env.plumbing.stopping import uninterrupted

Played = Generator[list[GameRecord], None, None]

DEALS_AHEAD_A_WORKER = 2
_MOST_DEATHS_IN_A_ROW = 3


class WorkerError(OSError):
    """Workers keep being killed."""


def play_locally(agent: Player, deals: Iterable[Deal], diagnose: bool, workers: int) -> Played:
    """A deal whose worker dies is played again, and always gives the same games."""
    deals = iter(deals)
    waiting = deque(islice(deals, 2))
    if min(workers, len(waiting)) <= 1:
        yield from (play_games(agent, deal, diagnose) for deal in chain(waiting, deals))
        return
    from joblib.externals.loky import BrokenProcessPool

    futures: deque[Any] = deque()  # For the first of `waiting`.
    parcel = pack(agent)
    key = (workers, surroundings())
    deaths = 0
    try:
        while waiting:
            try:
                waiting.extend(islice(deals, DEALS_AHEAD_A_WORKER * workers - len(waiting)))
                for deal in islice(waiting, len(futures), None):
                    with uninterrupted():
                        futures.append(_pool(*key).submit(play_parcel, parcel, deal, diagnose))
                games = futures[0].result()
            except BrokenProcessPool as error:
                deaths += 1
                if deaths == _MOST_DEATHS_IN_A_ROW:
                    raise WorkerError(f"workers died {deaths} times on the same games: {error}") from error
                futures.clear()
                _end_workers(key)
                continue
            waiting.popleft()
            futures.popleft()
            deaths = 0
            yield games
    finally:
        if waiting:
            _await_dispatch(futures)
            _end_workers(key)


@functools.lru_cache(maxsize=1)  # The workers of a pool that is dropped end by themselves.
def _pool(workers: int, _surroundings: tuple[Any, ...]) -> Any:
    return new_pool(workers, sharing=workers)


def _await_dispatch(futures: Iterable[Any]) -> None:
    """Loky's own thread fails, with a traceback, if it is shut down with work that it has yet to hand out."""
    for _ in range(50):
        if all(future.running() or future.done() for future in futures):
            return
        time.sleep(0.01)


def _end_workers(key: tuple[int, tuple[Any, ...]]) -> None:
    _pool(*key).shutdown(kill_workers=True)
    _pool.cache_clear()
