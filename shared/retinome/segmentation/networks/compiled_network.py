"""Execution of a network's graph by NumPy and Numba, for fp32 inference on a CPU."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retinome.segmentation.networks import resampling
from retinome.segmentation.networks.convolution import Convolution, make_convolution
from retinome.segmentation.networks.graph import Node
from retinome.types import FloatImage

_Tensors = dict[str, NDArray[Any]]

_FUNCTIONS_BY_OPERATION: dict[str, Callable[..., FloatImage]] = {
    "add_upsampled": resampling.add_upsampled,
    "pool_maximum": resampling.pool_maximum,
    "pool_mean": resampling.pool_mean,
    "shuffle_pixels": resampling.shuffle_pixels,
    "unshuffle_pixels": resampling.unshuffle_pixels,
    "upsample_bilinear": resampling.upsample_bilinear,
}


class CompiledNetwork:
    """Maps (batch, height, width, channels) to logits (batch, outputs, height, width).

    `tensors` is the state dict of the network that `nodes` were traced from. A missing tensor
    raises KeyError, and a surplus or misshapen one ValueError.
    """

    def __init__(self, nodes: Sequence[Node], tensors: Mapping[str, NDArray[Any]]) -> None:
        unused_tensors = dict(tensors)
        self._nodes = nodes
        self._layers = [
            _load_convolution(unused_tensors, **node.arguments)
            if node.operation == "convolve"
            else partial(_FUNCTIONS_BY_OPERATION[node.operation], **node.arguments)
            for node in nodes
        ]
        if unused_tensors:
            raise ValueError(f"the architecture has no tensor {min(unused_tensors)}")
        self._last_readers = {index: node for node in nodes for index in node.input_indices}

    def __call__(self, batch: FloatImage) -> FloatImage:
        values = {0: batch}
        for output_index, (node, layer) in enumerate(
            zip(self._nodes, self._layers, strict=True), start=1
        ):
            values[output_index] = layer(*(values[index] for index in node.input_indices))
            for index in node.input_indices:
                if self._last_readers[index] is node:
                    del values[index]
        return values[len(self._nodes)].transpose(0, 3, 1, 2)


def _load_convolution(
    tensors: _Tensors,
    *,
    name: str,
    shape: Sequence[int],
    stride: int,
    norm: Mapping[str, Any] | None = None,
    has_relu: bool = False,
) -> Convolution:
    """Remove a layer's parameters from `tensors`, and return it with its `norm` fused."""
    kernels = _pop_tensor(tensors, f"{name}.weight", shape)
    if norm:
        gain, offset, mean, variance = (
            _pop_tensor(tensors, f"{norm['name']}.{key}", shape[:1])
            for key in ("weight", "bias", "running_mean", "running_var")
        )
        tensors.pop(f"{norm['name']}.num_batches_tracked", None)
        scale = gain / np.sqrt(variance + norm["epsilon"])
        kernels *= scale.reshape(-1, 1, 1, 1)
        bias = offset - mean * scale
    else:
        bias = _pop_tensor(tensors, f"{name}.bias", shape[:1])
    return make_convolution(kernels, bias, stride, has_relu=has_relu)


def _pop_tensor(tensors: _Tensors, name: str, shape: Sequence[int]) -> FloatImage:
    tensor = tensors.pop(name)
    if tensor.shape != tuple(shape):
        raise ValueError(f"{name} has shape {tensor.shape} instead of {tuple(shape)}")
    return tensor.astype(np.float32)
