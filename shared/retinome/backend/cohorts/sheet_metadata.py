"""Per-image metadata from a cohort's sheet, which arrives after the images."""

from collections.abc import Mapping
from itertools import batched

from sqlalchemy import select
from sqlalchemy.orm import Session

from retinome.db.models.analyses import AnalysisRow
from retinome.request_metadata import SCALE_FIELDS, ImageMetadataOverrides
from retinome.studies.cohort.provenance import is_retinome_table
from retinome.tabular.image_metadata import read_row_overrides
from retinome.tabular.table import Table

_MANIFEST_COLUMNS = ("acquired_at", "axial_length_mm", *SCALE_FIELDS)
_PATIENT_COLUMNS = ("patient_id", "patient_id_issuer", "age_years", "sex")
_RESULT_COLUMNS = ("modality", "eye", "um_per_px", "age_years", "sex")
_BATCH_SIZE = 500


def read_sheet_overrides(table: Table) -> list[ImageMetadataOverrides]:
    """Return the metadata in each row of the label sheet `table`.

    Without a column for the date or the scale, it gives only the patient: columns such as `eye`
    are then labels, in any coding. In an export of results, they are outputs.
    """
    ignored_names: tuple[str, ...] = _RESULT_COLUMNS if is_retinome_table(table) else ()
    if not table.find_column("age_years"):
        ignored_names += ("sex",)  # It is then a label, in any coding.
    is_manifest = table.find_column(*_MANIFEST_COLUMNS)
    names = ImageMetadataOverrides.model_fields if is_manifest else _PATIENT_COLUMNS
    return read_row_overrides(table, [name for name in names if name not in ignored_names])


def update_visits(session: Session, overrides_by_id: Mapping[str, ImageMetadataOverrides]) -> None:
    """Set the patient and the acquisition time of each analysis whose overrides give them."""
    analysis_ids = [
        analysis_id
        for analysis_id, overrides in overrides_by_id.items()
        if overrides.patient_id or overrides.patient_id_issuer or overrides.acquired_at
    ]
    for batch in batched(analysis_ids, _BATCH_SIZE, strict=False):
        for row in session.scalars(select(AnalysisRow).where(AnalysisRow.id.in_(batch))):
            upload = ImageMetadataOverrides(patient_id_issuer=row.facts.get("patient_id_issuer"))
            row.set_visit(upload.apply_updates(overrides_by_id[row.id]).resolve_visit(row.visit))
        session.flush()
