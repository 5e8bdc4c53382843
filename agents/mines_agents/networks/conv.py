"""A plain residual network. Copy this file to begin a network of your own."""

from torch import Tensor, channels_last, nn


class ConvNetwork(nn.Module):
    """The built-in `"conv"`: from planes (n, 12, height, width) to each cell's logit and value, (n, 2, height, width).

    Args:
        channels: Features for each cell.
        blocks: Pairs of convolutions. Each pair widens the view by two cells.
    """

    takes_any_size = True  # So it gets each board at its own size, and spends no time on padding.

    def __init__(self, channels: int = 16, blocks: int = 3) -> None:
        super().__init__()
        self.has_built_in_size = (channels, blocks) == (16, 3)  # Only then may a run folder call it "conv".
        self.first = nn.Conv2d(12, channels, 3, padding=1)
        self.blocks = nn.ModuleList(_block(channels) for _ in range(blocks))
        self.last = nn.Conv2d(channels, 2, 1)

    def forward(self, planes: Tensor) -> Tensor:
        """Two numbers for each cell."""
        features = self.first(planes.contiguous(memory_format=channels_last))  # That order is quicker on a CPU.
        for block in self.blocks:
            features = features + block(features)
        return self.last(features.relu())


def _block(channels: int) -> nn.Module:
    return nn.Sequential(
        nn.ReLU(), nn.Conv2d(channels, channels, 3, padding=1), nn.ReLU(), nn.Conv2d(channels, channels, 3, padding=1)
    )
