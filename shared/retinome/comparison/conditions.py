"""The conditions of a registered pair that set its smallest detectable changes."""

from collections.abc import Mapping
from math import log

from retinome.biomarkers.detectable_change import RetestConditions
from retinome.comparison.registration.alignment import Alignment
from retinome.comparison.vessel_widths import WidthPair
from retinome.schemas import Result

# The networks resize a larger field of view to about this size.
_MAX_SEGMENTED_SIZE_PX = 1024


def describe_pair(alignment: Alignment, results: tuple[Result, Result]) -> RetestConditions:
    """Return the conditions of the whole overlap. `results` are those of the two images."""
    log_sharpness = [log(value) for result in results if (value := result.quality.sharpness)]
    scores = [score for result in results if (score := result.quality.score) is not None]
    baseline_factor, follow_up_factor = (
        min(1, _MAX_SEGMENTED_SIZE_PX / view.context.grid.fov_size_px)
        for view in (alignment.baseline, alignment.follow_up)
    )
    has_sharpness = len(log_sharpness) == len(results)
    return RetestConditions(
        extent_loss=-log(alignment.overlap_fraction),
        sharpness_mismatch=max(log_sharpness) - min(log_sharpness) if has_sharpness else None,
        blur=-min(log_sharpness) if has_sharpness else None,
        quality_loss=1 - min(scores) if scores else None,
        resolution_mismatch=abs(
            log(abs(alignment.similarity_factor) * follow_up_factor / baseline_factor)
        ),
        centerline_mismatch=1 - alignment.agreement.score,
    )


def describe_biomarker(
    conditions: RetestConditions, name: str, values: Mapping[str, tuple[float, float]]
) -> RetestConditions:
    """Return `conditions` for the region of the biomarker `name`, whose coverage is in `values`."""
    coverage, _ = values.get(f"field.{name.split('.')[1]}.coverage", (0, 0))
    return conditions._replace(extent_loss=-log(coverage)) if coverage else conditions


def describe_vessel(
    conditions: RetestConditions, pair: WidthPair, alignment: Alignment
) -> RetestConditions:
    """Return `conditions` for the width of one vessel."""
    grid = alignment.baseline.context.grid
    fov_size_px = grid.fov_size_px / grid.scale_factor
    return conditions._replace(
        extent_loss=-log(pair.length_px / fov_size_px),
        thinness=-log((pair.baseline + pair.follow_up) / 2 / fov_size_px),
    )
