"""Compare two analyses: register them, measure their overlap, and test each change."""

from collections.abc import Iterator

from retinome import __version__
from retinome.analysis import Analysis
from retinome.biomarkers.catalog import DEFINITIONS_VERSION
from retinome.biomarkers.detectable_change import (
    RetestConditions,
    compute_detectable_width_change,
    compute_smallest_detectable_change,
    get_limits_version,
)
from retinome.comparison.biomarker_pairs import measure_biomarker_pairs
from retinome.comparison.conditions import describe_biomarker, describe_pair, describe_vessel
from retinome.comparison.lesion_changes import iter_lesion_changes, list_lesion_structures
from retinome.comparison.notes import iter_notes
from retinome.comparison.overlap_context import create_overlap_contexts
from retinome.comparison.registration.alignment import Alignment, has_pixels
from retinome.comparison.registration.registrar import register_analyses
from retinome.comparison.schemas import Comparison, ComparisonProvenance, VesselChange, build_change
from retinome.comparison.vessel_widths import measure_width_pairs
from retinome.constants import Modality

_POINT_INTERVAL = 4


def compare_analyses(baseline: Analysis, follow_up: Analysis) -> Comparison:
    """Return the change from `baseline` to `follow_up`, or why they did not register.

    Raises InvalidInputError if their modalities differ.
    """
    registration, alignment = register_analyses(baseline, follow_up)
    results = baseline.result, follow_up.result
    modality = baseline.result.image.modality
    comparison = Comparison(
        modality=modality,
        registration=registration,
        biomarkers={},
        unavailable={},
        vessels=[],
        lesions=[],
        notes=list(iter_notes(*results, registration)),
        provenance=ComparisonProvenance(
            code=__version__, definitions=DEFINITIONS_VERSION, thresholds=get_limits_version()
        ),
    )
    if alignment is None:
        return comparison
    pairs = measure_biomarker_pairs(alignment, create_overlap_contexts(alignment), results)
    conditions = describe_pair(alignment, results)
    for name, values in pairs.values.items():
        region_conditions = describe_biomarker(conditions, name, pairs.values)
        threshold = compute_smallest_detectable_change(name, modality, *values, region_conditions)
        comparison.biomarkers[name] = build_change(*values, threshold)
    comparison.unavailable = pairs.unavailable
    for structure in list_lesion_structures(*(set(result.masks) for result in results)):
        comparison.lesions += iter_lesion_changes(alignment, structure)
        for view in (alignment.baseline, alignment.follow_up):
            view.context.release_arrays()
    comparison.vessels = list(_iter_vessel_changes(alignment, modality, conditions))
    comparison.notes += pairs.notes
    if comparison.lesions and not has_pixels(alignment.baseline, alignment.follow_up):
        comparison.notes.append(
            "Without the images, a lesion that one mask misses counts as new or resolved."
        )
    return comparison


def _iter_vessel_changes(
    alignment: Alignment, modality: Modality, conditions: RetestConditions
) -> Iterator[VesselChange]:
    for pair in measure_width_pairs(alignment):
        widths, points = (pair.baseline, pair.follow_up), pair.points.round(1)
        vessel_conditions = describe_vessel(conditions, pair, alignment)
        threshold = compute_detectable_width_change(modality, *widths, vessel_conditions)
        x, y = points[len(points) // 2]
        yield VesselChange(
            segment_id=pair.segment.segment_id,
            structure=pair.segment.structure,
            x=x,
            y=y,
            length_px=pair.length_px,
            points=[*points[:-1:_POINT_INTERVAL].tolist(), points[-1].tolist()],
            width_px=build_change(*widths, threshold),
        )
