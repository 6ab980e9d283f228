"""Serialization of networks as safetensors files, with the architecture in the metadata.

PyTorch is imported only by the functions that need it, since fp32 inference on a CPU does not.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from retinome.constants import NetworkName
from retinome.errors import ConfigurationError
from retinome.runtime.atomic_write import write_atomically

if TYPE_CHECKING:
    from torch import nn

BUNDLED_WEIGHTS_DIRECTORY = Path(__file__).parent / "weights"
_VERSION_LENGTH = 12

Architecture = Mapping[str, Any]
"""`kind`, which selects a network class, and the keyword arguments of its constructor."""


def build_network(architecture: Architecture) -> "nn.Module":
    """Return a randomly initialized network of the given `architecture`."""
    from retinome.segmentation.networks.resnet import ImageClassifier, LandmarkNet
    from retinome.segmentation.networks.unet import UNet

    # The keys are stored in weights files.
    classes_by_kind: dict[str, type[nn.Module]] = {
        "unet": UNet,
        "landmarks": LandmarkNet,
        "picture": ImageClassifier,
    }
    arguments = dict(architecture)
    return classes_by_kind[arguments.pop("kind")](**arguments)


def find_weights_file(name: NetworkName, weights_directory: Path | None) -> Path:
    """Return the file for network `name` in `weights_directory`, or else the bundled file."""
    file_name = f"{name}.safetensors"
    if weights_directory and (weights_directory / file_name).exists():
        return weights_directory / file_name
    return BUNDLED_WEIGHTS_DIRECTORY / file_name


def compute_weights_version(path: Path) -> str:
    """Return the first 12 hexadecimal digits of the SHA-256 hash of the file at `path`."""
    return hashlib.sha256(path.read_bytes()).hexdigest()[:_VERSION_LENGTH]


def save_network(network: "nn.Module", architecture: Architecture, path: Path) -> None:
    """Atomically write `network` and `architecture` to `path`, with convolution kernels in fp16."""
    from safetensors.torch import save

    tensors = {
        name: (tensor.half() if tensor.ndim == 4 else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    with write_atomically(path) as partial_path:
        partial_path.write_bytes(save(tensors, {"architecture": json.dumps(architecture)}))


def load_network(path: Path) -> tuple["nn.Module", Architecture]:
    """Return the network and architecture stored at `path`, or raise ConfigurationError."""
    import torch

    with open_weights(path) as (architecture, arrays):
        # The `meta` device would skip the random initialization, but imports SymPy (0.3 s).
        with torch.random.fork_rng(devices=[]):
            network = build_network(architecture)
        tensors = {
            name: torch.tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else None)
            for name, array in arrays.items()
        }
        network.load_state_dict(tensors, assign=True)
    return network, architecture


@contextmanager
def open_weights(path: Path) -> Iterator[tuple[Architecture, dict[str, NDArray[Any]]]]:
    """Yield the architecture and the state dict stored at `path`.

    Raises ConfigurationError if the file is invalid, or if the block finds them inconsistent.
    """
    try:
        with safe_open(path, "numpy") as file:
            architecture = json.loads((file.metadata() or {})["architecture"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        yield architecture, arrays
    except (OSError, SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ConfigurationError(
            f"{path} is not a weights file written by `retinome train`: {error}"
        ) from error
