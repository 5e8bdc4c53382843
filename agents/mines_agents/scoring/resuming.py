"""Whether the games in a file are this agent's. A name does not tell, and two agents must never share a result."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from mines_agents.agent import Player, has_method, weights_hash_of
from mines_agents.evaluation.results import Evaluation, GameRecord
from mines_agents.scoring.choosers import most_games_at_once
from mines_agents.scoring.deals import Schedule
from mines_agents.scoring.games import play_games
from mines_env.plumbing.checks import InputError
from mines_env.version import __version__

_GAMES_PLAYED_AGAIN = 200
_GAMES_OF_ANOTHER_RELEASE = 2000  # Built-in agents and no-guess boards may change in few games between releases.


def require_same_agent(agent: Any, player: Player, schedule: Schedule, held: Evaluation, path: object) -> None:
    """`agent` is what the user gave, and `player` plays for it."""
    if held.setup.by_replies:  # To ask a language model again would be dear, and would prove nothing.
        if not getattr(agent, "is_named", True):
            raise _unproven(held, path, "it has no name", "give the LanguageAgent a name, or reply_to a weights_hash")
        return
    is_other_release = held.setup.package_version != __version__
    if held.setup.weights_hash and not has_method(agent, "predict") and not is_other_release:
        return  # A model's hash is not enough, since it says nothing of its wrappers.
    games = min(held.games, _GAMES_OF_ANOTHER_RELEASE if is_other_release else _GAMES_PLAYED_AGAIN)
    again = _play_again(player, schedule, games, at_once=games)
    game = _first_difference(held.records, again)
    if game is None:
        return
    in_other_batches = _play_again(player, schedule, games, at_once=games // 2 + 1)
    if _first_difference(again, in_other_batches) is not None:
        if weights_hash_of(agent):
            return
        raise _unproven(held, path, "it does not repeat its own games", "give it a weights_hash")
    release = ""
    if is_other_release:
        release = f" (its package_version is {held.setup.package_version}, and this is {__version__})"
    raise InputError(
        f"cannot go on from {path}{release}: this {held.agent!r} plays the game of seed {held.seeds[game]} "
        "differently, so it is another agent, or has other wrappers. Use another file, or another name"
    )


def _play_again(player: Player, schedule: Schedule, games: int, at_once: int) -> list[GameRecord]:
    deals = schedule.deals(0, games, min(at_once, most_games_at_once(player)))
    return list(chain.from_iterable(play_games(player, deal, diagnose=False) for deal in deals))


def _first_difference(first: Sequence[GameRecord], second: Sequence[GameRecord]) -> int | None:
    for game, (one, other) in enumerate(zip(first, second, strict=False)):
        if one.won != other.won or not np.array_equal(one.moves, other.moves):
            return game
    return None


def _unproven(held: Evaluation, path: object, reason: str, cure: str) -> InputError:
    return InputError(
        f"cannot go on from {path}: nothing shows that this {held.agent!r} played its {held.games:,} games, because "
        f"{reason}. For an evaluation that can resume, {cure}, and begin in another file"
    )
