"""A U-Net for thin structures whose convolutions run at half resolution or lower."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from retinome.segmentation.networks.layers import ConvNormReLU, Decoder, ResidualBlock


class UNet(nn.Module):
    """Maps (batch, `inputs`, height, width) to logits (batch, `outputs`, height, width).

    `widths` are the channel counts of the levels, and `depths` the residual block counts of all
    levels but the first (1 by default). Height and width must be multiples of 32.
    A 2 x 2 pixel unshuffle at the input and a pixel shuffle at the output preserve single-pixel
    detail at a quarter of the computation.
    """

    def __init__(
        self, inputs: int, outputs: int, widths: Sequence[int], depths: Sequence[int] | None = None
    ) -> None:
        super().__init__()
        stem = nn.Sequential(
            ConvNormReLU(4 * inputs, widths[0]), ConvNormReLU(widths[0], widths[0])
        )
        downsampling_stages = (
            nn.Sequential(
                ConvNormReLU(input_width, width, stride=2),
                *(ResidualBlock(width, width) for _ in range(depths[level] if depths else 1)),
            )
            for level, (input_width, width) in enumerate(pairwise(widths))
        )
        self.unshuffle, self.shuffle = nn.PixelUnshuffle(2), nn.PixelShuffle(2)
        self.encoder = nn.ModuleList([stem, *downsampling_stages])
        self.decoder = Decoder(widths)
        self.head = nn.Conv2d(widths[0], 4 * outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.unshuffle(x)
        features = []
        for stage in self.encoder:
            x = stage(x)
            features.append(x)
        logits: Tensor = self.shuffle(self.head(self.decoder(features)))
        return logits
