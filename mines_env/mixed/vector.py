"""The native batch of `Minesweeper-Mixed-v0`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from mines_env.config import LEVELS, Configuration
from mines_env.engine.mixed_batch import RULE_KEY, Kind, MixedBatch, VariedBoards
from mines_env.game import new_boards
from mines_env.mixed.board_list import BoardList
from mines_env.plumbing.checks import check_integer
from mines_env.rendering.display import Layers
from mines_env.starts import Start
from mines_env.task.batch_env import BatchEnv
from mines_env.task.definition import Task
from mines_env.task.keywords import MixedKeywords, with_keywords


class MixedVectorEnv(BatchEnv):
    """Many boards that vary, stepped in compiled code. It equals `SyncVectorEnv` over `Minesweeper-Mixed-v0`.

    Args:
        num_envs: The number of boards.
        boards: The list that each episode draws from; by default the three levels.
        weights: How often each is drawn; by default equally often.
        render_mode: As in `MinesweeperVectorEnv`.
        autoreset_mode: An `AutoresetMode`, or its string.
        max_episode_steps: An outer step limit, as in `gymnasium.make`.
        disable_env_checker: Accepted, because `gymnasium.make_vec` passes it on. It has no effect.

    The other keywords are those of `Minesweeper-Mixed-v0`.
    """

    @with_keywords(MixedKeywords)
    def __init__(
        self,
        num_envs: int = 1,
        boards: Sequence[Configuration | str] | None = None,
        *,
        weights: Sequence[float] | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,
        **keywords: Unpack[MixedKeywords],
    ) -> None:
        board_list = BoardList(list(LEVELS) if boards is None else boards, weights)
        self._keywords = keywords
        self._max_episode_steps = max_episode_steps
        self._board_list = board_list
        self._slots = VariedBoards(board_list.padding, check_integer("num_envs", num_envs, 1))
        self._kinds: dict[Configuration, Kind] = {}
        self.set_boards(board_list.boards, weights)
        self._finish(Task(**keywords), render_mode, autoreset_mode)

    def _finish(
        self, task: Task, render_mode: str | None, autoreset_mode: AutoresetMode | str, tells_rule: bool = False
    ) -> None:
        space: Any = self._board_list.padding.observation_space(task.observation)
        if tells_rule:
            space[RULE_KEY] = spaces.Box(0, 1, (1,), np.uint8)
        batch = MixedBatch(self._slots, task.view_of(self._board_list.padding), task.equip(self._slots), tells_rule)
        super().__init__(batch, space, render_mode, autoreset_mode)

    def set_boards(self, boards: Sequence[Configuration | str], weights: Sequence[float] | None = None) -> None:
        """Draw from this list from each slot's next episode on: evenly, or by `weights`. Each must fit the padding."""
        board_list = BoardList(boards, weights, self._board_list.padding)
        self._kinds = {board: self._kinds.get(board) or self._new_kind(board) for board in board_list.boards}
        self._slots.set_list([self._kinds[board] for board in board_list.boards], board_list.thresholds())
        self._board_list = board_list
        self._made_with = {**self._keywords, "boards": list(board_list.boards), "weights": weights}

    def starter(self, options: Any, chosen: np.ndarray) -> Callable[[], None]:
        """Check the options of a reset, and return what then starts games on the `chosen` slots."""
        places, options = self._board_list.fitting(options, among=self._slots.places_for(chosen))
        if isinstance(options, dict):
            options = {name: value for name, value in options.items() if name != "reset_mask"}
        starts = {place: Start.from_options(self._board_list.boards[place], options) for place in places}

        def start_each() -> None:
            for slot in np.flatnonzero(chosen).tolist():
                game = self._slots.games[slot]
                place = self._board_list.pick(places, game.seed, game.number + 1, game.first_layout, game.num_layouts)
                starts[place].begin(self._slots.put_on(slot, place))

        is_given = any(start.layouts is not None or start.states is not None for start in starts.values())
        if is_given or len(places) < len(self._slots.places_for(chosen)):
            return start_each
        return lambda: self._slots.start(chosen)

    def render(self) -> Any:
        """One frame for each board. Pictures all have the padded size. In `"human"` mode the boards share a window."""
        return self._display.render(self._layers_to_draw(), self._board_list.padding)

    def _layers_to_draw(self) -> Layers:
        if self.render_mode == "human":  # One window needs boards of one size.
            return super()._layers_to_draw()
        return [self._slots.view_of(slot).state_layers()[0] for slot in range(self.num_envs)]

    def _new_kind(self, board: Configuration) -> Kind:
        task = Task(**asdict(board), **self._keywords)
        task.limit_episodes(self._max_episode_steps)
        return Kind(new_boards(board), task.settings)
