"""Fit a reference range to controls, and render its files."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from retinome.biomarkers.catalog import CATALOG
from retinome.biomarkers.key_biomarkers import list_key_biomarker_names, remove_unit_suffix
from retinome.errors import InvalidInputError
from retinome.reference_ranges.percentiles import MAX_PIXEL_WIDTH_RATIO
from retinome.reference_ranges.reference_range import RANGE_FILE_NAME, ReferenceRange
from retinome.studies.progress import ProgressCallback, ProgressTracker
from retinome.studies.reference_fit.controls import Controls
from retinome.studies.reference_fit.curve_fit import (
    MIN_SUBJECT_COUNT,
    ControlRows,
    cross_validate_limits,
    fit_curve,
)
from retinome.studies.reference_fit.plots import plot_curves
from retinome.studies.reference_fit.schemas import RangeSummary
from retinome.studies.report.environment import render_template
from retinome.studies.report.svg import decode_svg_url
from retinome.tabular.number_parser import NumberParser
from retinome.text import format_list
from retinome.types import FloatArray

_RECOMMENDED_SUBJECT_COUNT = 120
_MAX_TIED_FRACTION = 0.2
_MIN_CATEGORY_FRACTION = 0.1
_MAX_OUTSIDE_FRACTION = 0.1
_MAX_UNIFORM_WIDTH_RATIO = 1.2

type Samples = dict[str, tuple[FloatArray, ControlRows]]


class RangeArtifacts(NamedTuple):
    """The summary of a fit, and the content of each of its files by name."""

    summary: RangeSummary
    files: dict[str, bytes]


def fit_reference_range(
    controls: Controls, name: str, on_progress: ProgressCallback | None = None
) -> RangeArtifacts:
    """Return the range `name` of the key biomarkers of `controls`, reporting to `on_progress`."""
    samples, notes = _select_samples(controls)
    on_step = ProgressTracker(len(samples) + 1, on_progress).start_stage("Fitting the percentiles")
    curves, calibration = {}, {}
    for biomarker, sample in samples.items():
        curves[biomarker] = fit_curve(*sample)
        calibration[biomarker] = cross_validate_limits(*sample)
        on_step()
    is_octa = controls.provenance.modality == "octa"
    reference_range = ReferenceRange(
        format="retinome-reference-range/1",
        name=name,
        origin=controls.provenance,
        cameras=_list_common_values(controls, "dicom_camera"),
        centerings=[] if is_octa else _list_common_values(controls, "centering"),
        subject_count=controls.rows.subject_count,
        row_count=len(controls.table),
        age_spans=controls.rows.compute_age_spans(),
        curves=curves,
        calibration=calibration,
    )
    summary = RangeSummary(
        **dict(reference_range.describe()),
        warnings=_list_warnings(reference_range),
        notes=[*controls.table.notes, *notes],
    )
    plot_url = plot_curves(curves, samples)
    report = render_template("reference_range.html", summary=summary, plot_url=plot_url)
    on_step()
    files = {
        RANGE_FILE_NAME: reference_range.to_bytes(),
        "summary.json": summary.model_dump_json(indent=2).encode(),
        "percentiles.svg": decode_svg_url(plot_url),
        "report.html": report.encode(),
    }
    return RangeArtifacts(summary, files)


def _select_samples(controls: Controls) -> tuple[Samples, list[str]]:
    """Return the values and the rows of each biomarker that can be fitted, and notes on others."""
    table, parser = controls.table, NumberParser(controls.table)
    min_width_px, max_width_px = controls.provenance.width_px or (0, 1)
    has_uniform_width = max_width_px <= MAX_PIXEL_WIDTH_RATIO * min_width_px
    samples: Samples = {}
    names_by_reason = defaultdict(list)
    for name in list_key_biomarker_names(controls.provenance.modality):
        if name not in CATALOG or not (column := table.find_column(name)):
            continue
        # Pixels are the last unit of each measure, and the only one that depends on the file.
        has_other_unit = remove_unit_suffix(name) in map(remove_unit_suffix, samples)
        if name.endswith("_px") and (has_other_unit or not has_uniform_width):
            continue
        values = parser.parse_column(column)
        row_mask = controls.rows.find_covered_rows(~np.isnan(values))
        rows, values = controls.rows.select_rows(row_mask), values[row_mask]
        if rows.subject_count < MIN_SUBJECT_COUNT:
            names_by_reason[f"measured in under {MIN_SUBJECT_COUNT} controls"].append(name)
        elif np.unique_counts(values).counts.max() > _MAX_TIED_FRACTION * len(values):
            names_by_reason[f"equal in over {_MAX_TIED_FRACTION:.0%} of the rows"].append(name)
        else:
            samples[name] = values, rows
    notes = [
        f"No range, being {reason}: {format_list(names)}."
        for reason, names in names_by_reason.items()
    ]
    if not samples:
        raise InvalidInputError(
            f"{table.name} has no key biomarker to fit. {' '.join(notes)}".strip()
        )
    return samples, notes


def _list_common_values(controls: Controls, column_name: str) -> list[str]:
    """Return the values that the column `column_name` has in a substantial part of the rows."""
    column = controls.table.find_column(column_name)
    counts = Counter(filter(None, column.cells if column else ()))
    min_count = min(_MIN_CATEGORY_FRACTION * counts.total(), MIN_SUBJECT_COUNT)
    return sorted(value for value, count in counts.items() if count >= min_count)


def _list_warnings(reference_range: ReferenceRange) -> list[str]:
    warnings = []
    if reference_range.subject_count < _RECOMMENDED_SUBJECT_COUNT:
        warnings.append(
            f"The limits are imprecise with {reference_range.subject_count} controls; "
            f"{_RECOMMENDED_SUBJECT_COUNT} or more are advised."
        )
    min_width_px, max_width_px = reference_range.origin.width_px or (1, 1)
    differences = {
        "camera": len(reference_range.cameras) > 1,
        "centring": len(reference_range.centerings) > 1,
        "image size": max_width_px > _MAX_UNIFORM_WIDTH_RATIO * min_width_px,
    }
    if names := [name for name, differs in differences.items() if differs]:
        warnings.append(
            f"The controls differ in {format_list(names)}, which widens the limits. "
            "Fit one range for each."
        )
    if names := [
        name
        for name, item in reference_range.calibration.items()
        if item.fraction_below + item.fraction_above > _MAX_OUTSIDE_FRACTION
    ]:
        warnings.append(
            f"Over {_MAX_OUTSIDE_FRACTION:.0%} of held-out controls are outside the limits of "
            f"{format_list(names)}; 5% are expected."
        )
    return warnings
