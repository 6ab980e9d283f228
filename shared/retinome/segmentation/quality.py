"""The quality gate, which marks an image as ungradable if its biomarkers would be unstable.

The thresholds come from `benchmarks/quality_gate.py`, which progressively degrades real images.
"""

from collections.abc import Mapping
from math import prod
from typing import Literal, NamedTuple

import cv2
import numpy as np

from retinome.constants import Modality, Structure
from retinome.images.conversion import to_rgb
from retinome.segmentation.preprocessing import NetworkInput
from retinome.types import FloatImage, Mask, Pixels


class QualityThresholds(NamedTuple):
    """The limits of a gradable image that depend on its modality."""

    min_sharpness: float
    min_vessel_density: float
    min_fov_size_px: int
    max_saturated_fraction: float = 0.3


_THRESHOLDS_BY_MODALITY: dict[Modality, QualityThresholds] = {
    "fundus": QualityThresholds(min_sharpness=0.36, min_vessel_density=0.02, min_fov_size_px=300),
    "slo": QualityThresholds(min_sharpness=0.45, min_vessel_density=0.02, min_fov_size_px=250),
    "octa": QualityThresholds(
        min_sharpness=0.75, min_vessel_density=0.08, min_fov_size_px=150, max_saturated_fraction=0.2
    ),
}
_DARK_INTENSITY = 16
_SATURATED_INTENSITY = 250
_MAX_DARK_FRACTION = 0.9
_MAX_SHADOW_FRACTION = 0.2
_MAX_DISC_FRACTION = 0.11
_MIN_VESSEL_COVERAGE_FRACTION = 0.6
_MIN_PHOTOGRAPH_QUALITY_SCORE = 0.2

_FINE_KERNEL_SIZE_PX = (7, 7)
_COARSE_KERNEL_SIZE_PX = (13, 13)
# A pixel is in shadow if its local mean is below this fraction of the scan's 80th percentile.
_SHADOW_SIGNAL_FRACTION = 0.1
_COVERAGE_GRID_CELLS = 24
# A cell contains vessels if its mean of a 0-or-255 vessel mask exceeds this.
_VESSEL_CELL_THRESHOLD = 5
# The fraction of its bounding square that an aperture with a cropped top and bottom covers.
_FULL_FOV_AREA_FRACTION = 0.65


class UngradableReason(NamedTuple):
    """A failed quality check. Its string form appears in `Result.quality.reasons`."""

    kind: Literal["exposure", "blur", "too little field", "no vessels", "no retina", "poor quality"]
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"


def grade_image(
    network_input: NetworkInput, masks: Mapping[Structure, Mask], modality: Modality
) -> tuple[list[UngradableReason], float | None]:
    """Return the quality checks that `network_input` fails, and its sharpness if it has vessels.

    `masks` are in image coordinates.
    """
    thresholds = _THRESHOLDS_BY_MODALITY[modality]
    transform, fov_mask = network_input.transform, network_input.fov_mask
    vessel_mask = transform.transform_mask(masks["vessels"])
    green_channel = np.asarray(cv2.extractChannel(to_rgb(network_input.pixels), 1), np.uint8)
    intensities = green_channel[::4, ::4][fov_mask[::4, ::4]]
    vessel_density = _compute_area_fraction(vessel_mask, fov_mask)

    has_vessels = vessel_density >= thresholds.min_vessel_density
    is_dark = np.mean(intensities < _DARK_INTENSITY) > _MAX_DARK_FRACTION
    is_saturated = np.mean(intensities > _SATURATED_INTENSITY) > thresholds.max_saturated_fraction
    is_shadowed = modality == "octa" and (
        _compute_shadow_fraction(green_channel, fov_mask) > _MAX_SHADOW_FRACTION
    )
    sharpness = _compute_sharpness(green_channel, vessel_mask) if has_vessels else None
    is_blurred = sharpness is not None and sharpness < thresholds.min_sharpness
    is_small = max(transform.box.width, transform.box.height) < thresholds.min_fov_size_px
    is_partial = has_vessels and (
        _compute_vessel_coverage(fov_mask, vessel_mask) < _MIN_VESSEL_COVERAGE_FRACTION
    )
    is_disc_crop = "disc" in masks and (
        _compute_area_fraction(transform.transform_mask(masks["disc"]), fov_mask)
        > _MAX_DISC_FRACTION
    )
    checks = [
        (is_dark, UngradableReason("exposure", "the image is too dark")),
        (is_saturated, UngradableReason("exposure", "much of the image is saturated")),
        (is_shadowed, UngradableReason("exposure", "much of the scan is in shadow")),
        (is_blurred, UngradableReason("blur", "the vessels are not sharp")),
        (
            is_small,
            UngradableReason(
                "too little field", f"it is under {thresholds.min_fov_size_px} pixels across"
            ),
        ),
        (is_partial, UngradableReason("too little field", "vessels show in only part of it")),
        (is_disc_crop, UngradableReason("too little field", "it shows little but the disc")),
        (not has_vessels, UngradableReason("no vessels", "too few were found to measure")),
    ]
    return [reason for has_failed, reason in checks if has_failed], sharpness


