"""The biomarkers of two registered images, measured in their overlap."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from retinome.biomarkers.catalog import BIOMARKER_SPECS, BiomarkerSpec
from retinome.biomarkers.extractor import Measurements, measure_context
from retinome.comparison.landmarks import have_same_disc
from retinome.comparison.overlap_context import NO_PIXELS_REASON, OverlapContext
from retinome.comparison.registration.alignment import Alignment, has_pixels
from retinome.constants import LESION_STRUCTURES
from retinome.schemas import Result

# These are measured in the baseline's grid for both images, so that they share its axes.
_SHARED_FAMILIES = ("disc", "coverage")
# These depend on the direction of the pixel grid; texture also on its resolution and extent.
_GRID_DEPENDENT_MEASURES = ("compactness", "lbp_")
_MAX_GRID_ROTATION_DEG = 5
_MAX_GRID_SCALE_CHANGE_FRACTION = 0.05
_MIN_GRID_OVERLAP_FRACTION = 0.8
_POSITION_MEASURES = ("centroid_", "angle")
_CUP_MEASURES = ("rim_width_", "disc_to_cup_ratio")


class BiomarkerPairs(NamedTuple):
    """By biomarker name. Lengths in px are in the baseline's pixels."""

    values: dict[str, tuple[float, float]]
    """The baseline's value and the follow-up's."""
    unavailable: dict[str, str]
    """The reason for each biomarker that is not in `values`."""
    notes: list[str]


def measure_biomarker_pairs(
    alignment: Alignment,
    contexts: tuple[OverlapContext, OverlapContext],
    results: tuple[Result, Result],
) -> BiomarkerPairs:
    """Return the biomarkers of the baseline and the follow-up, given in that order."""
    baseline, follow_up = contexts
    unavailable = dict(_iter_exclusions(alignment, results))
    modality = baseline.image.modality
    specs = [s for s in BIOMARKER_SPECS if modality in s.modalities and s.name not in unavailable]
    # A cup is a large, smooth shape, which resampling does not bias.
    cup_mask = alignment.baseline.mapping.pull_mask(follow_up.get_mask("cup"))
    shared_context = baseline.replace_masks({"cup": cup_mask})
    values = {}
    for _, grouped_specs in groupby(sorted(specs, key=_get_batch_index), _get_batch_index):
        batch = list(grouped_specs)
        first = _measure_batch(baseline, batch)
        shared_specs = [spec for spec in batch if spec.measure.family in _SHARED_FAMILIES]
        own_specs = [spec for spec in batch if spec.measure.family not in _SHARED_FAMILIES]
        for context, group, scale_factor in (
            (shared_context, shared_specs, 1),
            (follow_up, own_specs, alignment.image_scale_factor),
        ):
            second = _measure_batch(context, group)
            for spec in group:
                name = spec.name
                first_value, second_value = first.values[name], second.values[name]
                if first_value is not None and second_value is not None:
                    values[name] = first_value, convert_pixels(second_value, spec, scale_factor)
                else:
                    unavailable[name] = _merge_reasons(
                        first.unavailable.get(name), second.unavailable.get(name)
                    )
        baseline.release_regions()
        follow_up.release_regions()
    ordered_values = {spec.name: values[spec.name] for spec in specs if spec.name in values}
    return BiomarkerPairs(ordered_values, unavailable, baseline.notes)


def convert_pixels(value: float, spec: BiomarkerSpec, scale_factor: float) -> float:
    """Return `value` of `spec` in pixels that are `scale_factor` times as wide."""
    return float(value / scale_factor**spec.unit.exponent) if "px" in spec.unit.symbol else value


def is_equal_by_construction(spec: BiomarkerSpec) -> bool:
    """Return True if `spec` measures only the landmarks or regions that both images share."""
    return spec.measure.family in _SHARED_FAMILIES and not _depends_on_cup(spec)


def is_position(spec: BiomarkerSpec) -> bool:
    """Return True if `spec` is a position or a direction in the image, which has no change."""
    return spec.measure.name.startswith(_POSITION_MEASURES)


def _get_batch_index(spec: BiomarkerSpec) -> int:
    """Return the batch of `spec`. The batches need different arrays, which lowers peak memory."""
    if (spec.measure.family, spec.region) == ("brightness", "whole"):
        return 0  # Builds the graphs and samples the pixels, before any region is allocated.
    return 2 if spec.structure in LESION_STRUCTURES else 1


def _measure_batch(context: OverlapContext, specs: list[BiomarkerSpec]) -> Measurements:
    measurements: Measurements = measure_context(context, specs)
    context.release_arrays()
    return measurements


def _depends_on_cup(spec: BiomarkerSpec) -> bool:
    return spec.structure == "cup" or spec.measure.name.startswith(_CUP_MEASURES)


def _iter_exclusions(
    alignment: Alignment, results: tuple[Result, Result]
) -> Iterator[tuple[str, str]]:
    """Yield the name of each biomarker whose two values would not be comparable, and the reason."""
    specs = [spec for spec in BIOMARKER_SPECS if results[0].image.modality in spec.modalities]
    has_same_grid = (
        abs(alignment.rotation_degrees) <= _MAX_GRID_ROTATION_DEG
        and abs(alignment.image_scale_factor - 1) <= _MAX_GRID_SCALE_CHANGE_FRACTION
        and alignment.overlap_fraction >= _MIN_GRID_OVERLAP_FRACTION
    )
    has_same_disc = have_same_disc(alignment)
    first_reasons, second_reasons = (_find_missing_groups(result, specs) for result in results)
    for spec in specs:
        measure, group = spec.measure.name, (spec.structure, spec.measure.family)
        if spec.measure.family == "texture" and not has_pixels(
            alignment.baseline, alignment.follow_up
        ):
            yield spec.name, NO_PIXELS_REASON
        elif is_position(spec):
            yield spec.name, "it depends on the position of the eye in the image"
        elif measure.startswith(_GRID_DEPENDENT_MEASURES) and not has_same_grid:
            yield spec.name, "it depends on the pixel grid, which differs between the images"
        elif _depends_on_cup(spec) and not has_same_disc:
            yield spec.name, "the same optic disc was not found in both images"
        elif spec.measure.family not in _SHARED_FAMILIES and (
            group in first_reasons or group in second_reasons
        ):
            yield spec.name, _merge_reasons(first_reasons.get(group), second_reasons.get(group))


def _find_missing_groups(result: Result, specs: list[BiomarkerSpec]) -> dict[tuple[str, str], str]:
    """Return a reason for each (structure, family) whose biomarkers are all null in `result`.

    Their cause, such as false color or a skipped plexus, is not stored with the masks.
    """
    reasons: dict[tuple[str, str], str] = {}
    measured_groups = set()
    for spec in specs:
        group = spec.structure, spec.measure.family
        if spec.name in result.unavailable:
            reasons.setdefault(group, result.unavailable[spec.name])
        elif spec.name in result.biomarkers:
            measured_groups.add(group)
    return {group: reason for group, reason in reasons.items() if group not in measured_groups}


def _merge_reasons(baseline_reason: str | None, follow_up_reason: str | None) -> str:
    if baseline_reason and baseline_reason == follow_up_reason:
        return baseline_reason
    if baseline_reason:
        return f"in the baseline, {baseline_reason}"
    return f"in the follow-up, {follow_up_reason}"
