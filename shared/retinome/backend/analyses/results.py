"""Saving and loading the results and masks of analyses.

A mask is stored as a `PackedMask`. PNG is encoded only on download.
"""

from collections.abc import Callable, Iterable

import numpy as np
from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from retinome.analysis import Analysis, apply_result_metadata
from retinome.backend.analyses.repository import get_succeeded_analysis, read_parts
from retinome.backend.store import Store
from retinome.db.bulk_insert import Rows, insert_many
from retinome.db.models.analyses import (
    AnalysisRow,
    BiomarkerRow,
    ContributionRow,
    EstimateRow,
    ExplanationRow,
    MaskRow,
    PredictionRow,
    ResultJsonRow,
    ThumbnailRow,
)
from retinome.db.models.base import Base
from retinome.errors import NotFoundError
from retinome.exports.preview import encode_preview
from retinome.images.image import Image
from retinome.images.io.reader import read_stored_image
from retinome.images.packed_mask import LazyMasks, PackedMask
from retinome.inputs.parts import decode_image
from retinome.schemas import Estimate, Prediction, Result
from retinome.types import Mask, Point, Segmentation

_FOV_STRUCTURE = "field"
_OCCLUSION_STRUCTURE = "occlusion"
_UPDATE_ANALYSIS = update(AnalysisRow).where(AnalysisRow.id == bindparam("analysis_id"))
_SELECT_RESULTS = select(ResultJsonRow.analysis_id, ResultJsonRow.document).where(
    ResultJsonRow.analysis_id.in_(bindparam("ids", expanding=True))
)


def prepare_save(analysis_id: str, analysis: Analysis) -> Callable[[Session], None]:
    """Encode `analysis`, and return a function that saves it in a given session.

    Encoding comes first, so that the transaction holds its locks only briefly.
    """
    rows_by_model = {
        model: [(analysis_id, *row) for row in rows]
        for model, rows in _build_rows(analysis).items()
    }
    result = analysis.result
    parameters = {
        "analysis_id": analysis_id,
        "modality": result.image.modality,
        "eye": result.image.eye,
        "gradable": result.quality.gradable,
    }

    def save_result(session: Session) -> None:
        session.connection().execute(_UPDATE_ANALYSIS, parameters)
        insert_many(session, rows_by_model)

    return save_result


def load_results(session: Session, analysis_ids: Iterable[str]) -> dict[str, Result]:
    """Return the results of `analysis_ids` by id, omitting the analyses that have none."""
    rows = session.connection().execute(_SELECT_RESULTS, {"ids": list(analysis_ids)})
    return {analysis_id: Result.model_validate_json(document) for analysis_id, document in rows}


def load_result(session: Session, analysis_id: str) -> tuple[AnalysisRow, Result]:
    """Return the row and the result of `analysis_id`, which must have succeeded."""
    row = get_succeeded_analysis(session, analysis_id)
    if result := load_results(session, [analysis_id]).get(analysis_id):
        return row, result
    raise NotFoundError("The result was deleted by a concurrent request.")


def load_mask(session: Session, analysis_id: str, structure: str) -> Mask:
    """Return the (height, width) boolean mask of `structure`, or raise NotFoundError."""
    get_succeeded_analysis(session, analysis_id)
    row = session.get(MaskRow, (analysis_id, structure))
    if row is None:
        raise make_missing_mask_error(structure)
    return _to_packed_mask(row).unpack()


def count_pixels(store: Store, analysis_ids: Iterable[str]) -> int:
    """Return the total pixels of the images of `analysis_ids`; one without a result has none."""
    query = select(MaskRow.height * MaskRow.width).where(MaskRow.structure == _FOV_STRUCTURE)
    with store.transaction() as session:
        return sum(
            session.scalar(query.where(MaskRow.analysis_id == analysis_id)) or 0
            for analysis_id in analysis_ids
        )


def make_missing_mask_error(structure: str) -> NotFoundError:
    """Return the error for an analysis without a mask of `structure`."""
    return NotFoundError(
        f"The analysis has no mask {structure!r}. Its result lists them in `masks`."
    )


def load_image(store: Store, analysis_id: str) -> tuple[Image, Result]:
    """Return the image and the result of `analysis_id`, without decoding its masks."""
    with store.transaction() as session:
        row, result = load_result(session, analysis_id)
    return apply_result_metadata(
        decode_image(read_parts(store, row), read_stored_image), result
    ), result


