"""Register two analyses, or say why they cannot be registered."""

from retinome.analysis import Analysis
from retinome.annotations.vessel_segments import create_context
from retinome.comparison.registration.alignment import Alignment
from retinome.comparison.registration.search import find_best_candidate, has_enough_vessels
from retinome.comparison.schemas import Registration, RegistrationFailure, RegistrationTransform
from retinome.errors import InvalidInputError

MIN_OVERLAP_FRACTION = 0.2
"""Of the larger field of view. A 3 mm angiogram covers a quarter of a 6 mm one."""


def register_analyses(
    baseline: Analysis, follow_up: Analysis
) -> tuple[Registration, Alignment | None]:
    """Return the outcome of aligning the vessels of two images, and the alignment if it succeeded.

    Raises InvalidInputError if their modalities differ.
    """
    modalities = [analysis.result.image.modality for analysis in (baseline, follow_up)]
    if modalities[0] != modalities[1]:
        raise InvalidInputError(
            f"The baseline has the modality {modalities[0]} and the follow-up {modalities[1]}. "
            "Compare two images of one modality: the biomarkers of two are not comparable."
        )
    contexts = {
        "baseline": create_context(baseline.image, baseline.segmentation),
        "follow-up": create_context(follow_up.image, follow_up.segmentation),
    }
    for role, context in contexts.items():
        if not has_enough_vessels(context):
            reason = f"The {role} shows too few vessels to be registered."
            return _build_failure("insufficient_vessels", reason), None
    candidate = find_best_candidate(*contexts.values())
    if candidate is None:
        return _explain_mismatch(baseline, follow_up), None
    alignment = Alignment.from_candidate(candidate)
    registration = _describe_alignment(alignment)
    if alignment.overlap_fraction >= MIN_OVERLAP_FRACTION:
        return registration, alignment
    reason = (
        f"Too little overlap: the images share {int(100 * alignment.overlap_fraction)}% of the "
        f"larger field of view, and the minimum is {MIN_OVERLAP_FRACTION:.0%}."
    )
    failure = {"succeeded": False, "failure": "insufficient_overlap", "reason": reason}
    return registration.model_copy(update=failure), None


def _describe_alignment(alignment: Alignment) -> Registration:
    coefficients = alignment.compute_image_transform().coefficients
    grid = alignment.follow_up.context.grid
    follow_up_residual_px = alignment.agreement.residual * grid.fov_size_px / grid.scale_factor
    return Registration(
        succeeded=True,
        residual_px=follow_up_residual_px / alignment.image_scale_factor,
        overlap_fraction=alignment.overlap_fraction,
        matched_fraction=alignment.agreement.matched_fraction,
        rotation_degrees=alignment.rotation_degrees,
        scale_factor=alignment.image_scale_factor,
        transform=RegistrationTransform(x=coefficients.real.tolist(), y=coefficients.imag.tolist()),
    )


def _explain_mismatch(baseline: Analysis, follow_up: Analysis) -> Registration:
    """Return the failure of two images whose vessels match nowhere.

    Two images of one eye that both show a landmark would overlap around it.
    """
    first, second = baseline.result, follow_up.result
    has_discs = first.landmarks.disc and second.landmarks.disc
    if not (has_discs or (first.landmarks.fovea and second.landmarks.fovea)):
        return _build_failure(
            "insufficient_overlap",
            "Too little overlap, or different eyes: the vessels do not match, and neither the "
            "optic disc nor the fovea is in both images.",
        )
    reason = "The vessels do not match: the images show different eyes"
    eyes = {first.image.observed_eye, second.image.observed_eye}
    if eyes == {"L", "R"}:
        reason += ", a left and a right one, unless an image is mirrored"
    elif not (first.quality.gradable and second.quality.gradable):
        reason += ", unless the ungradable image is too poor to be registered"
    return _build_failure("different_eyes", f"{reason}. Check the patient and the eye.")


def _build_failure(failure: RegistrationFailure, reason: str) -> Registration:
    return Registration(succeeded=False, failure=failure, reason=reason)
