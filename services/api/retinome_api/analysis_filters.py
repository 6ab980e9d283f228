"""The query parameters that filter analyses, as a FastAPI dependency."""

import re
from typing import Annotated

from fastapi import Depends, Query
from pydantic import AfterValidator, BeforeValidator
from sqlalchemy import Select

from retinome.backend.analyses import filters
from retinome.backend.analyses.repository import (
    filter_by_dicom_uids,
    filter_current,
    select_analyses,
)
from retinome.db.models.analyses import AnalysisRow
from retinome.db.models.jobs import JobStatus
from retinome.request_metadata import EyeInput, ModalityInput, TimestampInput, normalize_identifier
from retinome_api.dependencies import AppContextDep

_DECODED_OFFSET_PATTERN = re.compile(r"(T[\d:.]+) (\d\d(?::?\d\d)?)$")


def _require_identifier(value: str) -> str:
    if identifier := normalize_identifier(value):
        return identifier
    raise ValueError("it must not be blank")


IdentifierParameter = Annotated[str, AfterValidator(_require_identifier)]
IssuerParameter = Annotated[
    IdentifierParameter | None,
    Query(description="Required if several issuers use `patient_id`. `(none)` selects no issuer."),
]


def _restore_plus_sign(value: object) -> object:
    """Undo the decoding of the unescaped `+` of a UTC offset to a space."""
    return _DECODED_OFFSET_PATTERN.sub(r"\1+\2", value) if isinstance(value, str) else value


_TimestampParameter = Annotated[TimestampInput, BeforeValidator(_restore_plus_sign)]


async def _build_analysis_query(
    status: JobStatus | None = None,
    modality: ModalityInput | None = None,
    reference: Annotated[str | None, Query(description="Exactly as it was submitted.")] = None,
    study_uid: Annotated[str | None, Query(description="A DICOM Study Instance UID.")] = None,
    instance_uid: Annotated[str | None, Query(description="A DICOM SOP Instance UID.")] = None,
    all_revisions: Annotated[
        bool, Query(description="Also superseded analyses, and revisions that did not succeed.")
    ] = False,
) -> Select[AnalysisRow]:
    query = select_analyses(status, modality, reference)
    query = query if all_revisions else filter_current(query, status)
    return filter_by_dicom_uids(query, study_uid, instance_uid)


def _add_visit_filters(
    context: AppContextDep,
    query: Annotated[Select[AnalysisRow], Depends(_build_analysis_query)],
    patient_id: IdentifierParameter | None = None,
    patient_id_issuer: IssuerParameter = None,
    eye: EyeInput | None = None,
    gradable: bool | None = None,
    acquired_after: Annotated[
        _TimestampParameter | None, Query(description="An ISO 8601 date or time, inclusive.")
    ] = None,
    acquired_before: Annotated[
        _TimestampParameter | None, Query(description="An ISO 8601 date or time, exclusive.")
    ] = None,
    q: Annotated[
        IdentifierParameter | None,
        Query(description="A part of the patient id, the reference or the file name, in any case."),
    ] = None,
) -> Select[AnalysisRow]:
    with context.store.transaction() as session:
        query = filters.filter_by_patient(session, query, patient_id, patient_id_issuer)
    query = filters.filter_by_image(query, eye, gradable)
    query = filters.filter_by_acquisition_time(query, acquired_after, acquired_before)
    return filters.filter_by_text(query, q) if q else query


AnalysisQueryDep = Annotated[Select[AnalysisRow], Depends(_add_visit_filters)]
