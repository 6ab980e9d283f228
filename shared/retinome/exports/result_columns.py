"""The columns of a table that describe a result as a whole: image, quality and provenance."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from retinome.schemas import Result

type Cell = str | float | bool | None
type CellType = type[str | float | int | bool]


class ResultColumn(NamedTuple):
    """The definition of a column, the function that returns its cell, and that cell's type."""

    definition: str
    get_value: Callable[[Result], Cell]
    cell_type: CellType = str


def _format_pairs(mapping: Mapping[str, object]) -> str:
    return "; ".join(f"{name}={value}" for name, value in mapping.items())


def _format_predictions(result: Result) -> str:
    return _format_pairs(
        {
            f"{prediction.classifier}.{label}": f"{probability:.4f}"
            for prediction in result.predictions
            for label, probability in prediction.probabilities.items()
        }
    )


def _format_abstentions(result: Result) -> str:
    return "; ".join(f"{item.classifier}: {item.reason}" for item in result.abstentions)


def _format_unavailable_reasons(result: Result) -> str:
    return "; ".join(dict.fromkeys(result.unavailable.values()))


RESULT_COLUMNS = {
    "modality": ResultColumn("fundus, slo or octa", lambda result: result.image.modality),
    "eye": ResultColumn("L or R; empty if unknown", lambda result: result.image.eye),
    "width": ResultColumn("The image's width in pixels", lambda result: result.image.width, int),
    "height": ResultColumn("The image's height in pixels", lambda result: result.image.height, int),
    "um_per_px": ResultColumn(
        "A pixel's width in micrometres; empty if unknown",
        lambda result: result.image.um_per_px,
        float,
    ),
    "dicom_camera": ResultColumn(
        "The camera, from a DICOM header", lambda result: result.image.camera
    ),
    "patient_age_years": ResultColumn(
        "From the request, the sheet or the file's header",
        lambda result: result.image.age_years,
        float,
    ),
    "patient_sex": ResultColumn(
        "F, M or O, from the same sources", lambda result: result.image.sex
    ),
    "gradable": ResultColumn(
        "Whether the image passed the quality gate", lambda result: result.quality.gradable, bool
    ),
    "quality_reasons": ResultColumn(
        "Why it did not", lambda result: "; ".join(result.quality.reasons)
    ),
    "quality_score": ResultColumn(
        "From 0 to 1, higher is better; empty if not scored",
        lambda result: result.quality.score,
        float,
    ),
    "sharpness": ResultColumn(
        "The vessels' fine over their coarse contrast",
        lambda result: result.quality.sharpness,
        float,
    ),
    "centering": ResultColumn("disc, macula or other", lambda result: result.image.centering),
    "predictions": ResultColumn("Each classifier's probability of each class", _format_predictions),
    "abstentions": ResultColumn("Why classifiers made no prediction", _format_abstentions),
    "notes": ResultColumn("The result's notes", lambda result: " ".join(result.notes)),
    "unavailable": ResultColumn(
        "Why biomarkers are empty; result.json has it for each one", _format_unavailable_reasons
    ),
    "corrections": ResultColumn(
        "What revisions corrected; empty if nothing", lambda result: "; ".join(result.corrections)
    ),
    "code_version": ResultColumn("The version of Retinome", lambda result: result.provenance.code),
    "weights_version": ResultColumn(
        "The version of each network", lambda result: _format_pairs(result.provenance.weights)
    ),
    "definitions_version": ResultColumn(
        "The version of the biomarkers", lambda result: result.provenance.definitions
    ),
}
VISIT_COLUMNS = {
    "patient_id": "From the request, the sheet or the file's header",
    "patient_id_issuer": "The authority that assigned patient_id",
    "acquired_at": "The date or time of the acquisition",
}
"""The definitions of the fields of `Visit`. A user's column of such a name takes its position."""
