"""Networks as users write them. The commands find them as `own_networks:NAME`."""

import torch
from torch import nn


class Plain(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(12, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 2, 1)
        )

    def forward(self, planes):
        return self.layers(planes)


def normalised():
    return nn.Sequential(
        nn.Conv2d(12, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(0.5), nn.Conv2d(8, 2, 3, padding=1)
    )


def dense():
    """Only for 9x9."""
    return nn.Sequential(nn.Flatten(), nn.LazyLinear(2 * 81), nn.Unflatten(1, (2, 9, 9)))


class Watching(Plain):
    def forward(self, planes):
        self.planes = planes
        return super().forward(planes)


class WatchingAnySize(Plain):
    takes_any_size = True
    shapes = ()

    def forward(self, planes):
        self.shapes += (tuple(planes.shape),)
        return super().forward(planes)


class LikesOpenedCells(nn.Module):
    """Every opened cell is worth 100, and every unopened one `level`."""

    def __init__(self):
        super().__init__()
        self.level = nn.Parameter(torch.tensor(0.5))

    def forward(self, planes):
        unopened = planes[:, :1]
        return (self.level * unopened + 100 * (1 - unopened)).repeat(1, 2, 1, 1)
