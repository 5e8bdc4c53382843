"""A features extractor for Stable-Baselines3's own policies, whose `CnnPolicy` needs a picture of 36x36 or more."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from mines_agents.envs.observations import board_space, codes_of, states_of
from mines_env.engine.observations import PLANES, observation_with, one_hot
from mines_env.plumbing.checks import check_integer


class BoardFeatures(BaseFeaturesExtractor):
    """3x3 convolutions that keep the board's size, so that they work on any, down to one cell.

    Give it to any algorithm as `policy_kwargs={"features_extractor_class": BoardFeatures}`. It takes any of our
    observations, alone or in a `Dict` with `"mines"`, and gives float32 (n, cell_features * height * width).

    Args:
        observation_space: From Stable-Baselines3.
        channels: The width of the convolutions.
        layers: How many there are. Each widens the view by one cell.
        cell_features: What each cell hands on to the policy's dense layers.
    """

    def __init__(
        self, observation_space: spaces.Space, channels: int = 32, layers: int = 3, cell_features: int = 4
    ) -> None:
        height, width = board_space(observation_space, "BoardFeatures").shape[-2:]
        super().__init__(observation_space, check_integer("cell_features", cell_features, 1) * height * width)
        widths = [PLANES + 1] + [check_integer("channels", channels, 1)] * check_integer("layers", layers, 1)
        convolutions = (nn.Conv2d(inputs, channels, 3, padding=1) for inputs in widths[:-1])
        stack = [module for convolution in convolutions for module in (convolution, nn.ReLU())]
        self.layers = nn.Sequential(*stack, nn.Conv2d(channels, cell_features, 1), nn.Flatten())

    def forward(self, observations: Any) -> Tensor:
        """The features of a batch of observations."""
        parts = observations if isinstance(observations, dict) else {"observation": observations}
        boards = parts["observation"]
        if observation_with(boards.shape[1:]) == "one_hot":
            codes_of(boards)  # It refuses what a wrapper has scaled.
            planes = boards
        else:
            planes = torch.from_numpy(one_hot(states_of(boards))).to(boards.device).float()
        density = torch.zeros_like(planes[:, :1])
        if "mines" in parts:
            density = density + parts["mines"][:, :, None, None] / (1 - planes[:, -1:]).sum((2, 3), keepdim=True).clamp(
                min=1
            )
        return self.layers(torch.cat([planes, density], dim=1))
