"""Jobs that turn one table or cohort into files: associations, and fits of reference ranges."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from retinome.backend import audit
from retinome.backend.classifiers import ValidClassifierName
from retinome.backend.cohorts.labels import MAX_INLINE_TABLE_MB, check_table_size
from retinome.backend.cohorts.repository import touch_cohort
from retinome.backend.jobs.cleanup import begin_job_transaction
from retinome.backend.jobs.queue import check_queue_capacity, enqueue_job
from retinome.backend.store import Store
from retinome.backend.table_sources import (
    MAX_QUEUED_STUDIES,
    ResourceId,
    TableRequest,
    TableSource,
    load_cohort_source,
    load_table,
    make_study_lane_job,
    parse_source,
    read_upload_source,
)
from retinome.db.models.base import generate_id
from retinome.db.models.jobs import PRIORITY_BULK, Job
from retinome.db.models.table_jobs import TABLE_PART, TableJobFileRow, TableJobRow
from retinome.db.pagination import paginate_query
from retinome.errors import ConflictError, InvalidInputError, NotFoundError
from retinome.exports.label_columns import is_reserved_name
from retinome.exports.result_columns import VISIT_COLUMNS
from retinome.inputs.uploads import Upload
from retinome.reference_ranges.reference_range import RANGE_FILE_NAME
from retinome.studies.associations.plan import plan_associations
from retinome.studies.associations.schemas import AssociationDesign
from retinome.studies.reference_fit.controls import load_controls
from retinome.studies.reference_fit.schemas import ReferenceDesign
from retinome.tabular.table import Table, normalize_key


class AssociationRequest(AssociationDesign, TableRequest):
    """The data source of associations, and the roles of its columns."""

    cohort: ResourceId | None = None
    """The id of a cohort with labels. Give this, or upload `table`."""


class ReferenceFitRequest(ReferenceDesign, TableRequest):
    """The data source of a reference range, and the roles of its columns."""

    cohort: ResourceId | None = None
    """The id of a cohort with labels. Give this, or upload `table`."""
    name: ValidClassifierName | None = None
    """The range's name."""


type JobRequest = AssociationRequest | ReferenceFitRequest


@dataclass(frozen=True)
class TableJobKind:
    """One kind of table job, and the queries on its rows."""

    name: str
    """The value of `Job.kind`."""
    validate_table: Callable[[Table, Any], object]
    """Raises InvalidInputError unless the job could run on a table with a request."""
    file_names: tuple[str, ...]
    """The output files. The first is the job's `result`."""

    @property
    def display_name(self) -> str:
        return self.name.replace("_", " ")

    def make_not_found_error(self) -> NotFoundError:
        """Return the error for an id that no job of this kind has."""
        return NotFoundError(f"No {self.display_name} has this id. It may have been deleted.")

    def get_row(self, session: Session, job_id: str) -> TableJobRow:
        """Return the job `job_id`, or raise NotFoundError unless it has this kind."""
        row = session.get(TableJobRow, job_id)
        if row is None or row.job.kind != self.name:
            raise self.make_not_found_error()
        return row

    def list_rows(
        self, session: Session, *, cohort_id: str | None, cursor: str | None, limit: int
    ) -> tuple[list[TableJobRow], str | None]:
        """Return a page of the jobs on `cohort_id`, or of all jobs, and the next cursor."""
        query = select(TableJobRow).where(TableJobRow.job.has(Job.kind == self.name))
        query = query.filter_by(cohort_id=cohort_id) if cohort_id else query
        return paginate_query(session, query, TableJobRow.id, cursor, limit)

    def read_file(self, session: Session, job_id: str, file_name: str) -> bytes:
        """Return an output of `job_id`. Raises ConflictError unless the job has succeeded."""
        if (status := self.get_row(session, job_id).job.status) != "succeeded":
            raise ConflictError(f"The {self.display_name} has no result: it is {status}.")
        if (file := session.get(TableJobFileRow, (job_id, file_name))) is None:
            raise NotFoundError(f"The files are {', '.join(self.file_names)}.")
        return file.content


ASSOCIATION = TableJobKind(
    "association",
    plan_associations,
    ("associations.json", "associations.csv", "forest.svg", "volcano.svg", "report.html"),
)
REFERENCE_FIT = TableJobKind(
    "reference_fit",
    load_controls,
    ("summary.json", RANGE_FILE_NAME, "percentiles.svg", "report.html"),
)


def submit_table_job(
    store: Store, kind: TableJobKind, request: JobRequest, upload: Upload | None, actor: audit.Actor
) -> TableJobRow:
    """Validate and commit `request`, on its cohort or `upload`. The caller dispatches the job."""
    with store.transaction() as session:
        check_queue_capacity(session, "studies", PRIORITY_BULK, MAX_QUEUED_STUDIES)
    # Only inexpensive checks run here. The worker validates large tables and cohort results.
    if upload and not request.cohort:
        size_mb = check_table_size(upload, store.settings.max_table_mb)
        source = read_upload_source(upload)
        if size_mb <= MAX_INLINE_TABLE_MB:
            kind.validate_table(parse_source(source, request.columns), request)
    elif request.cohort and not upload:
        source = load_cohort_source(store, request.cohort)
        labels = parse_source(source, request.columns)
        for name in request.columns:
            if not is_reserved_name(name) and normalize_key(name) not in VISIT_COLUMNS:
                _ = labels[name]  # Raises InvalidInputError if the column is absent.
    else:
        raise InvalidInputError("Give either the id of a `cohort`, or a file named `table`.")
    row = TableJobRow(
        id=generate_id(),
        request=request.model_dump(),
        table_name=source.file_name,
        cohort_id=request.cohort,
    )
    with begin_job_transaction(store, row.id, {TABLE_PART: source.data}) as session:
        if request.cohort:
            touch_cohort(session, request.cohort)
        row.job = enqueue_job(session, make_study_lane_job(store, row.id, kind.name, actor))
        session.add(row)
        audit.record_event(session, actor, f"submit_{kind.name}", row.id)
    return row


def load_job_inputs[Request: JobRequest](
    store: Store, job_id: str, request_type: type[Request]
) -> tuple[Table, Request]:
    """Return the table and the request of `job_id`; for a cohort, with its current results."""
    with store.transaction() as session:
        if (row := session.get(TableJobRow, job_id)) is None:
            raise NotFoundError("The job has been deleted.")
    request: Any = request_type.model_validate(row.request)
    source = TableSource(row.table_name, store.storage.read(job_id, TABLE_PART), row.cohort_id)
    return load_table(store, source, request.columns), request


def prepare_save(job_id: str, files: Mapping[str, bytes]) -> Callable[[Session], None]:
    """Return a function that saves `files`, by name, as the output of `job_id` in a session."""
    rows = [TableJobFileRow(job_id=job_id, name=name, content=files[name]) for name in files]
    return lambda session: session.add_all(rows)
