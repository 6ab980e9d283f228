"""Ablation of the IR-SLO paper's processing steps for the disc and cup, on the validation rows.

python -m benchmarks.disc_ablation DATASET...
"""

import sys
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from skimage.exposure import match_histograms

from retinome.geometry import get_bounding_box
from retinome.images.image import Image
from retinome.pipeline import run_pipeline
from retinome.request_metadata import ImageMetadataOverrides
from retinome.segmentation import disc, landmarks
from retinome.training.datasets import read_cases
from retinome.training.mask_metrics import compute_dice

_STRUCTURES = ("disc", "cup")
_MIN_ELLIPSE_POINTS = 5
_MAX_ASPECT_RATIO = 2


def analyze_pixels(pixels, modality):
    """Return the analysis of `pixels` as an image of `modality`, without classifiers."""
    image = Image(np.ascontiguousarray(pixels))
    return run_pipeline(image, ImageMetadataOverrides(modality=modality), classifiers=[])


def fit_ellipse_mask(mask):
    """Return the filled ellipse that fits the first contour of `mask`."""
    ellipse_mask = np.zeros(mask.shape, np.uint8)
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if contours and len(contours[0]) >= _MIN_ELLIPSE_POINTS:
        cv2.ellipse(ellipse_mask, cv2.fitEllipse(contours[0]), 1, cv2.FILLED)
    return ellipse_mask > 0


def reject_elongated_mask(mask):
    """Return `mask`, or an empty mask if its bounding box reaches `_MAX_ASPECT_RATIO`."""
    box = get_bounding_box(mask)
    return mask & (max(box.width, box.height) < _MAX_ASPECT_RATIO * min(box.width, box.height))


def select_all_components(logits, min_area_px=0, threshold=0):
    """Threshold `logits` without filtering, as a substitute for `select_strongest_component`."""
    return logits > threshold


def segment_variants(pixels, modality, reference_pixels):
    """Return the masks of `pixels` by variant. `reference_pixels` is the histogram to match."""
    baseline_masks = analyze_pixels(pixels, modality).segmentation.masks
    matched_pixels = match_histograms(pixels, reference_pixels, channel_axis=2).astype(np.uint8)
    with (
        patch.object(disc, "select_strongest_component", select_all_components),
        patch.object(landmarks, "select_strongest_component", select_all_components),
    ):
        unfiltered_masks = analyze_pixels(pixels, modality).segmentation.masks
    return {
        "baseline": baseline_masks,
        "no component selection or minimum area": unfiltered_masks,
        "rejection of elongated masks": {
            name: reject_elongated_mask(baseline_masks[name]) for name in _STRUCTURES
        },
        "histogram matching": analyze_pixels(matched_pixels, modality).segmentation.masks,
        "ellipses instead of contours": {
            name: fit_ellipse_mask(baseline_masks[name]) for name in _STRUCTURES
        },
    }


def compute_half_disc_errors(pixels, modality, true_mask):
    """Return the relative diameter errors with and without the ellipse fit, for a halved disc."""
    center_x = round(get_bounding_box(true_mask).center.x)
    crop = np.s_[:, :center_x] if 2 * center_x > pixels.shape[1] else np.s_[:, center_x:]
    analysis = analyze_pixels(pixels[crop], modality)
    fitted_disc = analysis.result.landmarks.disc
    fitted_diameter_px = fitted_disc.diameter_px if fitted_disc else 0
    true_diameter_px, visible_diameter_px = (
        2 * np.sqrt(mask.sum() / np.pi) for mask in (true_mask, analysis.segmentation.masks["disc"])
    )
    return abs(np.array([fitted_diameter_px, visible_diameter_px]) / true_diameter_px - 1)


def main(dataset_directories):
    reference_pixels = read_cases(dataset_directories, "train")[0].read_pixels()
    cases = [
        case for case in read_cases(dataset_directories, "validation") if case.has_label("disc")
    ]
    scores_by_variant = defaultdict(list)
    half_disc_errors = []
    for case in cases:
        pixels = case.read_pixels()
        true_masks = {name: case.read_mask(name) for name in _STRUCTURES if case.has_label(name)}
        for variant, masks in segment_variants(pixels, case.modality, reference_pixels).items():
            dice = {name: compute_dice(masks[name], mask) for name, mask in true_masks.items()}
            scores_by_variant[variant].append([dice.get(name, np.nan) for name in _STRUCTURES])
        half_disc_errors.append(compute_half_disc_errors(pixels, case.modality, true_masks["disc"]))
    print("| Variant | Disc | Cup |\n|---|---|---|")
    for variant, scores in scores_by_variant.items():
        print(f"| {variant} |", *(f"{mean:.3f} |" for mean in np.nanmean(scores, axis=0)))
    fitted_error, unfitted_error = np.median(half_disc_errors, axis=0)
    print(
        f"{len(cases)} images. Diameter error for a halved disc: "
        f"{fitted_error:.1%} with the ellipse fit, {unfitted_error:.1%} without"
    )


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
