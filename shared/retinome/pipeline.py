"""The analysis pipeline: metadata, segmentation, biomarkers, predictions, result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cache
from os import PathLike
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import skimage.data
from numpy.typing import NDArray

from retinome import schemas
from retinome.analysis import Analysis
from retinome.biomarkers import extractor
from retinome.biomarkers.checked_extractor import measure_with_checks
from retinome.classifiers.loader import load_bundled_classifiers, load_classifier
from retinome.classifiers.trained_model import TrainedModel
from retinome.constants import NETWORK_NAMES, Modality, Structure
from retinome.corrections import Correction, Corrections, parse_fovea, record_corrections
from retinome.errors import UnsupportedImageError
from retinome.images.checks.alterations import find_alterations
from retinome.images.checks.color import ColorKind, classify_colors, remove_tint
from retinome.images.checks.mask_alignment import validate_mask_alignment
from retinome.images.checks.proportions import restore_proportions
from retinome.images.checks.thumbnail import Thumbnail
from retinome.images.fov.detector import estimate_scan_width, make_fov_mask
from retinome.images.fov.layout import ImageLayout
from retinome.images.fov.occlusions import describe_occlusions, exclude_occlusions
from retinome.images.image import CALIBRATED_OPTICS, Image
from retinome.images.metadata import validate_overrides
from retinome.images.projections import get_projections
from retinome.images.scale import derive_scale, list_scale_notes
from retinome.mask_revision import apply_corrections, restore_segmentation
from retinome.reference_ranges.percentiles import add_percentiles
from retinome.reference_ranges.reference_range import load_reference_range
from retinome.request_metadata import ImageMetadataOverrides, parse_overrides
from retinome.result_builder import add_predictions, build_result, describe_image
from retinome.result_with_masks import ResultWithMasks, read_source
from retinome.segmentation.inference import (
    SegmentationResult,
    lacks_vessel_projection,
    segment_image,
    validate_supplied_masks,
)
from retinome.segmentation.modality import ImageClassification, classify_image
from retinome.segmentation.model_runner import ModelRunner
from retinome.segmentation.quality import UngradableReason, check_quality_score
from retinome.settings import Settings
from retinome.types import Mask

_NO_MASKS: Mapping[Structure, Mask] = MappingProxyType({})
_MONOCHROME_REASON = "the image has no colour"
_FALSE_COLOR_REASON = "the image has false colour"
_DEEP_FILE_NAME_NOTE = (
    "The scan is measured as the deep plexus, because the name of its file or directory says so."
)


class _PreparedImage(NamedTuple):
    """An image with its resolved metadata and without a tint, and what its pixels revealed."""

    image: Image
    modality: Modality
    fov_mask: Mask
    quality_score: float | None
    modality_mismatch: UngradableReason | None
    """Set if the pixels contradict a modality from the request or the file."""
    alterations: list[str]
    """Ungradable reasons, such as drawn marks."""
    notes: list[str]
    scale_conflict: str | None
    """Why the pixel spacing in the file's header was discarded."""
    scale: schemas.ScaleDerivation | None = None


def analyze(
    image: str | PathLike[str] | NDArray[Any],
    *,
    modality: str | None = None,
    um_per_px: float | None = None,
    fov_mm: float | None = None,
    fov_degrees: float | None = None,
    axial_length_mm: float | None = None,
    reference_axial_length_mm: float | None = None,
    eye: str | None = None,
    age_years: float | None = None,
    sex: str | None = None,
    patient_id: str | None = None,
    patient_id_issuer: str | None = None,
    acquired_at: str | date | None = None,
    masks: Mapping[Structure, NDArray[Any]] = _NO_MASKS,
    fovea: tuple[float, float] | None = None,
    classifiers: Sequence[TrainedModel | str | PathLike[str]] | None = None,
    reference_ranges: Sequence[str | PathLike[str]] = (),
) -> ResultWithMasks:
    """Analyse a file, or an array of shape (height, width) or (height, width, 3) in RGB order.

    The keywords of `ImageMetadataOverrides`, from `modality` to `acquired_at`, override the file.
    An array in `masks`, of shape (height, width) and non-zero inside its structure, replaces the
    network's mask, and the other masks are reconciled with it. `fovea` is (x, y) in pixels.
    `classifiers` (objects, bundled names or paths) replace the bundled ones.
    `reference_ranges` are paths of what `retinome reference-range` wrote.
    Invalid input raises a `retinome.errors.RetinomeError` that names the cause.
    """
    overrides = parse_overrides(
        modality=modality,
        eye=eye,
        um_per_px=um_per_px,
        fov_mm=fov_mm,
        fov_degrees=fov_degrees,
        axial_length_mm=axial_length_mm,
        reference_axial_length_mm=reference_axial_length_mm,
        age_years=age_years,
        sex=sex,
        patient_id=patient_id,
        patient_id_issuer=patient_id_issuer,
        acquired_at=acquired_at,
    )
    ranges = list(map(load_reference_range, reference_ranges))
    loaded_classifiers = None
    if classifiers is not None:
        loaded_classifiers = [
            item if isinstance(item, TrainedModel) else load_classifier(item)
            for item in classifiers
        ]
    decoded_image = read_source(image)
    supplied_masks = {name: np.ascontiguousarray(mask, np.bool_) for name, mask in masks.items()}
    corrections = []
    if fovea is not None:
        corrections.append(Correction(fovea=parse_fovea(fovea, decoded_image.shape)))
    analysis = run_pipeline(
        decoded_image, overrides, supplied_masks, loaded_classifiers, corrections=corrections
    )
    return ResultWithMasks.from_analysis(add_percentiles(analysis, ranges), image)


