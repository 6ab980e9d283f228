"""The teacher network of distillation: a U-Net on three stages of ConvNeXt-T (Liu et al. 2022)."""

from collections import OrderedDict
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from retinome.segmentation.networks.layers import ConvNormReLU

_STAGE_WIDTHS = (96, 192, 384)
_STAGE_DEPTHS = (3, 3, 9)
_DROP_PATH_PROBABILITY = 0.1
_PRETRAINED_LEARNING_RATE_FACTOR = 0.2


class _ChannelNorm(nn.LayerNorm):
    """Layer normalization over the channels of (samples, channels, height, width)."""

    def __init__(self, width: int) -> None:
        super().__init__(width, eps=1e-6)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.movedim(1, -1)).movedim(-1, 1)


class _ConvNeXtBlock(nn.Module):
    """Attribute names are those of timm, so that its weights load."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.mlp = nn.Sequential(
            OrderedDict(
                fc1=nn.Linear(width, 4 * width), act=nn.GELU(), fc2=nn.Linear(4 * width, width)
            )
        )
        self.gamma = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        residual: Tensor = self.gamma * self.mlp(self.norm(self.conv_dw(x).movedim(1, -1)))
        is_kept = functional.dropout(
            x.new_ones(len(x), 1, 1, 1), _DROP_PATH_PROBABILITY, self.training
        )
        return x + (is_kept * residual).movedim(-1, 1).to(x.dtype)


class TeacherNet(nn.Module):
    """(samples, 3, h, w) to logits (samples, `output_count`, h, w); h and w are multiples of 32."""

    def __init__(self, output_count: int) -> None:
        super().__init__()
        stem = nn.Sequential(nn.Conv2d(3, _STAGE_WIDTHS[0], 4, 4), _ChannelNorm(_STAGE_WIDTHS[0]))
        stages = nn.ModuleList()
        for width, depth in zip(_STAGE_WIDTHS, _STAGE_DEPTHS, strict=True):
            layers: OrderedDict[str, nn.Module] = OrderedDict()
            if stages:
                strided = nn.Conv2d(width // 2, width, 2, 2)
                layers["downsample"] = nn.Sequential(_ChannelNorm(width // 2), strided)
            layers["blocks"] = nn.Sequential(*(_ConvNeXtBlock(width) for _ in range(depth)))
            stages.append(nn.Sequential(layers))
        self.stages = stages
        self.stem = stem
        self.skip_norms = nn.ModuleList(nn.BatchNorm2d(width) for width in _STAGE_WIDTHS)
        # ConvNeXt's stem has stride 4, which loses thin vessels, so a shallow branch keeps them.
        self.fine_branch = nn.Sequential(ConvNormReLU(12, 48), ConvNormReLU(48, 48))
        self.decoder = nn.ModuleList(
            nn.Sequential(ConvNormReLU(inputs, outputs), ConvNormReLU(outputs, outputs))
            for inputs, outputs in ((384 + 192, 192), (192 + 96, 96), (96 + 48, 64))
        )
        self.head = nn.Conv2d(64, 4 * output_count, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        skips = [self.fine_branch(functional.pixel_unshuffle(inputs, 2))]
        x = self.stem(inputs).to(skips[0].dtype)
        for stage, norm in zip(self.stages, self.skip_norms, strict=True):
            x = stage(x)
            skips.append(norm(x))
        x = skips.pop()
        for block in self.decoder:
            upsampled = functional.interpolate(x, scale_factor=2.0).to(x.dtype)
            x = block(torch.cat([upsampled, skips.pop()], 1))
        return functional.pixel_shuffle(self.head(x), 2)

    def load_imagenet_weights(self, tensors: Mapping[str, Tensor]) -> None:
        """Load the encoder from the state dict of timm's `convnext_tiny`."""
        encoder = nn.ModuleDict({"stem": self.stem, "stages": self.stages})
        encoder.load_state_dict({name: tensors[name] for name in encoder.state_dict()})

    def make_optimizers(self, learning_rate: float) -> list[torch.optim.Optimizer]:
        """Return AdamW, with a lower rate for the pretrained encoder than `learning_rate`."""
        groups: dict[tuple[float, float], list[nn.Parameter]] = {}
        for name, parameter in self.named_parameters():
            is_pretrained = name.startswith(("stem", "stages"))
            rate = learning_rate * (_PRETRAINED_LEARNING_RATE_FACTOR if is_pretrained else 1)
            groups.setdefault((rate, 0.05 if parameter.ndim > 1 else 0), []).append(parameter)
        settings = [
            {"params": parameters, "lr": rate, "weight_decay": weight_decay}
            for (rate, weight_decay), parameters in groups.items()
        ]
        return [torch.optim.AdamW(settings, betas=(0.9, 0.98), fused=True)]
