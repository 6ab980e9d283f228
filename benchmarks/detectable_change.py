"""Fit the smallest detectable changes on training images, and publish them.

python -m benchmarks.detectable_change DATA_DIRECTORY [--cache DIRECTORY] [--no-publish]

Photographs have real second images. IR-SLO and OCTA have only simulated ones, so their limits are
multiplied by the factor by which the same simulation understates the photographs' limits.
"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer

from benchmarks.change_limits import Sample, fit_family, fit_limits
from benchmarks.real_pairs import extract_within_overlap
from benchmarks.second_images import TRAINING_SPLITS, AnalysisPair, PairSource, is_labeled_gradable
from retinome.analysis import Analysis
from retinome.biomarkers.catalog import BIOMARKER_SPECS, CATALOG, list_biomarker_names
from retinome.biomarkers.detectable_change import LIMITS_PATH, Limit, compute_condition_factor
from retinome.comparison.biomarker_pairs import (
    convert_pixels,
    is_equal_by_construction,
    is_position,
    measure_biomarker_pairs,
)
from retinome.comparison.conditions import describe_biomarker, describe_pair, describe_vessel
from retinome.comparison.overlap_context import create_overlap_contexts
from retinome.comparison.registration.alignment import AlignedView
from retinome.comparison.registration.registrar import register_analyses
from retinome.comparison.vessel_widths import measure_width_pairs
from retinome.constants import Modality
from retinome.runtime.allocator import raise_malloc_thresholds
from retinome.training.case import Case

_SPECS_BY_NAME = {spec.name: spec for spec in BIOMARKER_SPECS}
_POOR_PAIR_COUNT = 25
_MIXED_RESOLUTION_PAIR_COUNT = 25
_RESCAN_PAIR_COUNT = 30
_VESSEL_WIDTH_QUANTILE = 0.95
_FOLD_COUNT = 4
_SIGNIFICANT_DIGITS = 3


class PairSamples(NamedTuple):
    """The samples of one pair of images. The first two are by biomarker name."""

    registered: dict[str, Sample]
    separate: dict[str, Sample]
    vessel_widths: list[Sample]


def main(
    data_directory: Path,
    cache_directory: Annotated[Path | None, typer.Option("--cache")] = None,
    publish: bool = True,
) -> None:
    raise_malloc_thresholds()
    with tempfile.TemporaryDirectory() as directory:
        source = PairSource(data_directory, cache_directory or Path(directory))
        real_samples = collect_samples(map(source.analyze_pair, _select_photographs(source)))
        simulated_samples = {
            modality: collect_samples(
                source.iter_rescan_pairs(modality, TRAINING_SPLITS, _RESCAN_PAIR_COUNT)
            )
            for modality in ("fundus", "slo", "octa")
        }
    document = fit_document(real_samples, simulated_samples)
    if publish:
        LIMITS_PATH.write_text(_format_json(document) + "\n")


def fit_document(
    real_samples: list[PairSamples], simulated_samples: dict[Modality, list[PairSamples]]
) -> dict[str, Any]:
    """Return the tables of each modality, and print their cross-validated false positive rates."""
    document = {"fundus": fit_tables("fundus", real_samples)}
    inflation = _estimate_inflation(document["fundus"], simulated_samples["fundus"])
    print(f"Real photographs differ {inflation:.2f} times as much as simulated ones.")
    _report_false_positives("fundus", real_samples)
    for modality in ("slo", "octa"):
        document[modality] = fit_tables(modality, simulated_samples[modality], inflation)
        _report_false_positives(modality, simulated_samples[modality])
    return document


def collect_samples(pairs: Iterable[AnalysisPair]) -> list[PairSamples]:
    """Return the samples of each of `pairs` that registers."""
    return list(filter(None, map(_measure_pair, pairs)))


def fit_tables(
    modality: Modality, pairs: Sequence[PairSamples], inflation: float = 1
) -> dict[str, Any]:
    """Return the limits of `modality`, times `inflation`, as `detectable_change` reads them."""
    names = [
        name for name in list_biomarker_names(modality) if not is_position(_SPECS_BY_NAME[name])
    ]
    registered, effects = fit_limits(_group_samples(pair.registered for pair in pairs), names)
    separate, _ = fit_limits(_group_samples(pair.separate for pair in pairs), names)
    widths = {"width": [sample for pair in pairs for sample in pair.vessel_widths]}
    width_limits, width_effects = fit_family(widths, {"width": Limit(1)}, _VESSEL_WIDTH_QUANTILE)

    def inflate_limits(limits: dict[str, Limit]) -> dict[str, Limit]:
        return {
            name: limit._replace(coefficient=inflation * limit.coefficient)
            for name, limit in limits.items()
        }

    return {
        "pair_count": len(pairs),
        "inflation": inflation,
        "vessel_width": {"limit": inflate_limits(width_limits)["width"], "effects": width_effects},
        "effects": effects,
        "registered": inflate_limits(registered),
        "separate": inflate_limits(separate),
    }


def _select_photographs(source: PairSource) -> list[list[Case]]:
    """Return the gradable pairs, some poor ones, and some of two resolutions, sorted by subject."""
    pairs = source.list_field_pairs(TRAINING_SPLITS)
    poor_pairs = [pair for pair in pairs if not is_labeled_gradable(pair)]
    mixed_pairs = list(filter(is_labeled_gradable, source.list_mixed_resolution_pairs()))
    selected_pairs = [
        *filter(is_labeled_gradable, pairs),
        *poor_pairs[:: max(1, len(poor_pairs) // _POOR_PAIR_COUNT)][:_POOR_PAIR_COUNT],
        *mixed_pairs[:_MIXED_RESOLUTION_PAIR_COUNT],
    ]
    return sorted(selected_pairs, key=lambda pair: pair[0].row["subject"])


def _measure_pair(analyses: AnalysisPair) -> PairSamples | None:
    _, alignment = register_analyses(*analyses)
    if alignment is None:
        return None
    results = analyses[0].result, analyses[1].result
    values = measure_biomarker_pairs(alignment, create_overlap_contexts(alignment), results).values
    conditions = describe_pair(alignment, results)
    first = _measure_separately(analyses[0], alignment.baseline)
    second = _measure_separately(analyses[1], alignment.follow_up)
    scale_factor = alignment.image_scale_factor
    return PairSamples(
        {
            name: Sample(*pair, describe_biomarker(conditions, name, values))
            for name, pair in values.items()
            if not is_equal_by_construction(_SPECS_BY_NAME[name])
        },
        {
            name: Sample(value, convert_pixels(second[name], _SPECS_BY_NAME[name], scale_factor))
            for name, value in first.items()
            if name in second
        },
        [
            Sample(pair.baseline, pair.follow_up, describe_vessel(conditions, pair, alignment))
            for pair in measure_width_pairs(alignment)
        ],
    )


def _measure_separately(analysis: Analysis, view: AlignedView) -> dict[str, float]:
    """Return the values of `analysis` with its own landmarks, as if it showed only the overlap.

    DeepDRiD's two photographs show different fields, whereas two visits in a timeline show one.
    """
    values = analysis.result.biomarkers
    if analysis.image.modality == "fundus":
        values = extract_within_overlap(analysis, view)
    return {name: value for name, value in values.items() if value is not None}


def _group_samples(pairs: Iterable[dict[str, Sample]]) -> dict[str, list[Sample]]:
    samples_by_name = defaultdict(list)
    for samples in pairs:
        for name, sample in samples.items():
            samples_by_name[name].append(sample)
    return samples_by_name


def _compute_limit(tables: dict[str, Any], name: str, sample: Sample) -> float:
    factor = compute_condition_factor(tables["effects"][CATALOG[name].family], sample.conditions)
    return factor * tables["registered"][name].evaluate(sample.baseline, sample.follow_up)


def _estimate_inflation(real_tables: dict[str, Any], simulated: Sequence[PairSamples]) -> float:
    """Return the median ratio of the real limits to the simulated ones, for the simulated pairs."""
    simulated_tables = fit_tables("fundus", simulated)
    ratios = [
        _compute_limit(real_tables, name, sample) / simulated_limit
        for pair in simulated
        for name, sample in pair.registered.items()
        if name in real_tables["registered"] and name in simulated_tables["registered"]
        if (simulated_limit := _compute_limit(simulated_tables, name, sample))
    ]
    return max(1.0, float(np.median(ratios)))


def _report_false_positives(modality: Modality, pairs: list[PairSamples]) -> None:
    """Print the fraction of values that exceed uninflated limits from the other folds."""
    fractions, vessel_flags = [], []
    for indices in np.array_split(range(len(pairs)), _FOLD_COUNT):
        tables = fit_tables(modality, pairs[: indices[0]] + pairs[indices[-1] + 1 :])
        for index in indices:
            exceeds_limit = [
                abs(sample.follow_up - sample.baseline) > _compute_limit(tables, name, sample)
                for name, sample in pairs[index].registered.items()
                if name in tables["registered"]
            ]
            fractions.append(np.mean(exceeds_limit))
            vessel_flags += [
                _exceeds_width_limit(tables["vessel_width"], sample)
                for sample in pairs[index].vessel_widths
            ]
    print(
        f"{modality}: {len(pairs)} pairs; {np.mean(fractions):.1%} of the biomarkers are flagged, "
        f"and over 10% in {np.mean(np.array(fractions) > 0.1):.0%} of the pairs. "
        f"{np.mean(vessel_flags):.1%} of {len(vessel_flags)} vessels are flagged."
    )


def _exceeds_width_limit(table: dict[str, Any], sample: Sample) -> bool:
    factor = compute_condition_factor(table["effects"], sample.conditions)
    limit = factor * table["limit"].evaluate(sample.baseline, sample.follow_up)
    return abs(sample.follow_up - sample.baseline) > limit


def _format_json(value: Any) -> str:
    """Return `value` as JSON with one key per line and rounded numbers, for readable diffs."""
    if isinstance(value, dict):
        lines = (f"{json.dumps(key)}: {_format_json(item)}" for key, item in value.items())
        return "{\n" + ",\n".join(lines) + "\n}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_format_json, value))}]"
    return f"{value:.{_SIGNIFICANT_DIGITS}g}"


if __name__ == "__main__":
    typer.run(main)
