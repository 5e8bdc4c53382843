"""Batches of the plain game, joined into one mixed batch in which each slot keeps its board."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from mines_env.engine.mixed_batch import Kind, VariedBoards
from mines_env.game import new_boards
from mines_env.mixed.board_list import BoardList
from mines_env.mixed.padding import Padding
from mines_env.mixed.vector import MixedVectorEnv
from mines_env.plumbing.checks import InputError
from mines_env.task.definition import Task
from mines_env.task.keywords import MixedKeywords
from mines_env.vector import MinesweeperVectorEnv

# These act on a whole batch. The other rewards and the step limits stay each part's own.
_SHARED = ("observation", "render_mode", "risks", "risk_reward", "num_layouts", "first_layout")


class JoinedVectorEnv(MixedVectorEnv):
    """It has the slots of its parts, in order. The parts only say what those play, and are not stepped."""

    def __init__(self, parts: Sequence[MinesweeperVectorEnv], shape: tuple[int, int] | None, tells_rule: bool) -> None:
        for name in _SHARED:
            _require_same(parts, name)
        padding = None if shape is None else Padding(*shape)
        self._board_list = BoardList([part.config for part in parts], padding=padding)
        places = np.repeat(np.arange(len(parts)), [part.num_envs for part in parts])
        self._slots = VariedBoards(self._board_list.padding, len(places), kept_places=places)
        self._slots.set_list([Kind(new_boards(part.config), part.batch.settings) for part in parts], np.empty(0))
        keywords = {name: getattr(parts[0], name) for name in MixedKeywords.__annotations__}
        self._made_with = {name: keywords[name] for name in _SHARED if name in keywords}
        self._made_with["boards"] = list(self._board_list.boards)
        self._finish(Task(**keywords), parts[0].render_mode, AutoresetMode.SAME_STEP, tells_rule)

    def set_boards(self, boards: Any, weights: Any = None) -> None:
        raise InputError("each slot of MixedBoards keeps its board. For set_boards, use Minesweeper-Mixed-v0")

    def _slot_values(self, name: str) -> Sequence[Any]:
        if name == "config":
            return [self.boards[place] for place in self._slots.kept_places]
        return super()._slot_values(name)


def _require_same(parts: Sequence[MinesweeperVectorEnv], name: str) -> None:
    first, *others = dict.fromkeys(getattr(part, name) for part in parts)
    if others:
        raise InputError(f"parts must all have {name}={first!r}, or all have {name}={others[0]!r}")
