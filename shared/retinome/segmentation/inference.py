"""Segmentation of an image of known modality: masks, fovea, laterality and quality."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from retinome.constants import (
    DEEP_STRUCTURES,
    STRUCTURES_BY_MODALITY,
    Eye,
    Modality,
    NetworkName,
    Structure,
)
from retinome.errors import InvalidInputError
from retinome.geometry import get_bounding_box
from retinome.images.image import Image
from retinome.images.projections import VESSEL_PROJECTIONS
from retinome.segmentation.disc import segment_disc_and_cup
from retinome.segmentation.landmarks import detect_landmarks
from retinome.segmentation.lesions import threshold_lesion_logits
from retinome.segmentation.model_runner import ModelRunner
from retinome.segmentation.octa import segment_octa
from retinome.segmentation.preprocessing import NetworkInput
from retinome.segmentation.quality import UngradableReason, grade_image
from retinome.segmentation.reconciliation import reconcile_masks
from retinome.segmentation.vessels import predict_vessel_logits, threshold_vessel_logits
from retinome.types import Mask, Point, Segmentation

NETWORKS_BY_MODALITY: dict[Modality, tuple[NetworkName, ...]] = {
    "fundus": ("fundus_vessels", "locator", "disc"),
    "slo": ("slo_vessels", "locator", "disc"),
    "octa": ("octa",),
}
# OCTA datasets often include these masks, so they do not indicate a wrong modality.
_IGNORED_OCTA_STRUCTURES = ("artery", "vein")
_NO_VESSEL_PROJECTION_REASON = UngradableReason(
    "no vessels", f"they are segmented on {' or '.join(VESSEL_PROJECTIONS)}, and neither was sent"
)
_DEEP_ONLY_REASON = "only the deep plexus was sent"
_UNGRADABLE_DEEP_REASON = "the deep plexus is ungradable"
SKIP_REASON_PREFIXES = (
    str(_NO_VESSEL_PROJECTION_REASON),
    _DEEP_ONLY_REASON,
    _UNGRADABLE_DEEP_REASON,
)


class SegmentationResult(NamedTuple):
    """A segmentation, the eye inferred from the image, and the quality checks that failed."""

    segmentation: Segmentation
    eye: Eye | None
    ungradable_reasons: list[UngradableReason]
    quality_score: float | None = None
    sharpness: float | None = None


def validate_supplied_masks(
    supplied_masks: Mapping[Structure, Mask], modality: Modality
) -> tuple[dict[Structure, Mask], list[str]]:
    """Return the `supplied_masks` that apply to `modality`, and a note for each ignored one.

    Raises InvalidInputError for a structure of another modality. A missing `capillaries` mask is
    derived from `vessels` and `large_vessels` if both are supplied.
    """
    valid_names = STRUCTURES_BY_MODALITY[modality]
    if modality == "octa":
        valid_names += tuple(DEEP_STRUCTURES.values())
    unused_names = [name for name in supplied_masks if name not in valid_names]
    if invalid_names := [name for name in unused_names if name not in _IGNORED_OCTA_STRUCTURES]:
        raise InvalidInputError(
            f"An image of the modality {modality} has no {' or '.join(invalid_names)} mask. "
            f"Its masks are {', '.join(valid_names)}."
        )
    masks = {name: mask for name, mask in supplied_masks.items() if name in valid_names}
    if "vessels" in masks and "large_vessels" in masks:
        masks.setdefault("capillaries", masks["vessels"] & ~masks["large_vessels"])
    notes = [f"The {name} mask was not used: OCTA has no such biomarkers." for name in unused_names]
    return masks, notes


def segment_image(
    model_runner: ModelRunner,
    image: Image,
    modality: Modality,
    fov_mask: Mask,
    supplied_masks: Mapping[Structure, Mask],
    faz_anchor: Point | None = None,
) -> SegmentationResult:
    """Segment the structures of `modality` inside `fov_mask`, and run the quality gate.

    All masks have the shape of `image`. Each of `supplied_masks` overrides the predicted mask,
    and the others are reconciled with it. On OCTA, `faz_anchor` restricts the FAZ to its vicinity.
    """
    if modality == "octa" and "octa_deep" in image.projections:
        return _segment_with_deep_plexus(model_runner, image, fov_mask, supplied_masks)
    if deep_names := [name for name in DEEP_STRUCTURES.values() if name in supplied_masks]:
        raise InvalidInputError(
            f"The {deep_names[0]} mask needs the projection octa_deep, which was not sent."
        )
    if modality == "octa" and lacks_vessel_projection(image):
        return _skip_octa_segmentation(fov_mask, supplied_masks)
    network_input = NetworkInput.for_vessel_network(image.pixels, fov_mask, modality, image.aspect)
    if modality == "octa":
        predicted_masks = segment_octa(model_runner, network_input, fov_mask, faz_anchor)
        masks = reconcile_masks(predicted_masks, supplied_masks)
        fovea, eye = compute_centroid(masks["faz"]), None
    else:
        landmarks = detect_landmarks(model_runner, network_input)
        fovea, eye, disc_box = landmarks.fovea, landmarks.eye, landmarks.disc
        supplied_disc = supplied_masks.get("disc")
        if supplied_disc is not None:
            disc_box = get_bounding_box(supplied_disc) if supplied_disc.any() else None
        logits = predict_vessel_logits(model_runner, network_input, modality)
        transform = network_input.transform
        masks = {
            **threshold_vessel_logits(logits, transform, fov_mask, modality),
            **segment_disc_and_cup(model_runner, image, fov_mask, disc_box),
        }
        if logits.lesions and not image.false_color_reason:
            disc_mask = supplied_masks.get("disc", masks["disc"])
            masks |= threshold_lesion_logits(logits.lesions, transform, fov_mask, disc_mask)
        masks = reconcile_masks(masks, supplied_masks)
    reasons, sharpness = grade_image(network_input, masks, modality)
    segmentation = Segmentation(fov_mask, masks, fovea)
    return SegmentationResult(segmentation, eye, reasons, sharpness=sharpness)


def _segment_with_deep_plexus(
    model_runner: ModelRunner,
    image: Image,
    fov_mask: Mask,
    supplied_masks: Mapping[Structure, Mask],
) -> SegmentationResult:
    """Segment and grade `octa_deep` separately from the other projections of `image`.

    Alone, the deep plexus decides the quality and the fovea. Beside a superficial projection, its
    failed quality checks become skip reasons of its own structures.
    """
    other_masks = {
        name: mask for name, mask in supplied_masks.items() if name not in DEEP_STRUCTURES.values()
    }
    if lacks_vessel_projection(image):
        if other_masks:
            raise InvalidInputError(
                f"The {next(iter(other_masks))} mask belongs to the superficial plexus, but only "
                f"octa_deep was sent. Its masks are {', '.join(DEEP_STRUCTURES.values())}."
            )
        deep = _segment_deep_slab(model_runner, image, fov_mask, supplied_masks, None)
        result, segmentation = deep, _skip_octa_segmentation(fov_mask, {}).segmentation
        skip_reasons = dict.fromkeys(segmentation.skip_reasons, _DEEP_ONLY_REASON)
        segmentation = replace(segmentation, fovea=deep.segmentation.fovea)
    else:
        superficial_image = replace(image, projections={})
        result = segment_image(model_runner, superficial_image, "octa", fov_mask, other_masks)
        segmentation, skip_reasons = result.segmentation, {}
        deep = _segment_deep_slab(model_runner, image, fov_mask, supplied_masks, segmentation.fovea)
        if reasons := "; ".join(map(str, deep.ungradable_reasons)):
            reason = f"{_UNGRADABLE_DEEP_REASON} ({reasons})"
            skip_reasons = dict.fromkeys(DEEP_STRUCTURES.values(), reason)
    deep_masks = {
        deep_name: deep.segmentation.masks[name] for name, deep_name in DEEP_STRUCTURES.items()
    }
    masks = {**segmentation.masks, **deep_masks}
    return result._replace(
        segmentation=replace(segmentation, masks=masks, skip_reasons=skip_reasons)
    )


def _segment_deep_slab(
    model_runner: ModelRunner,
    image: Image,
    fov_mask: Mask,
    supplied_masks: Mapping[Structure, Mask],
    fovea: Point | None,
) -> SegmentationResult:
    """Segment `octa_deep` with its FAZ near `fovea`, or else near the center of the scan.

    The deep plexus has no large vessels that point to the fovea, so without this restriction the
    network mistakes a shadow for the FAZ.
    """
    deep_image = replace(image, pixels=image.projections["octa_deep"], projections={})
    deep_masks = {
        name: supplied_masks[deep_name]
        for name, deep_name in DEEP_STRUCTURES.items()
        if deep_name in supplied_masks
    }
    faz_anchor = fovea or compute_centroid(fov_mask)
    return segment_image(model_runner, deep_image, "octa", fov_mask, deep_masks, faz_anchor)


def lacks_vessel_projection(image: Image) -> bool:
    """Return True if `image` has named OCTA projections and none of them shows vessels."""
    return bool(image.projections) and image.projections.keys().isdisjoint(VESSEL_PROJECTIONS)


def _skip_octa_segmentation(
    fov_mask: Mask, supplied_masks: Mapping[Structure, Mask]
) -> SegmentationResult:
    """Return `supplied_masks`, with an empty mask and a skip reason for every other structure."""
    skip_reasons = {
        name: str(_NO_VESSEL_PROJECTION_REASON)
        for name in STRUCTURES_BY_MODALITY["octa"]
        if name not in supplied_masks
    }
    masks = {**dict.fromkeys(skip_reasons, np.zeros_like(fov_mask)), **supplied_masks}
    segmentation = Segmentation(fov_mask, masks, compute_centroid(masks["faz"]), skip_reasons)
    reasons = [] if "vessels" in supplied_masks else [_NO_VESSEL_PROJECTION_REASON]
    return SegmentationResult(segmentation, None, reasons)


def compute_centroid(mask: Mask) -> Point | None:
    """Return the centroid of `mask`, or None if it is empty."""
    moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
    area_px = moments["m00"]
    return Point(moments["m10"] / area_px, moments["m01"] / area_px) if area_px else None
