"""Low-resolution detection of the optic disc, the fovea and the eye's laterality."""

from dataclasses import dataclass

import numpy as np

from retinome.constants import Eye
from retinome.geometry import Box, get_bounding_box
from retinome.probabilities import compute_sigmoid
from retinome.segmentation.model_runner import ModelRunner
from retinome.segmentation.postprocessing import OUTSIDE_FOV_LOGIT, select_strongest_component
from retinome.segmentation.preprocessing import NetworkInput, compute_local_contrast
from retinome.types import FloatImage, Point

INPUT_SIZE_PX = 224
BACKGROUND_SIGMA_FRACTION = 0.12
_DISC_LOGIT_THRESHOLD = -1
_MIN_DISC_AREA_PX = 30
_MIN_FOVEA_PROBABILITY = 0.2
_PEAK_THRESHOLD_FRACTION = 0.4
_MIN_EYE_PROBABILITY = 0.6


@dataclass(frozen=True)
class LandmarkDetection:
    """Landmarks in image coordinates, or None. `disc` bounds the visible part of the disc."""

    disc: Box | None
    fovea: Point | None
    eye: Eye | None


def detect_landmarks(model_runner: ModelRunner, network_input: NetworkInput) -> LandmarkDetection:
    """Run the locator network on a downsampled copy of `network_input`."""
    downsampled = network_input.downsample(INPUT_SIZE_PX)
    transform, fov_mask = downsampled.transform, downsampled.fov_mask
    contrast = compute_local_contrast(downsampled.pixels, fov_mask, BACKGROUND_SIGMA_FRACTION)
    disc_logits, fovea_logits, right_eye_logits = model_runner.predict("locator", contrast)
    disc_mask = select_strongest_component(
        np.where(fov_mask, disc_logits, OUTSIDE_FOV_LOGIT), _MIN_DISC_AREA_PX, _DISC_LOGIT_THRESHOLD
    )
    disc = transform.inverse_transform_box(get_bounding_box(disc_mask)) if disc_mask.any() else None
    peak = _find_heatmap_peak(compute_sigmoid(fovea_logits) * fov_mask)
    fovea = peak and transform.inverse_transform_point(peak)
    right_eye_probability = float(compute_sigmoid(right_eye_logits[fov_mask].mean()))
    return LandmarkDetection(disc, fovea, _infer_eye(disc, fovea, right_eye_probability))


def infer_eye_from_positions(disc: Box | None, fovea: Point | None) -> Eye | None:
    """Return the eye in which `disc` is nasal to `fovea`; None unless they are side by side."""
    if disc and fovea and abs(disc.center.x - fovea.x) > abs(disc.center.y - fovea.y):
        return "R" if disc.center.x > fovea.x else "L"
    return None


def _find_heatmap_peak(heatmap: FloatImage) -> Point | None:
    """Return the weighted centroid of the strongest peak, or None if every peak is too low."""
    if heatmap.max() < _MIN_FOVEA_PROBABILITY:
        return None
    excess = heatmap - _PEAK_THRESHOLD_FRACTION * heatmap.max()
    rows, columns = np.nonzero(select_strongest_component(excess))
    weights = np.maximum(excess[rows, columns], 0)
    return Point(*(float(np.average(indices, weights=weights)) for indices in (columns, rows)))


def _infer_eye(disc: Box | None, fovea: Point | None, right_eye_probability: float) -> Eye | None:
    """Infer laterality from the disc being nasal to the fovea, or else from the network's output.

    The network's probability is based on the curvature of the vessel arcades.
    """
    if eye := infer_eye_from_positions(disc, fovea):
        return eye
    if max(right_eye_probability, 1 - right_eye_probability) < _MIN_EYE_PROBABILITY:
        return None
    return "R" if right_eye_probability > 0.5 else "L"
