"""Lazy loading and execution of the trained networks."""

from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from retinome.constants import NETWORK_NAMES, NetworkName
from retinome.errors import ConfigurationError
from retinome.segmentation.backends import Network, load_inference_network, select_backend
from retinome.segmentation.weight_files import compute_weights_version, find_weights_file
from retinome.types import FloatImage

# Inputs are zero-padded to a multiple of the networks' total stride.
_STRIDE_PX = 32


class ModelRunner:
    """Runs the networks on `device`, loading each on first use.

    A file in `weights_directory` overrides the bundled network of the same name. `bf16` selects
    the precision; None uses bf16 if the device supports it natively.
    """

    def __init__(
        self, weights_directory: Path | None = None, device: str = "auto", bf16: bool | None = None
    ) -> None:
        self._paths = {name: find_weights_file(name, weights_directory) for name in NETWORK_NAMES}
        used_directories = {path.parent for path in self._paths.values()}
        if weights_directory and weights_directory not in used_directories:
            raise ConfigurationError(
                f"{weights_directory} contains no weights. "
                "Expected a file such as fundus_vessels.safetensors."
            )
        self.device, self._uses_bf16 = select_backend(device, bf16)
        self.precision = "bf16" if self._uses_bf16 else "fp32"
        self._networks: dict[NetworkName, Network] = {}
        self._versions: dict[NetworkName, str] = {}

    @cached_property
    def bundled_runner(self) -> "ModelRunner":
        """A runner of the bundled weights, with the same device and precision."""
        return ModelRunner(None, self.device, self._uses_bf16)

    def get_version(self, name: NetworkName) -> str:
        """Return the hash of the weights file that network `name` was loaded from."""
        self._get_network(name)
        return self._versions[name]

    def load_all_networks(self) -> None:
        """Load every network now instead of on first use."""
        for name in NETWORK_NAMES:
            self._get_network(name)

    def predict(
        self, name: NetworkName, inputs: FloatImage, *, average_with_flip: bool = False
    ) -> FloatImage:
        """Run network `name` on `inputs` (height, width, channels).

        Returns logits of shape (outputs, height, width). `average_with_flip` averages them over
        the input and its horizontal flip, which doubles the computation.
        """
        height, width, _ = inputs.shape
        batch = np.ascontiguousarray(inputs, np.float32)[np.newaxis]
        if height % _STRIDE_PX or width % _STRIDE_PX:
            padding = ((0, 0), (0, -height % _STRIDE_PX), (0, -width % _STRIDE_PX), (0, 0))
            batch = np.pad(batch, padding)
        if average_with_flip:
            batch = np.stack([batch[0], cv2.flip(batch[0], 1).reshape(batch[0].shape)])
        outputs = self._get_network(name)(batch)
        logits = (outputs[0] + outputs[1, ..., ::-1]) / 2 if average_with_flip else outputs[0]
        return np.ascontiguousarray(logits[:, :height, :width])

    def _get_network(self, name: NetworkName) -> Network:
        if name not in self._networks:
            network = load_inference_network(self._paths[name], self.device, bf16=self._uses_bf16)
            self._versions[name] = compute_weights_version(self._paths[name])
            self._networks[name] = network  # Last, so that another thread also finds its version.
        return self._networks[name]
