"""The compiled layers and networks against PyTorch's."""

import json

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from torch.nn import functional

from retinome.errors import ConfigurationError
from retinome.segmentation import weight_files
from retinome.segmentation.backends import load_inference_network
from retinome.segmentation.networks import convolution
from retinome.segmentation.networks.graph import BUNDLED_GRAPHS_PATH
from retinome.segmentation.networks.tracing import trace_network
from retinome.segmentation.torch_network import TorchNetwork
from scripts.trace_networks import render_graphs


def make_random_array(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def make_parameters(input_count, output_count, size):
    kernels = make_random_array(output_count, input_count, size, size)
    return kernels / (size * input_count**0.5), make_random_array(output_count)


def convolve_in_torch(inputs, kernels, bias, stride):
    tensors = map(torch.from_numpy, (inputs.transpose(0, 3, 1, 2), kernels, bias))
    return functional.conv2d(*tensors, stride, kernels.shape[2] // 2).permute(0, 2, 3, 1).numpy()


@pytest.mark.parametrize("has_residual", [False, True])
@pytest.mark.parametrize(
    ("shape", "output_count"),
    [((1, 1, 1, 8), 8), ((2, 13, 22, 12), 24), ((1, 16, 16, 24), 32), ((3, 5, 7, 128), 96)],
)
def test_winograd_convolution_matches_torch(shape, output_count, has_residual):
    inputs, parameters = make_random_array(*shape), make_parameters(shape[3], output_count, 3)
    expected = convolve_in_torch(inputs, *parameters, 1)
    residual = make_random_array(*expected.shape) if has_residual else None
    actual = convolution.WinogradConvolution(*parameters)(inputs, residual)
    expected = np.maximum(expected + residual if has_residual else expected, 0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("is_fused", [False, True])
@pytest.mark.parametrize(
    ("shape", "output_count", "size", "stride"),
    [
        ((1, 1, 1, 256), 13, 1, 1),
        ((2, 13, 22, 3), 64, 7, 2),
        ((3, 5, 7, 1), 3, 3, 1),
        ((2, 9, 6, 12), 24, 1, 2),
        ((1, 2, 31, 20), 40, 3, 2),
    ],
)
def test_direct_convolution_matches_torch(shape, output_count, size, stride, is_fused):
    inputs, parameters = make_random_array(*shape), make_parameters(shape[3], output_count, size)
    expected = convolve_in_torch(inputs, *parameters, stride)
    residual = make_random_array(*expected.shape) if is_fused else None
    actual = convolution.DirectConvolution(*parameters, stride, has_relu=is_fused)(inputs, residual)
    expected = np.maximum(expected + residual, 0) if is_fused else expected
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("stride", [1, 2])
def test_convolution_is_independent_of_thread_count(monkeypatch, stride):
    layer = convolution.make_convolution(*make_parameters(64, 64, 3), stride, has_relu=True)
    inputs = make_random_array(2, 110, 130, 64)
    outputs = []
    for thread_count in (1, 3):
        monkeypatch.setattr(convolution, "get_thread_count", lambda count=thread_count: count)
        outputs.append(layer(inputs))
    assert np.array_equal(*outputs)


def assert_runtimes_agree(path, channel_count):
    batch = make_random_array(2, 64, 96, channel_count)
    expected = TorchNetwork(path, "cpu", bf16=False)(batch)
    actual = load_inference_network(path, "cpu", bf16=False)(batch)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-4, strict=True)


@pytest.mark.parametrize("name", ["fundus_vessels", "disc", "modality"])
def test_compiled_network_matches_torch_with_bundled_weights(name):
    assert_runtimes_agree(weight_files.find_weights_file(name, None), 3)


@pytest.mark.parametrize("widths", [(8, 16, 24), (6, 12, 20)])
def test_compiled_network_matches_torch_with_other_architecture(tmp_path, widths):
    architecture = {"kind": "unet", "inputs": 1, "outputs": 5, "widths": widths}
    path = tmp_path / "octa.safetensors"
    weight_files.save_network(weight_files.build_network(architecture), architecture, path)
    assert_runtimes_agree(path, 1)


@pytest.mark.parametrize(
    ("name", "tensor"),
    [("head.bias", None), ("head.weight", np.zeros((12, 16, 1, 1))), ("tail.bias", np.zeros(3))],
)
def test_compiled_network_rejects_inconsistent_tensors(tmp_path, name, tensor):
    source_path, path = weight_files.find_weights_file("octa", None), tmp_path / "octa.safetensors"
    with weight_files.open_weights(source_path) as (architecture, tensors):
        tensors = {
            key: value for key, value in (tensors | {name: tensor}).items() if value is not None
        }
    save_file(tensors, path, {"architecture": json.dumps(architecture)})
    with pytest.raises(ConfigurationError, match=f"not a weights file.*{name}"):
        load_inference_network(path, "cpu", bf16=False)


def test_trace_network_rejects_layer_without_compiled_equivalent():
    with pytest.raises(NotImplementedError, match="GELU"):
        trace_network(torch.nn.Sequential(torch.nn.GELU()))


def test_bundled_graphs_are_current():
    is_current = BUNDLED_GRAPHS_PATH.read_text() == render_graphs()
    assert is_current, "Run `python -m scripts.trace_networks`."
