"""What the native Gymnasium vector environments share: seeds, autoreset modes, infos and rendering."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mines_env.config import UNOPENED
from mines_env.engine.batch import Endings, Infos
from mines_env.engine.boards import consecutive_seeds
from mines_env.game import Minesweeper
from mines_env.plumbing.checks import InputError, check_choice, check_integer, check_seed
from mines_env.plumbing.gymnasium_internals import lean_batch_space
from mines_env.rendering.display import LIST_MODES, OFFERED_MODES, RENDER_FPS, Display, FrameLists
from mines_env.task.base import BaseEnv, draw_seed, warn_of_finished_game
from mines_env.task.keywords import FIXED_NAMES, refuse_to_set

# Reading a member of an enum takes a fiftieth of a small batch's step.
_NEXT_STEP = AutoresetMode.NEXT_STEP
_SAME_STEP = AutoresetMode.SAME_STEP
_DISABLED = AutoresetMode.DISABLED


@dataclass(kw_only=True, eq=False, repr=False)
class BatchEnv(BaseEnv, VectorEnv):
    """A `Batch` behind Gymnasium's interface."""

    num_envs: int = field(default=1, kw_only=False)
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP
    max_episode_steps: int | None = None
    disable_env_checker: bool | None = None

    metadata: ClassVar = {"render_modes": OFFERED_MODES, "render_fps": RENDER_FPS, "autoreset_mode": autoreset_mode}  # type: ignore[misc]
    num_threads = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", self.autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(self.autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}  # type: ignore[misc]
        self.num_envs = check_integer("num_envs", self.num_envs, 1)
        self._set_up(self.num_envs, self.max_episode_steps, self.num_threads)
        mode = self.render_mode
        self._display = FrameLists(mode, self.num_envs) if mode in LIST_MODES else Display(mode)
        self.single_observation_space = self._single_observation_space()
        self.single_action_space = spaces.Discrete(self.batch.cells)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = lean_batch_space(self.single_observation_space, self.num_envs)
        self._everyone = np.ones(self.num_envs, bool)
        self._generators: dict[int, np.random.Generator] = {}  # For the slots whose `np_random` was set.
        self._attributes: dict[str, tuple[Any, ...]] = {}

    @property
    def mine_layers(self) -> np.ndarray:
        """A copy of the hidden mines, for training labels: bool (num_envs, height, width).

        It is an error to read this while any board awaits its first click. `placed_mine_layers` always works.
        """
        if not self.mines_placed.all():
            raise InputError(
                "mine_layers has no row for a board before the first click, because that click places the mines: "
                "use placed_mine_layers, with mines_placed"
            )
        return self.batch.boards.mine_layers()

    @property
    def mines_placed(self) -> np.ndarray:
        """Which boards have their mines: bool (num_envs,). Except under `"any"`, the first click places them."""
        return self.batch.boards.games["placed"].copy()

    @property
    def placed_mine_layers(self) -> np.ndarray:
        """The mines of the boards for which `mines_placed` is True. They are the labels of `states[mines_placed]`."""
        return self.batch.boards.mine_layers()[self.mines_placed]

    @property
    def np_random_seed(self) -> Any:
        """What `reset(seed=)` takes to replay the present games: one seed if theirs are consecutive, or a tuple."""
        seeds = self.batch.boards.replay_seeds()
        return seeds[0] if seeds == consecutive_seeds(seeds[0], self.num_envs).tolist() else tuple(seeds)

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator. Once it is set, each `reset` draws its seeds from it, until one is given a seed."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        VectorEnv.np_random.fset(self, generator)  # type: ignore[attr-defined]
        self._generators = dict.fromkeys(range(self.num_envs), generator)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start new games: in every slot, or in those of `options["reset_mask"]`.

        One `seed` gives slot `i` the games of `seed + i`. A list has a seed, or None, for each slot. The options
        `"layout"` and `"state"` are each (height, width), or (num_envs, height, width).
        """
        boards = self.batch.boards
        seeds, seeded = self._checked_seeds(seed)
        chosen = self._checked_reset_mask(options.get("reset_mask") if isinstance(options, dict) else None)
        start = self.starter(options, chosen)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        boards.seed(seeds[seeded & chosen], seeded & chosen)
        self._generators = {slot: own for slot, own in self._generators.items() if not (seeded[slot] and chosen[slot])}
        for slot, generator in self._generators.items():
            if chosen[slot]:
                boards.seed(draw_seed(generator), slot)
        start()
        codes, masks = self.batch.new_outputs()
        infos = self.batch.show_new_games(chosen, codes, masks)
        for rows in (masks, *infos.values()):
            rows[~chosen] = 0
        self._show(chosen)
        return self.batch.observations_of(codes), self._info(masks, np.zeros(self.num_envs, bool), infos, chosen)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Open a cell on each board: integers (num_envs,). Return Gymnasium's five results, a row a slot."""
        mode = self.autoreset_mode
        step = self.batch.step(actions, restart_finished=mode is _NEXT_STEP)
        endings = self.batch.restart_finished(step) if mode is _SAME_STEP else None
        info = self._info(step.masks, step.won, step.infos, self._everyone)
        if endings is not None:
            self._add_final_info(info, endings)
        if step.were_over and mode is _DISABLED:
            warn_of_finished_game()
        if self.render_mode is not None:
            self._show(self._everyone)
        return self.batch.observations_of(step.codes), step.rewards, step.terminated, step.truncated, info

    def action_masks(self) -> np.ndarray:
        """The unopened cells as bool (num_envs, cells)."""
        return self.batch.boards.state_layers().reshape(self.num_envs, -1) == UNOPENED

    def render(self) -> Any:
        """One frame for each board. In `"human"` mode the boards share a window."""
        return self._display.render(self._layers_to_draw(), self.batch.boards.shape)

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """An attribute of each slot, or the result of its method, as in `SyncVectorEnv`. `"game"` gives copies."""
        if name in ("action_masks", "render"):
            return tuple(getattr(self, name)(*arguments, **keywords))
        values = self._attributes[name] if name in self._attributes else self._slot_values(name)
        return tuple(value(*arguments, **keywords) if callable(value) else value for value in values)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """As `call`, without arguments."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set `np_random`, or an attribute of your own, to one value or to a list with one for each slot."""
        values = tuple(values) if isinstance(values, list | tuple) else (values,) * self.num_envs
        if len(values) != self.num_envs:
            raise InputError(f"values must be one value or a list of {self.num_envs}, got a list of {len(values)}")
        if name == "np_random":
            self._generators = dict(enumerate(values))
        elif name in (*FIXED_NAMES, "game") or name in dir(self):
            refuse_to_set(name)
        else:
            self._attributes[name] = values

    def close_extras(self, **_: Any) -> None:
        """Close the window and end the threads."""
        self._display.close()
        self.batch.close()

    def _slot_values(self, name: str) -> Sequence[Any]:
        slots = range(self.num_envs)
        if name == "game":
            self.batch.require_reset()
            return [Minesweeper._on_board_of(self.batch.boards.copy_of(slot)) for slot in slots]
        if name == "np_random_seed":
            return self.batch.boards.replay_seeds()
        if name == "np_random":
            return [self._generators.get(slot, self.np_random) for slot in slots]
        if name in ("observation_space", "action_space"):
            return [getattr(self, f"single_{name}")] * self.num_envs
        if name in (*FIXED_NAMES, "set_boards", "metadata", "render_mode", "spec"):
            return [getattr(self, name)] * self.num_envs
        raise AttributeError(f"a slot of a batch has no attribute {name!r}")

    def _show(self, changed: np.ndarray) -> None:
        boards = self.batch.boards
        if isinstance(self._display, FrameLists):
            self._display.add(np.flatnonzero(changed), self._layers_to_draw(), boards.games["moves"] == 0)
        elif self.render_mode == "human":
            self.render()

    def _add_final_info(self, info: dict[str, Any], endings: Endings) -> None:
        finished = endings.finished
        observations = np.empty(self.num_envs, object)
        observations[endings.slots] = np.fromiter(endings.observations, object, len(endings.slots))
        for rows in endings.infos.values():
            rows[~finished] = 0
        info["final_obs"] = observations
        info["final_info"] = self._info(endings.masks, endings.won, endings.infos, finished)
        info["_final_obs"] = finished.copy()
        info["_final_info"] = finished

    def _checked_seeds(self, seed: Any) -> tuple[np.ndarray, np.ndarray]:
        """A seed for each slot, and whether that slot was given one."""
        if seed is None:
            return np.zeros(self.num_envs, np.uint64), ~self._everyone
        if not isinstance(seed, list | tuple | range) and np.ndim(seed) == 0:
            return consecutive_seeds(check_seed(seed), self.num_envs), self._everyone
        if len(seed) != self.num_envs:
            raise InputError(f"seed must be one integer or a list of {self.num_envs}, got a list of {len(seed)}")
        seeds = np.array([0 if one is None else check_seed(one) for one in seed], np.uint64)
        return seeds, np.array([one is not None for one in seed])

    def _checked_reset_mask(self, reset_mask: Any) -> np.ndarray:
        if reset_mask is None:
            return self._everyone
        chosen = np.array(reset_mask)
        if chosen.dtype != bool:
            raise TypeError(f"reset_mask must have dtype bool, got {chosen.dtype}")
        if chosen.shape != (self.num_envs,):
            raise InputError(f"reset_mask must have the shape ({self.num_envs},), got {chosen.shape}")
        if not chosen.all():
            self.batch.require_reset()
        return chosen

    def _info(self, masks: np.ndarray, won: np.ndarray, infos: Infos, present: np.ndarray) -> dict[str, Any]:
        info = {"action_mask": masks, "_action_mask": present.copy()} if self._shows_masks else {}
        info["is_success"] = won
        info["_is_success"] = present.copy()
        for name, rows in infos.items():
            info[name] = rows
            info[f"_{name}"] = present.copy()
        return info