def run_pipeline(
    image: Image,
    overrides: ImageMetadataOverrides,
    masks: Mapping[Structure, Mask] = _NO_MASKS,
    classifiers: Sequence[TrainedModel] | None = None,
    *,
    segmenter: Callable[..., SegmentationResult] = segment_image,
    corrections: Corrections = (),
    previous: Analysis | None = None,
    keep_context: bool = False,
) -> Analysis:
    """Analyse the decoded `image`. Each of `masks` has its shape and replaces the network's mask.

    `classifiers` are by default the bundled ones. Each applies only to its own modality.
    `segmenter` has the signature of `segment_image`; a caller can wrap that in a cache.
    `corrections` apply in turn to the segmentation. With a `previous` analysis of `image`, its
    segmentation, modality and quality replace the networks' outputs, and `masks` must be empty.
    `keep_context` keeps the vessel graphs in the analysis, so that its geometry reuses them.
    """
    prepared = _prepare_image(image, overrides, previous)
    fov_mask = validate_mask_alignment(masks, prepared.image, prepared.modality, prepared.fov_mask)
    masks, mask_notes = validate_supplied_masks(masks, prepared.modality)
    prepared = _apply_scale(prepared._replace(fov_mask=fov_mask), overrides)
    if previous:
        segmentation_result = restore_segmentation(previous.segmentation, previous.result)
        supplied_names = [name for name, by in previous.result.masks.items() if by == "request"]
    else:
        segmentation_result = _segment_and_grade(prepared, masks, segmenter)
        supplied_names = list(masks)
    segmentation_result = apply_corrections(
        get_model_runner(), prepared.image, segmentation_result, corrections, supplied_names
    )
    segmentation = segmentation_result.segmentation
    shows_retina = _shows_retina(segmentation_result.ungradable_reasons)
    checked = measure_with_checks(
        prepared.image,
        segmentation,
        inferred_eye=segmentation_result.eye if shows_retina else None,
        scale_conflict=prepared.scale_conflict,
        is_anatomy_reliable=shows_retina,
    )
    result = build_result(
        get_model_runner(),
        describe_image(checked, prepared.modality, prepared.scale, segmentation, image, overrides),
        segmentation_result,
        checked.measurements,
        masks,
        prepared.alterations if shows_retina else [],
        [*mask_notes, *prepared.notes, *describe_occlusions(segmentation)],
    )
    result = add_predictions(
        record_corrections(result, corrections, previous.result if previous else None),
        load_bundled_classifiers() if classifiers is None else classifiers,
        prepared.image.false_color_reason,
    )
    context = checked.measurements.context if keep_context else None
    return Analysis(replace(checked.image, pixels=image.pixels), segmentation, result, context)


def warm_up() -> None:
    """Load the networks and compile the kernels, so that the first image has no extra latency."""
    extractor.warm_up()
    get_model_runner().load_all_networks()
    # The first inference also loads the GPU's kernels, and allocates memory that later ones reuse.
    analyze(skimage.data.retina(), modality="fundus")


def describe_runtime() -> dict[str, Any]:
    """Return this process's `device`, its `precision`, and the version of all its `weights`."""
    runner = get_model_runner()
    weights = {name: runner.get_version(name) for name in NETWORK_NAMES}
    return {"device": runner.device, "precision": runner.precision, "weights": weights}


@cache
def get_model_runner() -> ModelRunner:
    """Return this process's networks, with the weights and device of the settings."""
    settings = Settings()
    return ModelRunner(settings.weights_dir, settings.device)


