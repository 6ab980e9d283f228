"""Layers shared by the networks. Tensors have shape (batch, channels, height, width)."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval


class ConvNorm(nn.Module):
    """Convolution from `inputs` to `outputs` channels, followed by batch normalization."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        normalized: Tensor = self.norm(self.conv(x))
        return normalized

    def fuse_batch_norm(self) -> None:
        """Merge the batch normalization into the convolution. The module must be in eval mode."""
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


class ConvNormReLU(ConvNorm):
    """Convolution, batch normalization, addition of an optional `residual`, and ReLU."""

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        x = super().forward(x)
        return (x if residual is None else x.add_(residual)).relu_()


class ResidualBlock(nn.Module):
    """ResNet's basic block (He et al. 2016), from `inputs` to `outputs` channels."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.first = ConvNormReLU(inputs, outputs, stride=stride)
        self.second = ConvNormReLU(outputs, outputs)
        needs_projection = stride > 1 or inputs != outputs
        self.shortcut = ConvNorm(inputs, outputs, 1, stride) if needs_projection else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        outputs: Tensor = self.second(self.first(x), self.shortcut(x))
        return outputs


class UpsampleAdd(nn.Module):
    """Adds `coarse`, with each pixel repeated 2 x 2 times, to `fine`."""

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return functional.interpolate(coarse, scale_factor=2.0).add_(fine)


class Decoder(nn.Module):
    """Merges a feature pyramid top-down into one map with the shape of its first level.

    `widths` are the levels' channel counts. Each level has half the resolution of the previous.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(
            ConvNorm(deep_width, shallow_width, 1) for shallow_width, deep_width in pairwise(widths)
        )
        self.upsample_add = UpsampleAdd()
        self.merge = nn.ModuleList(ConvNormReLU(width, width) for width in widths[:-1])

    def forward(self, features: list[Tensor]) -> Tensor:
        x = features.pop()
        for level in reversed(range(len(features))):
            x = self.merge[level](self.upsample_add(self.narrow[level](x), features.pop()))
        return x
