"""Metrics of predicted masks against labels. All masks of a call have one shape."""

import cv2
import numpy as np
from skimage.morphology import skeletonize

from retinome.geometry import get_bounding_box
from retinome.types import Mask


def compute_dice(predicted: Mask, expected: Mask) -> float:
    """Return the Dice coefficient, which is 1 if both masks are empty."""
    total_area = np.count_nonzero(predicted) + np.count_nonzero(expected)
    return 2 * np.count_nonzero(predicted & expected) / total_area if total_area else 1.0


def compute_centerline_dice(predicted: Mask, expected: Mask) -> float:
    """Return clDice (Shit et al. 2021), in which a thin vessel counts as much as a wide one."""
    precision, recall = (
        float(other[skeletonize(mask)].mean()) if mask.any() else 0.0
        for mask, other in ((predicted, expected), (expected, predicted))
    )
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def count_fragments(*masks: Mask) -> int:
    """Return the total number of 8-connected components of `masks`."""
    return sum(cv2.connectedComponents(mask.view(np.uint8))[0] - 1 for mask in masks)


def compute_type_accuracy(
    artery: Mask, vein: Mask, expected_artery: Mask, expected_vein: Mask
) -> float:
    """Return the fraction of labelled centerline pixels whose predicted type is the labelled one.

    Pixels count if the labels give them exactly one type and the prediction at least one. A
    predicted crossing there counts as wrong.
    """
    centerline = skeletonize(expected_artery) | skeletonize(expected_vein)
    is_scored = centerline & (expected_artery ^ expected_vein) & (artery | vein)
    is_correct = (artery == expected_artery) & (vein == expected_vein)
    return float(is_correct[is_scored].mean()) if is_scored.any() else 0.0


def compute_vertical_cup_ratio(cup: Mask, disc: Mask) -> float:
    """Return the height of `cup` divided by that of `disc`, or 0 if `disc` is empty."""
    disc_height_px = get_bounding_box(disc).height
    return get_bounding_box(cup).height / disc_height_px if disc_height_px else 0.0