def check_quality_score(score: float | None, modality: Modality) -> UngradableReason | None:
    """Return a reason if the quality `score` is too low. It is validated only for photographs."""
    if modality != "fundus" or score is None or score >= _MIN_PHOTOGRAPH_QUALITY_SCORE:
        return None
    return UngradableReason("poor quality", "haze, shadow, artefacts or framing hide the retina")


def _compute_area_fraction(mask: Mask, fov_mask: Mask) -> float:
    return int(np.count_nonzero(mask & fov_mask)) / max(1, int(np.count_nonzero(fov_mask)))


def _compute_sharpness(green_channel: Pixels, vessel_mask: Mask) -> float:
    """Return the ratio of fine- to coarse-scale vessel contrast, which is invariant to exposure."""
    fine_sums = cv2.boxFilter(green_channel, cv2.CV_16U, _FINE_KERNEL_SIZE_PX, normalize=False)
    coarse_sums = cv2.boxFilter(fine_sums, cv2.CV_32S, _COARSE_KERNEL_SIZE_PX, normalize=False)
    fine_area_px, coarse_area_px = prod(_FINE_KERNEL_SIZE_PX), prod(_COARSE_KERNEL_SIZE_PX)
    # Averaging before taking absolute differences cancels the noise.
    indices = np.flatnonzero(vessel_mask)
    unblurred_mean, fine_mean, coarse_mean = (
        int(sums.take(indices).sum(dtype=np.int64)) / (term_count * max(1, len(indices)))
        for sums, term_count in (
            (green_channel, 1),
            (fine_sums, fine_area_px),
            (coarse_sums, fine_area_px * coarse_area_px),
        )
    )
    return abs(unblurred_mean - fine_mean) / (abs(fine_mean - coarse_mean) + 1e-6)


def _compute_shadow_fraction(flow_signal: FloatImage, fov_mask: Mask) -> float:
    """Return the fraction of `fov_mask` with almost no signal. A FAZ alone is below the limit."""
    local_means = cv2.blur(flow_signal, _COARSE_KERNEL_SIZE_PX)[fov_mask]
    return float(np.mean(local_means < _SHADOW_SIGNAL_FRACTION * np.quantile(local_means, 0.8)))


def _compute_vessel_coverage(fov_mask: Mask, vessel_mask: Mask) -> float:
    """Return the area of `fov_mask` near a vessel, as a fraction of a full field of view.

    A grid cell is near a vessel if it or a neighbor contains one: within 1/12 of the width.
    """
    longer_side_px = max(fov_mask.shape)
    row_count, column_count = (
        max(1, length_px * _COVERAGE_GRID_CELLS // longer_side_px) for length_px in fov_mask.shape
    )
    grid_size = (column_count, row_count)
    fov_cells, vessel_cells = (
        cv2.resize(mask[::2, ::2] * np.uint8(255), grid_size, interpolation=cv2.INTER_AREA)
        for mask in (fov_mask, vessel_mask)
    )
    is_near_vessel = cv2.dilate(vessel_cells, np.ones((3, 3), np.uint8)) > _VESSEL_CELL_THRESHOLD
    covered_cell_count = (is_near_vessel * (fov_cells / 255)).sum()
    return float(covered_cell_count / (_FULL_FOV_AREA_FRACTION * _COVERAGE_GRID_CELLS**2))
