"""A board beside drills, which shows its user only the board that was asked for. Saved models name this module."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from mines_agents.run_folders.methods import METHODS
from mines_agents.sb3.mixed_boards import MixedBoards
from mines_env.config import Configuration
from mines_env.mixed.padding import Padding
from mines_env.plumbing.checks import InputError
from mines_env.task.observations import observation_with, space_of_board


class PracticeSpace(spaces.Dict):
    """The space of `MixedBoards`, with what else our policy should know. A saved model keeps its space, and so these.

    Attributes:
        board: The board that was asked for.
        sizes: Of the network that learns it most quickly. The policy's own defaults can never change, because saved
            models do not record them.
    """

    def __init__(self, parts: spaces.Dict, board: Configuration) -> None:
        super().__init__(dict(parts))
        self.board = board
        self.sizes = dict(METHODS["ppo"].sizes)

    @property
    def padding(self) -> Padding:
        shape: Any = self["observation"].shape
        return Padding(*shape[-2:])

    def from_plain(self, observation: Any) -> dict[str, np.ndarray]:
        """An observation of the board's plain environment, or a batch of them, as this space has it."""
        boards = np.asarray(observation)
        shape: Any = self["observation"].shape
        wanted = space_of_board(self.board.shape, observation_with(shape)).shape
        if wanted not in (boards.shape, boards.shape[1:]):
            raise InputError(
                f"observation must be of the {self.board} board that the model practised, with the shape {wanted}, "
                f"got {boards.shape}. For another board, use evaluate(model, board) or to_sb3(model, env)"
            )
        batch = boards.reshape(-1, *wanted)
        parts = {"observation": self.padding.boards(batch), "mines": np.full((len(batch), 1), self.board.mines)}
        if boards.shape == wanted:
            return {key: part[0] for key, part in parts.items()}
        return parts

    def predict_plain(
        self, predict: Callable[..., Any], observation: Any, deterministic: bool, action_masks: Any
    ) -> np.ndarray:
        """The actions of the board's plain environment, from a `predict` that knows only this space."""
        if action_masks is not None:
            masks = np.reshape(action_masks, (-1, self.board.cells))
            action_masks = np.stack([self.padding.mask(mask, self.board) for mask in masks])
        actions, _ = predict(self.from_plain(observation), deterministic=deterministic, action_masks=action_masks)
        return self.padding.cells_of(actions, self.board)


class PracticeEnv(MixedBoards):
    """On the other boards `is_success` is None, so `rollout/success_rate` is that of `board` alone."""

    def __init__(
        self, parts: Sequence[VecEnv], board: Configuration, shape: tuple[int, int] | None, tell_rule: bool
    ) -> None:
        super().__init__(parts, shape, tell_rule=tell_rule)
        mixed_space: Any = self.observation_space
        self.observation_space = PracticeSpace(mixed_space, board)
        self._is_drill = np.array([config != board for config in self.get_attr("config")])

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, infos = super().step_wait()
        for slot in np.flatnonzero(ended & self._is_drill).tolist():
            infos[slot]["is_success"] = None
        return observations, rewards, ended, infos
