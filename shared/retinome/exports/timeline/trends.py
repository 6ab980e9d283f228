"""The biomarkers and predictions of one eye over visits."""

from collections import Counter
from collections.abc import Mapping, Sequence

from retinome.biomarkers.detectable_change import compute_smallest_detectable_change
from retinome.exports import display_text
from retinome.exports.report.content import select_key_biomarkers
from retinome.exports.timeline.comparability import find_incomparability, get_protocol
from retinome.exports.timeline.schemas import (
    BiomarkerTrend,
    EstimateTrend,
    NormalRange,
    PredictionTrend,
    Series,
    TimelineVisit,
)
from retinome.schemas import Result


def build_series(results_by_id: Mapping[str, Result]) -> Series:
    """Return the series of `results_by_id`, which share an eye and a protocol, oldest first."""
    results = list(results_by_id.values())
    names = dict.fromkeys(
        name for result in results for name, value in result.biomarkers.items() if value is not None
    )
    return Series(
        eye=results[0].image.eye,
        **get_protocol(results[0])._asdict(),
        visits=[_build_visit(*item) for item in results_by_id.items()],
        key_biomarkers=[name for name in _select_key_biomarkers(results) if name in names],
        biomarkers={name: _build_trend(name, results) for name in names},
        predictions=_build_prediction_trends(results),
        estimates=_build_estimate_trends(results),
    )


def _build_visit(analysis_id: str, result: Result) -> TimelineVisit:
    warning_prefixes = ("Check the laterality", "The scale was not used", "Corrected:")
    return TimelineVisit(
        analysis_id=analysis_id,
        acquired_at=result.image.acquired_at,
        gradable=result.quality.gradable,
        reasons=result.quality.reasons,
        um_per_px=result.image.um_per_px,
        warnings=[note for note in result.notes if note.startswith(warning_prefixes)],
    )


def _select_key_biomarkers(results: Sequence[Result]) -> list[str]:
    """Return the report's biomarkers, each in a unit that most gradable `results` have."""
    gradable_results = [result for result in results if result.quality.gradable] or results
    value_counts = Counter(
        name
        for result in gradable_results
        for name, value in result.biomarkers.items()
        if value is not None
    )
    max_counts: dict[str, int] = {}
    for name, count in value_counts.items():
        label = display_text.format_biomarker_name(name)
        max_counts[label] = max(count, max_counts.get(label, 0))
    # The label of a biomarker is the same in each of its units.
    latest_result = gradable_results[-1]
    biomarkers = {
        name: 0.0 if count == max_counts[display_text.format_biomarker_name(name)] else None
        for name, count in value_counts.items()
    }
    return select_key_biomarkers(latest_result.model_copy(update={"biomarkers": biomarkers}))


def _build_trend(name: str, results: Sequence[Result]) -> BiomarkerTrend:
    trend = BiomarkerTrend(
        label=display_text.format_biomarker_name(name),
        unit=display_text.get_unit(name),
        values=[result.biomarkers.get(name) for result in results],
        reference_ranges=[_find_normal_range(name, result) for result in results],
    )
    measurements = [
        (result, value)
        for result, value in zip(results, trend.values, strict=True)
        if value is not None and result.quality.gradable and result.image.acquired_at
    ]
    if len(measurements) < 2:
        trend.reason = "fewer than two gradable, dated visits have a value"
        return trend
    (first, baseline), (_, follow_up) = measurements[0], measurements[-1]
    reasons = (find_incomparability(name, first, result) for result, _ in measurements[1:])
    trend.reason = next(filter(None, reasons), None) if first.image.eye else "the eye is unknown"
    if trend.reason:
        return trend
    trend.change = follow_up - baseline
    threshold = compute_smallest_detectable_change(name, first.image.modality, baseline, follow_up)
    if threshold is None:
        trend.reason = "its smallest detectable change is unknown"
    else:
        trend.smallest_detectable_change = threshold
        trend.is_significant = abs(trend.change) > threshold
    return trend


def _find_normal_range(name: str, result: Result) -> NormalRange | None:
    comparison = result.find_applied_range()
    percentile = comparison and comparison.percentiles.get(name)
    return NormalRange(low=percentile.low, high=percentile.high) if percentile else None


def _build_prediction_trends(results: Sequence[Result]) -> list[PredictionTrend]:
    trends: dict[tuple[str, str | None], PredictionTrend] = {}
    for index, result in enumerate(results):
        for prediction in result.predictions:
            name = prediction.classifier
            version = result.provenance.classifiers.get(name)
            empty_trend = PredictionTrend(classifier=name, version=version, probabilities={})
            trend = trends.setdefault((name, version), empty_trend)
            for label, probability in prediction.probabilities.items():
                trend.probabilities.setdefault(label, [None] * len(results))[index] = probability
    return list(trends.values())


def _build_estimate_trends(results: Sequence[Result]) -> list[EstimateTrend]:
    trends: dict[tuple[str, str | None], EstimateTrend] = {}
    for index, result in enumerate(results):
        for estimate in result.estimates:
            name = estimate.classifier
            version = result.provenance.classifiers.get(name)
            empty_trend = EstimateTrend(
                classifier=name,
                version=version,
                outcome=estimate.outcome,
                values=[None] * len(results),
            )
            trends.setdefault((name, version), empty_trend).values[index] = estimate.value
    return list(trends.values())
