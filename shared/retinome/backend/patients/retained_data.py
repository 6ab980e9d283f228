"""The derived data that outlives a patient's deletion, because it is about many patients."""

import codecs
import io
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from html import escape

from sqlalchemy import select

from retinome.backend.analyses.patient_identity import Patient
from retinome.backend.store import Store
from retinome.base_schema import Schema
from retinome.db.models.cohorts import MemberRow
from retinome.db.models.jobs import Job
from retinome.db.models.studies import ClassifierRow, StudyRow
from retinome.errors import RequestError
from retinome.tabular.reader import is_parquet, read_table

_ZIP_SIGNATURE = b"PK\x03\x04"
# An SVM and a neural network store rows of their training data, as the background of SHAP values.
_TRAINING_ROWS_KEY = b'"background"'


class RetainedItem(Schema):
    """Something that may still hold data of a deleted patient."""

    kind: str
    """`study` or another kind of job, `classifier`, `cohort_labels` or `analysis`."""
    id: str
    """Its id, or a classifier's name."""
    reason: str


def list_derived_data(
    store: Store, patient: Patient, analysis_ids: Collection[str]
) -> list[RetainedItem]:
    """Return the studies, similar jobs and classifiers that may hold rows of `patient`."""
    with store.transaction() as session:
        jobs = session.execute(select(Job.id, Job.kind).filter_by(lane="studies")).all()
        # Ids sort by time, and a study can only have used an older analysis.
        cohort_study_ids = set(
            session.scalars(
                select(StudyRow.id)
                .join(
                    MemberRow,
                    MemberRow.cohort_id.in_([StudyRow.cohort_id, StudyRow.external_cohort_id]),
                )
                .where(MemberRow.analysis_id.in_(analysis_ids), MemberRow.analysis_id < StudyRow.id)
            )
        )
        classifiers = [
            row for row in session.scalars(select(ClassifierRow)) if _TRAINING_ROWS_KEY in row.file
        ]
    pattern = _compile_cell_pattern([patient.id, *analysis_ids])
    reason = "Its tables and results may hold this patient's rows. Delete it to remove them."
    items = [
        RetainedItem(kind=kind, id=job_id, reason=reason)
        for job_id, kind in jobs
        if job_id in cohort_study_ids or any(map(pattern.search, _read_tables(store, job_id)))
    ]
    job_ids = {item.id for item in items}
    for classifier in classifiers:
        if classifier.study_id in (None, *job_ids):
            origin = "included this patient" if classifier.study_id else "was deleted"
            reason = (
                f"It holds biomarker rows of its training data, without ids, and its study {origin}"
                ". Delete it to remove them."
            )
            items.append(RetainedItem(kind="classifier", id=classifier.name, reason=reason))
    return items


def _compile_cell_pattern(values: Collection[str]) -> re.Pattern[bytes]:
    """Return a pattern for any of `values` as a whole cell of CSV, JSON or a workbook's XML."""
    spellings = {spelling for value in values for spelling in (value, escape(value, quote=False))}
    alternatives = b"|".join(re.escape(spelling.encode()) for spelling in spellings)
    return re.compile(rb"(?<![\w.-])(?:%s)(?![\w.-])" % alternatives)


def _read_tables(store: Store, job_id: str) -> Iterator[bytes]:
    """Yield each file that was stored with `job_id`; of a workbook or Parquet, its pieces."""
    with suppress(RequestError, zipfile.BadZipFile):
        for name in store.storage.list_names(job_id):
            data = store.storage.read(job_id, name)
            if data.startswith(_ZIP_SIGNATURE):
                with zipfile.ZipFile(io.BytesIO(data)) as archive:
                    for member in archive.infolist():
                        with archive.open(member) as file:
                            yield file.read(member.file_size)
            elif is_parquet(data):
                columns = read_table(data, name).columns
                yield from (",".join(column.cells).encode() for column in columns)
            elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                yield data.decode("utf-16", "replace").encode()
            else:
                yield data
