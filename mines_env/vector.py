"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mines_env._support.checks import InputError, check_choice, check_seed
from mines_env.config import UNOPENED
from mines_env.engine.batch import Batch, Step
from mines_env.engine.boards import consecutive_seeds
from mines_env.rendering.display import OFFERED_MODES, RENDER_FPS, Display
from mines_env.task import Task, layout_option


class MinesweeperVectorEnv(VectorEnv):
    """Many boards, stepped in compiled code. Its output equals `SyncVectorEnv`'s over `MinesweeperEnv`.

    Args:
        num_envs: The number of boards.
        autoreset_mode: An `AutoresetMode`, or its string.
        max_episode_steps: An outer step limit, as in `gymnasium.make`.
        num_threads: Threads that share each step. The output does not depend on it.
        disable_env_checker: Accepted, because `gymnasium.make_vec` passes it on. It has no effect.
        keywords: Those of `MinesweeperEnv`.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": OFFERED_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
        render_mode: str | None = None,
        disable_env_checker: bool | None = None,
        **keywords: Any,
    ) -> None:
        task = Task(**keywords)
        task.limit_episodes(max_episode_steps)
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._display = Display(render_mode)
        self.render_mode = render_mode
        self.batch = Batch(task, num_envs, num_threads)
        self.num_envs = self.batch.size
        self.config = task.config
        self.single_observation_space = task.observation_space()
        self.single_action_space = task.action_space()
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = task.observation_space(self.num_envs)
        self._everyone = np.ones(self.num_envs, bool)

    @property
    def mine_layers(self) -> np.ndarray:
        """A copy of the hidden mines, for training labels: bool (num_envs, height, width)."""
        return self.batch.boards.mine_layers()

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start new games: in every slot, or in those of `options["reset_mask"]`."""
        boards = self.batch.boards
        seeds, seeded = self._checked_seeds(seed)
        layout = layout_option(boards, options, also_known=("reset_mask",))
        chosen = self._checked_reset_mask((options or {}).get("reset_mask"))
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        boards.seed(seeds[seeded & chosen], seeded & chosen)
        observations, masks = self.batch.reset(chosen, layout)
        masks[~chosen] = 0
        if self.render_mode == "human":
            self.render()
        return observations, _info(masks, np.zeros(self.num_envs, bool), chosen)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        step = self.batch.step(actions, restart_finished=self.autoreset_mode is AutoresetMode.NEXT_STEP)
        info = _info(step.masks, step.won, self._everyone)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            info |= self._restart_finished(step)
        if self.render_mode == "human":
            self.render()
        return step.observations, step.rewards, step.terminated, step.truncated, info

    def action_masks(self) -> np.ndarray:
        """The unopened cells as bool (num_envs, cells)."""
        return self.batch.boards.states == UNOPENED

    def render(self) -> Any:
        """One frame for each board. In `"human"` mode the boards share a window."""
        return self._display.render(self.batch.boards.state_layers())

    def close_extras(self, **_: Any) -> None:
        self._display.close()

    def _restart_finished(self, step: Step) -> dict[str, Any]:
        """Reset the finished slots within this step, and return what they last showed."""
        finished = step.terminated | step.truncated
        if not finished.any():
            return {}
        final_observations = np.full(self.num_envs, None, object)
        final_observations[finished] = np.fromiter(step.observations[finished], object)
        final_info = _info(step.masks * finished[:, None], step.won.copy(), finished)
        self.batch.restart(finished, step)
        step.won[:] = False
        return {
            "final_obs": final_observations,
            "_final_obs": finished.copy(),
            "final_info": final_info,
            "_final_info": finished,
        }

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


def _info(masks: np.ndarray, won: np.ndarray, present: np.ndarray) -> dict[str, Any]:
    return {"action_mask": masks, "_action_mask": present.copy(), "is_success": won, "_is_success": present.copy()}
