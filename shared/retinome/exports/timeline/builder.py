"""Assembly of a patient's results into a timeline."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from retinome.constants import Eye
from retinome.errors import InvalidInputError, TooLargeError
from retinome.exports.timeline.asymmetry import list_asymmetries
from retinome.exports.timeline.comparability import Protocol, get_protocol
from retinome.exports.timeline.schemas import Series, Timeline
from retinome.exports.timeline.trends import build_series
from retinome.schemas import Result
from retinome.timestamps import to_utc

MAX_RESULT_COUNT = 500
_EYE_ORDER = ("R", "L", None)


def build_timeline(results: Iterable[Result] | Mapping[str, Result]) -> Timeline:
    """Return the timeline of one patient's `results`, which are named by their key or index.

    Raises InvalidInputError if they are of several patients.
    """
    if not isinstance(results, Mapping):
        results = {str(index): result for index, result in enumerate(results)}
    check_result_count(len(results))
    images = [result.image for result in results.values()]
    patients = {(image.patient_id, image.patient_id_issuer) for image in images}
    if len(patients) > 1:
        raise InvalidInputError(
            f"The results have {len(patients)} different pairs of patient_id and "
            "patient_id_issuer. A timeline is of one patient."
        )
    patient_id, issuer = next(iter(patients), (None, None))
    groups: dict[tuple[Eye | None, Protocol], dict[str, Result]] = defaultdict(dict)
    for name, result in sorted(results.items(), key=lambda item: _get_instant(item[1])):
        groups[result.image.eye, get_protocol(result)][name] = result
    series = sorted(
        map(build_series, groups.values()),
        key=lambda item: (item.modality, _EYE_ORDER.index(item.eye)),
    )
    return Timeline(
        patient_id=patient_id,
        patient_id_issuer=issuer,
        series=series,
        asymmetry=list_asymmetries(results),
        notes=list(_generate_notes(series)),
    )


def check_result_count(result_count: int) -> None:
    """Raise TooLargeError if `result_count` exceeds the limit of a timeline."""
    if result_count > MAX_RESULT_COUNT:
        raise TooLargeError(
            f"The patient has {result_count:,} results, and the limit of a timeline is "
            f"{MAX_RESULT_COUNT}. Check that the id is not shared by several patients."
        )


def _get_instant(result: Result) -> datetime:
    acquired_at = result.image.acquired_at
    return to_utc(acquired_at) if acquired_at else datetime.max.replace(tzinfo=UTC)


def _generate_notes(series: Sequence[Series]) -> Iterator[str]:
    visits = [visit for item in series for visit in item.visits]
    if undated_count := sum(visit.acquired_at is None for visit in visits):
        yield f"Images without a date are left out of changes and plots: {undated_count}."
    if ungradable_count := sum(not visit.gradable for visit in visits):
        yield f"Ungradable images are left out of changes and asymmetries: {ungradable_count}."
    models = [
        Counter(trend.classifier for trend in item.predictions)
        + Counter(trend.classifier for trend in item.estimates)
        for item in series
    ]
    if any(count > 1 for counts in models for count in counts.values()):
        yield "Predictions by different versions of a classifier are separate, and not comparable."
    if any(item.eye is None for item in series):
        yield "No change is computed for images whose eye is unknown."
    if any(count > 1 for count in Counter((item.eye, item.modality) for item in series).values()):
        yield (
            "An eye has several series, as its images differ in centring, scan size or definitions "
            "version. Re-analysis with this release removes a difference in version."
        )
