"""Ablation of optional pre- and postprocessing for the vessel networks, on the validation rows.

python -m benchmarks.vessel_ablation DATASET...

Histogram matching, the threshold of 0.3, region growing and gap bridging are from the IR-SLO paper.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage, spatial, special
from skimage.exposure import match_histograms
from skimage.morphology import skeletonize

from retinome.images.fov.detector import detect_fov
from retinome.pipeline import get_model_runner
from retinome.segmentation.preprocessing import NetworkInput
from retinome.segmentation.vessels import (
    SLO_LOGIT_OFFSET,
    VesselLogits,
    predict_vessel_logits,
    threshold_vessel_logits,
)
from retinome.training.datasets import read_cases
from retinome.training.mask_metrics import compute_centerline_dice, compute_dice

_STRUCTURES = ("vessels", "artery", "vein")
_EIGHT_CONNECTIVITY = np.ones((3, 3), np.uint8)
# Values of `count_skeleton_neighborhood`, which includes the center pixel.
_ENDPOINT_COUNT = 2
_MIN_JUNCTION_COUNT = 4
_MIN_SEED_INTENSITY = 40
_MAX_GROWTH_STEPS = 15
_MAX_INTENSITY_DIFFERENCE = 10
_MAX_GAP_PX = 12


def count_skeleton_neighborhood(logits):
    """Return the number of skeleton pixels in each skeleton pixel's 3 x 3 window; 0 elsewhere."""
    skeleton = skeletonize(logits.vessels > 0).view(np.uint8)
    return cv2.filter2D(skeleton, -1, _EIGHT_CONNECTIVITY) * skeleton


def add_vessel_pixels(logits, added_mask):
    """Return `logits` with the vessel logits raised to at least 1 inside `added_mask`."""
    vessel_logits = np.where(added_mask, np.maximum(logits.vessels, 1), logits.vessels)
    return logits._replace(vessels=vessel_logits)


def grow_regions(logits, intensities):
    """Extend each endpoint to the background neighbor nearest a running mean of `intensities`."""
    vessel_mask = logits.vessels > 0
    added_mask = np.zeros(intensities.shape, bool)
    is_endpoint = count_skeleton_neighborhood(logits) == _ENDPOINT_COUNT
    for y, x in np.argwhere(is_endpoint & (intensities > _MIN_SEED_INTENSITY)):
        running_mean = float(intensities[y, x])
        for _ in range(_MAX_GROWTH_STEPS):
            window = np.s_[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
            is_vessel = vessel_mask[window] | added_mask[window]
            differences = np.where(is_vessel, np.inf, np.abs(intensities[window] - running_mean))
            if differences.min() >= _MAX_INTENSITY_DIFFERENCE:
                break
            row_offset, column_offset = np.unravel_index(differences.argmin(), differences.shape)
            y, x = window[0].start + row_offset, window[1].start + column_offset
            added_mask[y, x] = True
            running_mean = (running_mean + intensities[y, x]) / 2
    return add_vessel_pixels(logits, added_mask)


def bridge_gaps(logits):
    """Connect endpoints of different components that are within `_MAX_GAP_PX` of each other."""
    labels, _ = ndimage.label(logits.vessels > 0, _EIGHT_CONNECTIVITY)
    endpoints = np.argwhere(count_skeleton_neighborhood(logits) == _ENDPOINT_COUNT)
    pair_indices = spatial.KDTree(endpoints).query_pairs(_MAX_GAP_PX, output_type="ndarray")
    bridges = np.zeros(labels.shape, np.uint8)
    for start, end in endpoints[pair_indices]:
        if labels[tuple(start)] != labels[tuple(end)]:
            cv2.line(bridges, start[::-1].tolist(), end[::-1].tolist(), 1, 1, cv2.LINE_4)
    return add_vessel_pixels(logits, bridges > 0)


def smooth_along_segments(logits):
    """Blend the artery and vein logits with their mean over each segment between junctions."""
    counts = count_skeleton_neighborhood(logits)
    is_segment = (counts > 0) & (counts < _MIN_JUNCTION_COUNT)
    skeleton_labels, _ = ndimage.label(is_segment, _EIGHT_CONNECTIVITY)
    nearest_indices = ndimage.distance_transform_edt(
        skeleton_labels == 0, return_distances=False, return_indices=True
    )
    labels = np.where(logits.vessels > 0, skeleton_labels[tuple(nearest_indices)], 0)
    areas_px = np.maximum(np.bincount(labels.ravel()), 1)

    def blend_with_segment_mean(class_logits):
        segment_means = np.bincount(labels.ravel(), class_logits.ravel()) / areas_px
        return (class_logits + 2 * segment_means[labels]) / 3

    return VesselLogits(logits.vessels, *map(blend_with_segment_mean, (logits.artery, logits.vein)))


def predict_variants(network_input, modality, reference_pixels):
    """Return `network_input`'s logits by variant. `reference_pixels` is the histogram to match."""

    def predict_logits(**changes):
        modified_input = replace(network_input, **changes)
        return predict_vessel_logits(get_model_runner(), modified_input, modality)

    pixels, fov_mask = network_input.pixels, network_input.fov_mask
    logits = predict_logits()
    unbiased_logits = logits.vessels - (SLO_LOGIT_OFFSET if modality == "slo" else 0)
    flipped_logits = predict_logits(
        pixels=pixels[:, ::-1].copy(), fov_mask=fov_mask[:, ::-1].copy()
    )
    matched_pixels = match_histograms(pixels, reference_pixels, channel_axis=2).astype(np.uint8)
    return {
        "baseline": logits,
        "histogram matching": predict_logits(pixels=matched_pixels),
        "threshold 0.3": logits._replace(vessels=unbiased_logits - special.logit(0.3)),
        "region growing": grow_regions(logits, pixels[..., 1].astype(float)),
        "gap bridging": bridge_gaps(logits),
        "smoothing along segments": smooth_along_segments(logits),
        "flip averaging": VesselLogits(*(np.add(logits, np.flip(flipped_logits, 2)) / 2)),
    }


def main(dataset_directories):
    reference_pixels = read_cases(dataset_directories, "train")[0].read_pixels()
    cases = read_cases(dataset_directories, "validation")
    scores_by_variant = defaultdict(list)
    for case in cases:
        pixels = case.read_pixels()
        fov_mask = detect_fov(pixels, case.modality)
        network_input = NetworkInput.for_vessel_network(pixels, fov_mask, case.modality)
        true_masks = {name: case.read_mask(name) for name in _STRUCTURES if case.has_label(name)}
        variants = predict_variants(network_input, case.modality, reference_pixels)
        for variant, logits in variants.items():
            masks = threshold_vessel_logits(
                logits, network_input.transform, fov_mask, case.modality
            )
            dice = {name: compute_dice(masks[name], mask) for name, mask in true_masks.items()}
            centerline_dice = compute_centerline_dice(masks["vessels"], true_masks["vessels"])
            scores_by_variant[variant].append(
                [*(dice.get(name, np.nan) for name in _STRUCTURES), centerline_dice]
            )
    print("| Variant | Vessels | Artery | Vein | clDice |\n|---|---|---|---|---|")
    for variant, scores in scores_by_variant.items():
        print(f"| {variant} |", *(f"{mean:.3f} |" for mean in np.nanmean(scores, axis=0)))
    print(len(cases), "images")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
