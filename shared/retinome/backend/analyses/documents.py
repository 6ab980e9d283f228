"""The inputs of a stored analysis's reports, FHIR and DICOM, which are built on every request."""

from datetime import datetime
from typing import Any

from pydicom import Dataset

from retinome.backend.analyses.dicom_instances import (
    find_source_instance,
    get_source_instance,
    read_instance_header,
)
from retinome.backend.analyses.repository import get_succeeded_analysis
from retinome.backend.analyses.results import load_analysis, load_result
from retinome.backend.store import Store
from retinome.db.models.analyses import AnalysisRow
from retinome.exports.dicom.source_context import (
    DicomSourceContext,
    Predecessor,
    get_patient_identity,
)
from retinome.exports.display_text import format_analysis_time
from retinome.exports.fhir import build_fhir_bundle
from retinome.exports.fhir_source import IdentifierSystems
from retinome.exports.visit_text import format_visit
from retinome.images.io.dicom.visit import names_other_patient


def get_report_identity(store: Store, analysis_id: str) -> dict[str, str]:
    """Return the report's header fields, by label: patient, reference, file name and time."""
    with store.transaction() as session:
        row = get_succeeded_analysis(session, analysis_id)
    optional_fields = {"Reference": row.reference, "File": row.file_name}
    header = _read_source_header(store, row) or Dataset()
    return (
        ({} if names_other_patient(header, row.visit) else get_patient_identity(header))
        | format_visit(row.visit)
        | {label: value for label, value in optional_fields.items() if value}
        | format_analysis_time(_get_finish_time(row))
    )


def build_fhir_document(store: Store, analysis_id: str) -> dict[str, Any]:
    """Return the FHIR bundle of `analysis_id`, with the identifiers of its DICOM source if any."""
    with store.transaction() as session:
        row, result = load_result(session, analysis_id)
    settings = store.settings
    return build_fhir_bundle(
        result,
        row.id,
        _get_finish_time(row),
        source=_read_source_header(store, row),
        systems=IdentifierSystems(settings.fhir_patient_id_system, settings.fhir_accession_system),
        visit=row.visit,
        reference=row.reference,
        supersedes=row.supersedes,
    )


def load_dicom_source_context(store: Store, analysis_id: str) -> DicomSourceContext:
    """Return the analysis `analysis_id` with the header of its source instance."""
    with store.transaction() as session:
        row = get_succeeded_analysis(session, analysis_id)
    header = read_instance_header(store, get_source_instance(row))
    predecessors = [Predecessor.model_validate(fields) for fields in row.predecessors or []]
    analysis = load_analysis(store, row.id)
    return DicomSourceContext(analysis, header, row.id, _get_finish_time(row), predecessors)


def _read_source_header(store: Store, row: AnalysisRow) -> Dataset | None:
    source = find_source_instance(row)
    return read_instance_header(store, source) if source else None


def _get_finish_time(row: AnalysisRow) -> datetime:
    return row.job.finished_at or row.job.created_at
