"""The differences between the right and the left eye on the same day."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date

from retinome.constants import Eye
from retinome.exports.timeline.comparability import Protocol, find_incomparability, get_protocol
from retinome.exports.timeline.schemas import Asymmetry, EyeDifference
from retinome.schemas import Result
from retinome.timestamps import get_local_date


def list_asymmetries(results_by_id: Mapping[str, Result]) -> list[Asymmetry]:
    """Return an asymmetry for each day and protocol with a gradable image of each eye.

    Of several images of an eye, the one with the highest quality score is used.
    """
    ids_by_session: dict[tuple[date, Protocol], dict[Eye, str]] = defaultdict(dict)
    for analysis_id in sorted(results_by_id, key=lambda id: results_by_id[id].quality.score or 0):
        result = results_by_id[analysis_id]
        if result.quality.gradable and result.image.eye and result.image.acquired_at:
            key = get_local_date(result.image.acquired_at), get_protocol(result)
            ids_by_session[key][result.image.eye] = analysis_id
    asymmetries = [
        Asymmetry(
            date=day,
            modality=protocol.modality,
            right_analysis_id=ids["R"],
            left_analysis_id=ids["L"],
            biomarkers=_compare_eyes(results_by_id[ids["R"]], results_by_id[ids["L"]]),
        )
        for (day, protocol), ids in ids_by_session.items()
        if len(ids) == 2
    ]
    return sorted(asymmetries, key=lambda asymmetry: (asymmetry.date, asymmetry.modality))


def _compare_eyes(right_result: Result, left_result: Result) -> dict[str, EyeDifference]:
    differences = {}
    for name, right in right_result.biomarkers.items():
        left = left_result.biomarkers.get(name)
        if right is None or left is None or find_incomparability(name, right_result, left_result):
            continue
        mean_magnitude = (abs(right) + abs(left)) / 2
        differences[name] = EyeDifference(
            right=right,
            left=left,
            difference=right - left,
            relative_difference=(right - left) / mean_magnitude if mean_magnitude else None,
        )
    return differences
