"""Array aliases, and the types that segmentation passes to the biomarkers."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from retinome.constants import Structure

Pixels = NDArray[np.uint8]
"""Shape (height, width) when grey, (height, width, 3) when RGB."""


Mask = NDArray[np.bool_]
"""Shape (height, width)."""
FloatImage = NDArray[Any]
"""float32 of shape (height, width) or (height, width, channels)."""
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
IntArray = NDArray[np.int64]


class Point(NamedTuple):
    """In pixels. The center of the top left pixel is (0, 0); x runs right and y runs down."""

    x: float
    y: float


@dataclasses.dataclass(frozen=True)
class Segmentation:
    """The field of view, a mask for each structure of the modality, and the fovea if in view.

    Masks have the shape of the file, and are empty if nothing was detected.
    `disc` includes `cup`;
    a crossing is in both `artery` and `vein`.
    """

    fov_mask: Mask
    masks: Mapping[Structure, Mask]
    fovea: Point | None = None
    skip_reasons: Mapping[Structure, str] = dataclasses.field(default_factory=dict)
    """Why a structure was not segmented. Its empty mask then does not mean that it is absent."""
    occlusion_mask: Mask | None = None
    """The shadows, eyelashes and glare that were removed from `fov_mask`, if any."""
    is_fovea_supplied: bool = False
    """True if the caller placed `fovea`. On OCTA it then replaces the centroid of the FAZ."""

    @property
    def aperture_mask(self) -> Mask:
        """The field of view with its occlusions, which has the size and center of the camera's."""
        return self.fov_mask if self.occlusion_mask is None else self.fov_mask | self.occlusion_mask
