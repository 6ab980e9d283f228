"""Thresholds and connected-component filters for logits of shape (height, width)."""

import cv2
import numpy as np

from retinome.geometry import fill_largest_component
from retinome.probabilities import compute_sigmoid
from retinome.segmentation.components import find_components
from retinome.types import FloatImage, Mask, Point

OUTSIDE_FOV_LOGIT = -9
_SUPPRESSED_LOGIT = -3.0
_SMALL_COMPONENT_LOGIT = -1
_MIN_CANDIDATE_LOGIT = -4.6
_MIN_THRESHOLD_LOGIT = -2.2


def select_strongest_component(
    logits: FloatImage, min_area_px: float = 0, threshold: float = 0
) -> Mask:
    """Return the component of `logits > threshold` with the highest total probability.

    Its holes are filled. The mask is empty if the filled area is below `min_area_px`.
    """
    label_count, labels = cv2.connectedComponents((logits > threshold).view(np.uint8))
    if label_count > 1:
        foreground_mask = labels > 0
        foreground_labels = np.asarray(labels, np.int32)[foreground_mask]
        probability_sums = np.bincount(foreground_labels, compute_sigmoid(logits[foreground_mask]))
        best_label = 1 + probability_sums[1:].argmax()
        component_mask = fill_largest_component(labels == best_label)
        if np.count_nonzero(component_mask) >= min_area_px:
            return component_mask
    return np.zeros(logits.shape, np.bool_)


def find_max_dice_threshold(logits: FloatImage) -> float:
    """Return the logit threshold whose mask has the highest expected Dice under `logits`.

    It is near 0 for a sharp prediction, and lower for a diffuse one, whose mask at 0 is too small.
    """
    sorted_logits = np.sort(logits[logits > _MIN_CANDIDATE_LOGIT])[::-1]
    if not sorted_logits.size:
        return 0.0
    overlaps = np.cumsum(compute_sigmoid(sorted_logits))
    expected_dice = overlaps / (np.arange(1, overlaps.size + 1) + overlaps[-1])
    return float(np.clip(sorted_logits[expected_dice.argmax()], _MIN_THRESHOLD_LOGIT, 0))


def suppress_other_components(component_mask: Mask, logits: FloatImage) -> FloatImage:
    """Return a copy of `logits` that is positive only inside `component_mask`.

    Values along the component's boundary are preserved, so its outline keeps subpixel accuracy.
    """
    is_near = cv2.dilate(component_mask.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    background_logits = np.where(is_near & (logits <= 0), logits, _SUPPRESSED_LOGIT)
    filtered_logits = np.where(component_mask, np.abs(logits), background_logits).astype(np.float32)
    _lower_background(filtered_logits)
    return filtered_logits


def remove_distant_components(logits: FloatImage, anchor: Point, radius_px: float) -> FloatImage:
    """Return `logits` without the components whose centroid is over `radius_px` from `anchor`."""
    foreground_mask = logits > 0
    _, labels, _, centroids = cv2.connectedComponentsWithStats(foreground_mask.view(np.uint8))
    is_distant = np.linalg.norm(centroids - np.array(anchor), axis=1) > radius_px
    is_removed = foreground_mask & is_distant[np.asarray(labels, np.intp)]
    return np.where(is_removed, _SUPPRESSED_LOGIT, logits).astype(np.float32)


def remove_small_components(logits: FloatImage, min_area_px: int) -> None:
    """Set the positive components of `logits` smaller than `min_area_px` to -1, in place."""
    _filter_components(logits, 0, min_area_px)


def _lower_background(logits: FloatImage) -> None:
    """Limit `logits` to -1, in place, where no neighbor is positive.

    Cubic resampling overshoots beside a removed component, which makes values near 0 positive.
    """
    is_far = cv2.dilate((logits > 0).view(np.uint8), np.ones((3, 3), np.uint8)) == 0
    logits[is_far & (logits > _SMALL_COMPONENT_LOGIT)] = _SMALL_COMPONENT_LOGIT


def remove_weak_components(logits: FloatImage, min_peak_logit: float) -> None:
    """Set the positive components whose maximum is below `min_peak_logit` to -1, in place."""
    _filter_components(logits, min_peak_logit, 1)


def _filter_components(logits: FloatImage, min_logit: float, min_pixel_count: int) -> None:
    """Keep the positive components that reach `min_logit` in at least `min_pixel_count` pixels."""
    indices, labels, label_count = find_components(logits > 0)
    counted_labels = labels[logits.take(indices) >= min_logit] if min_logit > 0 else labels
    is_removed = (np.bincount(counted_labels, minlength=label_count) < min_pixel_count).take(labels)
    logits.put(indices[is_removed], _SMALL_COMPONENT_LOGIT)
    _lower_background(logits)
