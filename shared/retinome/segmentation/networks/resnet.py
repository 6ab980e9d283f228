"""Networks with a truncated ResNet-18 encoder, for tasks with few labels and large structures."""

from collections.abc import Mapping

from torch import Tensor, nn

from retinome.segmentation.networks.layers import ConvNorm, ConvNormReLU, Decoder, ResidualBlock

_STAGE_WIDTHS = (64, 128, 256)
_TIMM_KEY_REPLACEMENTS = {
    "stem.conv": "conv1",
    "stem.norm": "bn1",
    "first.conv": "conv1",
    "first.norm": "bn1",
    "second.conv": "conv2",
    "second.norm": "bn2",
    "shortcut.conv": "downsample.0",
    "shortcut.norm": "downsample.1",
    **{f"stages.{index}": f"layer{index + 1}" for index in range(len(_STAGE_WIDTHS))},
}


class Encoder(nn.Module):
    """The first three stages of ResNet-18, which return feature maps at strides 4, 8 and 16.

    The stem and the first `frozen_stage_count` stages receive no gradients.
    """

    def __init__(self, frozen_stage_count: int) -> None:
        super().__init__()
        self.stem = ConvNormReLU(3, 64, kernel=7, stride=2)
        self.pool = nn.MaxPool2d(3, 2, 1)
        self.stages = nn.ModuleList(
            nn.Sequential(
                ResidualBlock(input_width, width, stride=width // input_width),
                ResidualBlock(width, width),
            )
            for input_width, width in zip((64, *_STAGE_WIDTHS), _STAGE_WIDTHS, strict=False)
        )
        for module in (self.stem, *self.stages[:frozen_stage_count]):
            module.requires_grad_(False)

    def forward(self, x: Tensor) -> list[Tensor]:
        x = self.pool(self.stem(x))
        return [x := stage(x) for stage in self.stages]

    def load_imagenet_weights(self, timm_state_dict: Mapping[str, Tensor]) -> None:
        """Load the parameters from `timm_state_dict`, the state dict of timm's `resnet18`."""
        self.load_state_dict({key: timm_state_dict[_to_timm_key(key)] for key in self.state_dict()})


class LandmarkNet(nn.Module):
    """Maps (batch, 3, height, width) to smooth logits (batch, `outputs`, height, width).

    Height and width must be multiples of 32.
    """

    def __init__(self, outputs: int) -> None:
        super().__init__()
        decoder_widths = (32, 64, 96, 128)
        self.encoder = Encoder(frozen_stage_count=1)
        self.lateral = nn.ModuleList(
            ConvNorm(encoder_width, decoder_width, 1)
            for encoder_width, decoder_width in zip(_STAGE_WIDTHS, decoder_widths, strict=False)
        )
        self.context = nn.Sequential(ConvNormReLU(96, 128, stride=2), ResidualBlock(128, 128))
        self.decoder = Decoder(decoder_widths)
        self.head = nn.Conv2d(decoder_widths[0], outputs, 3, padding=1)
        self.upsample = nn.Upsample(scale_factor=4.0, mode="bilinear")

    def forward(self, x: Tensor) -> Tensor:
        features = [
            projection(feature_map)
            for projection, feature_map in zip(self.lateral, self.encoder(x), strict=True)
        ]
        coarse_logits = self.head(self.decoder([*features, self.context(features[-1])]))
        logits: Tensor = self.upsample(coarse_logits.float())
        return logits


class ImageClassifier(nn.Module):
    """Maps (batch, 3, height, width) to image-level logits (batch, `outputs`, 1, 1)."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.encoder = Encoder(frozen_stage_count=2)
        self.mix = ConvNormReLU(_STAGE_WIDTHS[-1], 128, kernel=1)
        self.pool = nn.AdaptiveAvgPool2d(1)
        self.head = nn.Conv2d(128, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.head(self.pool(self.mix(self.encoder(x)[-1])))
        return logits


def _to_timm_key(key: str) -> str:
    for fragment, timm_fragment in _TIMM_KEY_REPLACEMENTS.items():
        key = key.replace(fragment, timm_fragment)
    return key
