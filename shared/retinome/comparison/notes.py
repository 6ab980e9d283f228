"""Notes on two analyses whose comparison needs care."""

from collections.abc import Iterator

from retinome.comparison.lesion_changes import list_lesion_structures
from retinome.comparison.schemas import Registration
from retinome.schemas import Result

_MAX_SCALE_ERROR_FRACTION = 0.1


def iter_notes(baseline: Result, follow_up: Result, registration: Registration) -> Iterator[str]:
    """Yield a sentence for each cause of a false change, or of a mix-up, in the two results."""
    first, second = baseline.image, follow_up.image
    for role, result in (("baseline", baseline), ("follow-up", follow_up)):
        if not result.quality.gradable:
            yield f"The {role} is ungradable: {'; '.join(result.quality.reasons)}."
    if not registration.succeeded:
        return
    if first.patient_id and second.patient_id and first.patient_id != second.patient_id:
        yield "The images show one eye, but have different patient ids."
    if first.eye and second.eye and first.eye != second.eye:
        yield f"The images show one eye, but are labelled {first.eye} and {second.eye}."
    if first.acquired_at and second.acquired_at:
        # Dates of different precision are compared at the coarser one, and to the day at most.
        length = min(len(first.acquired_at), len(second.acquired_at), len("YYYY-MM-DD"))
        if second.acquired_at[:length] < first.acquired_at[:length]:
            yield "The follow-up was acquired before the baseline."
    if baseline.provenance.weights != follow_up.provenance.weights:
        yield (
            "The images were segmented with different weights, which can appear as change. "
            "Analyse the older one again."
        )
    if first.um_per_px and second.um_per_px and registration.scale_factor:
        error = second.um_per_px * registration.scale_factor / first.um_per_px - 1
        if abs(error) > _MAX_SCALE_ERROR_FRACTION:
            yield (
                f"The follow-up's scale differs by {error:+.0%} from what the registration shows. "
                "Both images are measured with the baseline's."
            )
    if first.modality == "fundus" and not list_lesion_structures(
        set(baseline.masks), set(follow_up.masks)
    ):
        yield "Lesions were not compared, because an analysis has no lesion masks."
