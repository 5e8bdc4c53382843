"""The native batch of `Minesweeper-Mixed-v0`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode

from mines_env.batch_env import BatchEnv
from mines_env.config import Configuration
from mines_env.engine.mixed_batch import Kind, MixedBatch, VariedBoards
from mines_env.game import new_boards
from mines_env.keywords import MixedKeywords, with_keywords
from mines_env.mix import Mix, levels
from mines_env.rendering.display import RENDER_MODES
from mines_env.shared.checks import check_choice, check_integer
from mines_env.starts import Start
from mines_env.task import Task


class MixedVectorEnv(BatchEnv):
    """Many boards that vary, stepped in compiled code. It equals `SyncVectorEnv` over `Minesweeper-Mixed-v0`.

    Args:
        num_envs: The number of boards.
        boards: The list that each episode draws from; by default the three levels.
        weights: How often each is drawn; by default equally often.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or None.
        autoreset_mode: An `AutoresetMode`, or its string.
        max_episode_steps: An outer step limit, as in `gymnasium.make`.

    The other keywords are those of `Minesweeper-Mixed-v0`.
    """

    @with_keywords(MixedKeywords)
    def __init__(
        self,
        num_envs: int = 1,
        boards: Sequence[Configuration] | None = None,
        *,
        weights: Sequence[float] | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **keywords: Unpack[MixedKeywords],
    ) -> None:
        self._mix = Mix(levels() if boards is None else boards, weights)
        self._keywords = keywords
        self._max_episode_steps = max_episode_steps
        self._slots = VariedBoards(self._mix.padding, check_integer("num_envs", num_envs, 1))
        self._kinds: dict[Configuration, Kind] = {}
        self.set_boards(self._mix.boards, weights)
        task = Task(**keywords)
        space: Any = self._mix.padding.observation_space(task.is_one_hot)
        batch = MixedBatch(self._slots, space["observation"].shape, task.equip(self._slots))
        render_mode = render_mode and check_choice("render_mode", render_mode, RENDER_MODES)
        super().__init__(batch, space, render_mode, autoreset_mode)

    def set_boards(self, boards: Sequence[Configuration], weights: Sequence[float] | None = None) -> None:
        """Draw from this list from each slot's next episode on: evenly, or by `weights`. Each must fit the padding."""
        mix = Mix(boards, weights, self._mix.padding)
        self._kinds = {board: self._kinds.get(board) or self._new_kind(board) for board in mix.boards}
        self._slots.set_list([self._kinds[board] for board in mix.boards], mix.thresholds())
        self._mix = mix
        self._made_with = {**self._keywords, "boards": list(mix.boards), "weights": weights}

    def starter(self, options: Any, chosen: np.ndarray) -> Callable[[], None]:
        """Check the options of a reset, and return what then starts games on the `chosen` slots."""
        places, options = self._mix.fitting(options)
        if isinstance(options, dict):
            options = {name: value for name, value in options.items() if name != "reset_mask"}
        starts = {place: Start.from_options(self._mix.boards[place], options) for place in places}

        def start_each() -> None:
            for slot in np.flatnonzero(chosen).tolist():
                game = self._slots.games[slot]
                place = self._mix.pick(places, game.seed, game.number + 1, game.first_layout, game.num_layouts)
                starts[place].begin(self._slots.put_on(slot, place))

        is_given = any(start.layouts is not None or start.states is not None for start in starts.values())
        return start_each if is_given or len(places) < len(self._mix.boards) else lambda: self._slots.start(chosen)

    def render(self) -> Any:
        """One frame for each board. Pictures all have the padded size. In `"human"` mode the boards share a window."""
        if self.render_mode == "human":
            return super().render()
        states = (self._slots.view_of(slot).state_layers() for slot in range(self.num_envs))
        return tuple(self._display.render(state, self._mix.padding)[0] for state in states)  # type: ignore[call-arg]

    def _new_kind(self, board: Configuration) -> Kind:
        task = Task(**asdict(board), **self._keywords)
        task.limit_episodes(self._max_episode_steps)
        return Kind(new_boards(board), task.settings)