def load_analysis(store: Store, analysis_id: str) -> Analysis:
    """Return the image, segmentation and result of `analysis_id`, as the pipeline returned them."""
    row, segmentation, result = _load_rows(store, analysis_id)
    image = decode_image(read_parts(store, row), read_stored_image)
    return Analysis(apply_result_metadata(image, result), segmentation, result)


def load_analysis_without_pixels(store: Store, analysis_id: str) -> Analysis:
    """Return `load_analysis` for a caller that reads no pixels, which may then be all 0."""
    row, segmentation, result = _load_rows(store, analysis_id)
    metadata = result.image
    if metadata.pixel_aspect or metadata.um_per_px:
        pixels = np.broadcast_to(np.uint8(0), (metadata.height, metadata.width))
        image = Image(pixels, projections=dict.fromkeys(metadata.projections, pixels))
    else:  # Version 0.1.0 did not store the pixel aspect ratio.
        image = decode_image(read_parts(store, row), read_stored_image)
    return Analysis(apply_result_metadata(image, result), segmentation, result)


def _load_rows(store: Store, analysis_id: str) -> tuple[AnalysisRow, Segmentation, Result]:
    with store.transaction() as session:
        # The analysis is read last, so that a concurrent deletion raises NotFoundError.
        query = select(MaskRow).filter_by(analysis_id=analysis_id)
        mask_rows = {mask_row.structure: mask_row for mask_row in session.scalars(query)}
        results = load_results(session, [analysis_id])
        row = get_succeeded_analysis(session, analysis_id)
    if not mask_rows:  # The analysis succeeded between the reads.
        return _load_rows(store, analysis_id)
    result = results[analysis_id]
    fovea, occlusion_row = result.landmarks.fovea, mask_rows.get(_OCCLUSION_STRUCTURE)
    segmentation = Segmentation(
        fov_mask=_to_packed_mask(mask_rows[_FOV_STRUCTURE]).unpack(),
        masks=LazyMasks({name: _to_packed_mask(mask_rows[name]) for name in result.masks}),
        fovea=Point(fovea.x, fovea.y) if fovea else None,
        occlusion_mask=_to_packed_mask(occlusion_row).unpack() if occlusion_row else None,
        is_fovea_supplied="fovea" in result.corrections,
    )
    return row, segmentation, result


def _build_rows(analysis: Analysis) -> dict[type[Base], Rows]:
    """Return the rows of each result table, in column order and without `analysis_id`."""
    result, segmentation = analysis.result, analysis.segmentation
    masks = [(_FOV_STRUCTURE, segmentation.fov_mask), *segmentation.masks.items()]
    if segmentation.occlusion_mask is not None:
        masks.append((_OCCLUSION_STRUCTURE, segmentation.occlusion_mask))
    outputs: list[Prediction | Estimate] = [*result.predictions, *result.estimates]
    return {
        ResultJsonRow: [(result.model_dump_json(),)],
        MaskRow: [(structure, *PackedMask.from_mask(mask)) for structure, mask in masks],
        ThumbnailRow: [(encode_preview(analysis.image),)],
        BiomarkerRow: [
            (name, value) for name, value in result.biomarkers.items() if value is not None
        ],
        PredictionRow: [
            (prediction.classifier, label, probability)
            for prediction in result.predictions
            for label, probability in prediction.probabilities.items()
        ],
        EstimateRow: [
            (estimate.classifier, estimate.outcome, estimate.value, *estimate.interval)
            for estimate in result.estimates
        ],
        ExplanationRow: list(map(_build_explanation_row, outputs)),
        ContributionRow: [
            (output.classifier, contribution.biomarker, contribution.value, contribution.shap)
            for output in outputs
            for contribution in output.explanation.contributions
        ],
    }


def _build_explanation_row(output: Prediction | Estimate) -> tuple[object, ...]:
    target: tuple[str, str | None, str]
    if isinstance(output, Estimate):
        target = output.outcome, None, "outcome"
    else:
        target = output.explanation.class_, output.explanation.against, output.explanation.space
    return output.classifier, *target, output.explanation.base_value, output.explanation.output


def _to_packed_mask(row: MaskRow) -> PackedMask:
    return PackedMask(row.height, row.width, row.bits)