def _prepare_image(
    image: Image, overrides: ImageMetadataOverrides, previous: Analysis | None = None
) -> _PreparedImage:
    """Resolve the modality, the eye and the pixel shape of `image`, and check its pixels.

    The modality, the field of view and the quality are those of `previous`, if given.
    """
    validate_overrides(image, overrides)
    modality = overrides.modality or image.modality
    layout = ImageLayout(image.pixels)
    fov_mask = previous.segmentation.aperture_mask if previous else make_fov_mask(layout, modality)
    thumbnail = Thumbnail.from_fov(image.pixels, fov_mask, image.aspect)
    color_kind = classify_colors(thumbnail)
    is_monochrome = color_kind in ("monochrome", "marked")
    if is_monochrome and image.pixels.ndim == 3:
        image = replace(image, pixels=remove_tint(image.pixels))
        layout = ImageLayout(image.pixels)
    mismatch, quality_score = None, None
    if previous:
        modality = previous.result.image.modality
    else:
        classification = classify_image(get_model_runner(), image.pixels, fov_mask)
        quality_score = classification.quality_score
        if modality is None:
            modality = _infer_modality(image, classification, color_kind)
            if modality != "fundus":
                fov_mask = make_fov_mask(layout, modality)
        elif not lacks_vessel_projection(image):
            # The network has seen no structural OCT projection, so it cannot judge one.
            mismatch = classification.check_declared_modality(modality)
    # The masks of `previous` stay those of the plexus that it was measured as.
    layer = image.file_name_layer
    if previous:
        layer = "deep" if previous.result.image.projections == ["octa_deep"] else None
    if layer == "outer" and modality == "octa":
        raise UnsupportedImageError(
            "The file's name says that it shows the outer retina or the choroid, which has no "
            "retinal plexus to measure. If it is superficial, send it as octa_ilm_opl."
        )
    if layer == "deep" and modality == "octa":
        image = replace(image, projections={"octa_deep": image.pixels})
    image = replace(
        image,
        modality=modality,
        eye=overrides.eye or image.eye,
        projections=get_projections(image) if modality == "octa" else image.projections,
    )
    if color_kind != "true" and not image.false_color_reason:
        reason = _MONOCHROME_REASON if is_monochrome else _FALSE_COLOR_REASON
        image = replace(image, false_color_reason=reason)
    image, notes, scale_conflict = restore_proportions(image, layout)
    if image.file_name_layer == "deep" and "octa_deep" in image.projections:
        notes = [*notes, _DEEP_FILE_NAME_NOTE]
    alterations = [] if previous else find_alterations(thumbnail, color_kind, modality)
    return _PreparedImage(
        image,
        modality,
        fov_mask,
        quality_score,
        mismatch,
        alterations,
        notes,
        scale_conflict,
    )


def _infer_modality(
    image: Image, classification: ImageClassification, color_kind: ColorKind
) -> Modality:
    """Return the modality that the pixels of `image` show. A gray image is never `fundus`."""
    try:
        modality = classification.get_modality()
    except UnsupportedImageError as error:
        if color_kind != "false":
            raise
        hint = "If it is a scan in false colour, export it without the colour map."
        raise UnsupportedImageError(f"{error} {hint}") from None
    return "slo" if modality == "fundus" and image.pixels.ndim == 2 else modality


def _apply_scale(prepared: _PreparedImage, overrides: ImageMetadataOverrides) -> _PreparedImage:
    """Return `prepared` with the pixel spacing that `overrides` and the file give."""
    scan_width_px = estimate_scan_width(prepared.fov_mask, prepared.modality)
    spacing, scale = derive_scale(prepared.image, overrides, scan_width_px) or (None, None)
    return prepared._replace(
        image=replace(prepared.image, spacing=spacing, optics=CALIBRATED_OPTICS),
        notes=[*prepared.notes, *list_scale_notes(scale, overrides)],
        scale_conflict=None if spacing else prepared.scale_conflict,
        scale=scale,
    )


def _segment_and_grade(
    prepared: _PreparedImage,
    masks: Mapping[Structure, Mask],
    segmenter: Callable[..., SegmentationResult],
) -> SegmentationResult:
    """Segment the image, and add the modality network's findings to those of the quality gate."""
    image, modality, mismatch = prepared.image, prepared.modality, prepared.modality_mismatch
    result = segmenter(get_model_runner(), image, modality, prepared.fov_mask, masks)
    if modality == "fundus":
        segmentation = exclude_occlusions(result.segmentation, image.pixels, masks.keys())
        result = result._replace(segmentation=segmentation)
    network_reason = mismatch or check_quality_score(prepared.quality_score, modality)
    reasons = result.ungradable_reasons or ([network_reason] if network_reason else [])
    return result._replace(ungradable_reasons=reasons, quality_score=prepared.quality_score)


def _shows_retina(reasons: Sequence[UngradableReason]) -> bool:
    return not any(reason.kind in ("no vessels", "no retina") for reason in reasons)
