"""Conversion of a PyTorch network to a graph."""

from typing import Any

from torch import fx, nn

from retinome.segmentation.networks.graph import Node
from retinome.segmentation.networks.layers import ConvNorm, ConvNormReLU, UpsampleAdd


class _LayerTracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        is_fused_layer = isinstance(m, ConvNorm | UpsampleAdd)
        return is_fused_layer or super().is_leaf_module(m, module_qualified_name)


def trace_network(network: nn.Module) -> list[Node]:
    """Return the operations of `network.forward` in order. The last one computes its output."""
    source, *calls, _ = _LayerTracer().trace(network).nodes
    value_indices = {source: 0}
    nodes: list[Node] = []
    for call in calls:
        input_indices = [value_indices[argument] for argument in call.args]
        is_cast = call.op == "call_method" and call.target == "float"
        if is_cast or isinstance(layer := network.get_submodule(call.target), nn.Identity):
            value_indices[call] = input_indices[0]
        else:
            operation, arguments = _describe_layer(call.target, layer)
            nodes.append(Node(operation, input_indices, arguments))
            value_indices[call] = len(nodes)
    return nodes


def _describe_layer(name: str, layer: nn.Module) -> tuple[str, dict[str, Any]]:
    """Return the operation of `CompiledNetwork` that equals `layer`, and its arguments."""
    match layer:
        case ConvNorm():
            operation, arguments = _describe_layer(f"{name}.conv", layer.conv)
            has_relu = isinstance(layer, ConvNormReLU)
            norm = {"name": f"{name}.norm", "epsilon": layer.norm.eps}
            return operation, {**arguments, "norm": norm, "has_relu": has_relu}
        case nn.Conv2d(dilation=(1, 1), groups=1) if _has_same_padding(layer):
            shape = list(layer.weight.shape)
            return "convolve", {"name": name, "shape": shape, "stride": layer.stride[0]}
        case UpsampleAdd():
            return "add_upsampled", {}
        case nn.PixelShuffle(upscale_factor=2):
            return "shuffle_pixels", {}
        case nn.PixelUnshuffle(downscale_factor=2):
            return "unshuffle_pixels", {}
        case nn.MaxPool2d(kernel_size=3, stride=2, padding=1):
            return "pool_maximum", {}
        case nn.AdaptiveAvgPool2d(output_size=1):
            return "pool_mean", {}
        case nn.Upsample(mode="bilinear", align_corners=None):
            return "upsample_bilinear", {"scale_factor": layer.scale_factor}
    raise NotImplementedError(f"The layer {name}, {layer}, has no compiled equivalent.")


def _has_same_padding(conv: nn.Conv2d) -> bool:
    return conv.padding == tuple(size // 2 for size in conv.kernel_size)
