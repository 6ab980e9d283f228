"""Removal of two artifacts of fundus photographs from the vessel logits.

All arrays have the shape (height, width) of the network's input, and lengths are in its pixels.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from retinome.images.hole_filter import fill_small_holes
from retinome.segmentation.components import Labels, find_components
from retinome.types import FloatArray, FloatImage, Mask

_RIM_WIDTH_PX = 8
# A vessel that crosses the rim has a smaller extent in it, unless its angle is under about 10°.
_MAX_CROSSING_EXTENT_PX = 60
_RIM_LOGIT = -2.0
_MAX_HOLE_AREA_PX = 120
# The background between two adjacent vessels has a lower mean.
_MIN_HOLE_MEAN_LOGIT = -1.0
_HOLE_LOGIT = 1.0


def remove_rim_vessels(logits: FloatImage, fov_mask: Mask) -> None:
    """Lower `logits`, in place, where a component runs along the edge of `fov_mask`.

    Vignetting and edge sharpening leave a dark line there, which the network takes for a vessel.
    """
    contours, _ = cv2.findContours(fov_mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rim_mask = np.zeros(fov_mask.shape, np.bool_)
    cv2.polylines(rim_mask.view(np.uint8), contours, True, 1, 2 * _RIM_WIDTH_PX - 1)
    indices, labels, label_count = find_components(rim_mask & fov_mask & (logits > 0))
    # A uniform line of length n has a variance of n² / 12, summed over both axes.
    variances = sum(
        _compute_label_means(np.square(values, dtype=float), labels, label_count)
        - _compute_label_means(values, labels, label_count) ** 2
        for values in np.divmod(indices, fov_mask.shape[1])
    )
    is_along_rim = 12 * np.asarray(variances) > _MAX_CROSSING_EXTENT_PX**2
    logits.put(indices[is_along_rim[labels]], _RIM_LOGIT)


def fill_reflex_holes(logits: FloatImage) -> None:
    """Raise `logits`, in place, in the small, uncertain holes that a central reflex leaves."""
    vessel_mask = np.pad(logits > 0, 1)
    filled_mask = vessel_mask.copy()
    fill_small_holes(filled_mask, _MAX_HOLE_AREA_PX)
    indices, labels, label_count = find_components((filled_mask ^ vessel_mask)[1:-1, 1:-1])
    mean_logits = _compute_label_means(logits.take(indices), labels, label_count)
    logits.put(indices[mean_logits[labels] > _MIN_HOLE_MEAN_LOGIT], _HOLE_LOGIT)


def _compute_label_means(values: NDArray[Any], labels: Labels, label_count: int) -> FloatArray:
    """Return the mean of `values` for each of `label_count` labels; 0 for an unused label."""
    counts = np.bincount(labels, minlength=label_count)
    return np.asarray(np.bincount(labels, values, label_count) / np.maximum(counts, 1))
