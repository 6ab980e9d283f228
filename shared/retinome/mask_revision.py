"""Application of corrections to a segmentation, which is either new or stored."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from retinome.constants import STRUCTURES_BY_MODALITY, Modality, Structure
from retinome.corrections import Corrections
from retinome.errors import InvalidInputError
from retinome.geometry import get_bounding_box
from retinome.images.checks.mask_alignment import validate_mask_alignment
from retinome.images.image import Image
from retinome.schemas import Result
from retinome.segmentation.disc import segment_disc_and_cup
from retinome.segmentation.inference import (
    SKIP_REASON_PREFIXES,
    SegmentationResult,
    compute_centroid,
)
from retinome.segmentation.landmarks import infer_eye_from_positions
from retinome.segmentation.model_runner import ModelRunner
from retinome.segmentation.preprocessing import NetworkInput
from retinome.segmentation.quality import UngradableReason, grade_image
from retinome.segmentation.reconciliation import reconcile_masks, relabel_vessels
from retinome.types import Mask, Segmentation

_MASK_DEPENDENT_REASON_KINDS = ("exposure", "blur", "too little field", "no vessels")
_MIN_CUP_OVERLAP_FRACTION = 0.9
_NOT_SEGMENTED_REASON = "the version that made the masks did not segment it; analyse it again"


def restore_segmentation(segmentation: Segmentation, result: Result) -> SegmentationResult:
    """Return the stored `segmentation` with the findings that only its `result` records."""
    skip_reasons: dict[Structure, str] = {
        cast(Structure, name.partition(".")[0]): reason
        for name, reason in result.unavailable.items()
        if reason.startswith(SKIP_REASON_PREFIXES) and name.partition(".")[0] in segmentation.masks
    }
    for structure in STRUCTURES_BY_MODALITY[result.image.modality]:
        if structure not in segmentation.masks:
            skip_reasons[structure] = _NOT_SEGMENTED_REASON
    parsed_reasons = (reason.partition(": ") for reason in result.quality.reasons)
    return SegmentationResult(
        # Stored masks are otherwise unpacked on each lookup.
        replace(segmentation, masks=dict(segmentation.masks), skip_reasons=skip_reasons),
        result.image.eye if result.image.sources.eye == "image" else result.image.observed_eye,
        [UngradableReason(cast(Any, kind), detail) for kind, _, detail in parsed_reasons],
        result.quality.score,
        result.quality.sharpness,
    )


def apply_corrections(
    model_runner: ModelRunner,
    image: Image,
    result: SegmentationResult,
    corrections: Corrections,
    supplied_structures: Collection[Structure],
) -> SegmentationResult:
    """Return `result` after each of `corrections` in turn, graded again if its masks changed.

    `image` has its modality. The masks of `supplied_structures` came from the caller. Only a
    replaced disc runs a network.
    """
    original, modality = result.segmentation, cast(Modality, image.modality)
    is_cup_supplied = "cup" in supplied_structures
    for correction in corrections:
        earlier = result.segmentation
        # A correction from before the modality changed may name a structure that it lacks.
        valid_names = {*earlier.masks, *STRUCTURES_BY_MODALITY[modality]}
        replacements = {
            name: mask for name, mask in correction.masks.items() if name in valid_names
        }
        validate_mask_alignment(replacements, image, modality, earlier.aperture_mask)
        masks = reconcile_masks(earlier.masks, replacements, are_edits=True)
        if "cup" in replacements and _is_changed("cup", earlier.masks, replacements):
            _check_cup_position(masks)
        elif _is_changed("disc", earlier.masks, masks):
            masks["cup"] = _find_cup(model_runner, image, earlier, masks, is_cup_supplied)
        is_cup_supplied |= "cup" in replacements
        if correction.relabeled_regions and "artery" in masks:
            masks = relabel_vessels(masks, correction.relabeled_regions, correction.crossing_mask)
        segmentation = _replace_masks(earlier, masks, replacements.keys())
        if correction.fovea:
            segmentation = replace(segmentation, fovea=correction.fovea, is_fovea_supplied=True)
        result = result._replace(segmentation=segmentation)
        if "disc" in masks and masks["disc"].any() and (correction.fovea or "disc" in replacements):
            eye = infer_eye_from_positions(get_bounding_box(masks["disc"]), segmentation.fovea)
            result = result._replace(eye=eye or result.eye)
    if "vessels" not in result.segmentation.skip_reasons and any(
        _is_changed(name, original.masks, result.segmentation.masks) for name in ("vessels", "disc")
    ):
        return _grade_again(image, modality, result)
    return result


def _check_cup_position(masks: Mapping[Structure, Mask]) -> None:
    if masks["cup"].any() and not (masks["cup"] & masks["disc"]).any():
        raise InvalidInputError("The cup mask lies outside the optic disc. Correct the disc too.")


def _find_cup(
    model_runner: ModelRunner,
    image: Image,
    earlier: Segmentation,
    masks: Mapping[Structure, Mask],
    is_cup_supplied: bool,
) -> Mask:
    """Return the cup of the disc in `masks`: the caller's if it fits, or else the network's."""
    disc_mask, cup_mask = masks["disc"], masks["cup"]
    min_area_px = _MIN_CUP_OVERLAP_FRACTION * np.count_nonzero(earlier.masks["cup"])
    if is_cup_supplied and np.count_nonzero(cup_mask) >= min_area_px:
        return cup_mask
    disc_box = get_bounding_box(disc_mask) if disc_mask.any() else None
    predicted = segment_disc_and_cup(model_runner, image, earlier.aperture_mask, disc_box)
    return predicted["cup"] & disc_mask


def _replace_masks(
    earlier: Segmentation, masks: Mapping[Structure, Mask], replaced_names: Collection[Structure]
) -> Segmentation:
    """Return `earlier` with `masks`, and on OCTA with the fovea of a replaced FAZ."""
    skip_reasons = {
        name: reason for name, reason in earlier.skip_reasons.items() if name not in replaced_names
    }
    faz_name: Structure = "deep_faz" if "faz" in skip_reasons else "faz"
    is_fovea_moved = faz_name in replaced_names and not earlier.is_fovea_supplied
    fovea = compute_centroid(masks[faz_name]) if is_fovea_moved else earlier.fovea
    return replace(earlier, masks=masks, skip_reasons=skip_reasons, fovea=fovea)


def _is_changed(
    name: Structure, earlier: Mapping[Structure, Mask], masks: Mapping[Structure, Mask]
) -> bool:
    if name not in masks or masks[name] is earlier[name]:
        return False
    return not np.array_equal(masks[name], earlier[name])


def _grade_again(
    image: Image, modality: Modality, result: SegmentationResult
) -> SegmentationResult:
    segmentation = result.segmentation
    network_input = NetworkInput.for_vessel_network(
        image.pixels, segmentation.aperture_mask, modality, image.aspect
    )
    reasons, sharpness = grade_image(network_input, segmentation.masks, modality)
    reasons += [
        reason
        for reason in result.ungradable_reasons
        if reason.kind not in _MASK_DEPENDENT_REASON_KINDS
    ]
    return result._replace(ungradable_reasons=reasons, sharpness=sharpness)
