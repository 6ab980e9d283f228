"""The table that a job analyzes: an upload, or the labels and results of a cohort."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter, field_validator

from retinome.backend import audit
from retinome.backend.cohorts.csv_export import build_biomarker_table
from retinome.backend.cohorts.labels import read_labels
from retinome.backend.cohorts.repository import (
    count_analyses,
)
from retinome.backend.store import Store
from retinome.base_schema import Schema
from retinome.db.models.jobs import PRIORITY_BULK, UNFINISHED_STATUSES, Job
from retinome.errors import ConflictError
from retinome.inputs.uploads import Upload
from retinome.studies.cohort.labels import KEY_COLUMNS, join_labels
from retinome.tabular.reader import check_no_nul_bytes, read_table
from retinome.tabular.table import Table

MAX_QUEUED_STUDIES = 100
_TABLE_JSON = TypeAdapter(Table)
_JSON_TABLE_PREFIX = b"\0"
"""Marks a stored table as JSON: an upload that starts with it is rejected."""
ResourceId = Annotated[str, Field(pattern=r"^\w{1,64}$")]


class TableRequest(Schema):
    """Base class of the requests that name columns, whose text the database must accept."""

    @field_validator("*")
    @classmethod
    def _reject_nul_characters[Value](cls, value: Value) -> Value:
        if any("\0" in str(text) for text in (value if isinstance(value, list) else [value])):
            raise ValueError("it must not contain a null character")
        return value


class TableSource(NamedTuple):
    """The contents of the part `table` or `external_table`, which is stored with the job."""

    file_name: str
    data: bytes
    """An uploaded table, or the cohort's labels as they were at submission, in JSON."""
    cohort_id: str | None


def make_study_lane_job(store: Store, job_id: str, kind: str, actor: audit.Actor) -> Job:
    """Return the unsaved job `job_id` of `kind`, with the lane and the time limit of a study."""
    return Job(
        id=job_id,
        kind=kind,
        lane="studies",
        priority=PRIORITY_BULK,
        max_attempts=store.settings.max_attempts,
        time_limit_s=store.settings.study_time_limit_s,
        request_id=actor.request_id,
    )


def read_upload_source(upload: Upload) -> TableSource:
    """Return the source that holds the table in `upload`."""
    data = upload.read()
    check_no_nul_bytes(data, upload.name)
    return TableSource(upload.name, data, cohort_id=None)


def load_cohort_source(store: Store, cohort_id: str) -> TableSource:
    """Return the labels of `cohort_id`, after checking that the cohort is ready for a study."""
    with store.transaction() as session:
        labels = read_labels(session, cohort_id)
        if not labels:
            raise ConflictError(f"The cohort has no labels. PUT /v1/cohorts/{cohort_id}/labels.")
        counts = count_analyses(session, [cohort_id])[cohort_id]
        if unfinished_count := sum(counts[status] for status in UNFINISHED_STATUSES):
            raise ConflictError(
                f"{unfinished_count:,} of the {counts['total']:,} analyses of cohort {cohort_id} "
                "have not finished. Submit the study when they have."
            )
    # The numbers of a Parquet file are `NumberCells`, which pydantic cannot serialize.
    labels = replace(labels, columns=[replace(c, cells=list(c.cells)) for c in labels.columns])
    return TableSource(labels.name, _JSON_TABLE_PREFIX + _TABLE_JSON.dump_json(labels), cohort_id)


def parse_source(source: TableSource, expected_columns: Sequence[str]) -> Table:
    """Return the uploaded table of `source`, which has `expected_columns`, or its labels."""
    if source.data.startswith(_JSON_TABLE_PREFIX):
        return _TABLE_JSON.validate_json(source.data.removeprefix(_JSON_TABLE_PREFIX))
    # A study that 0.1.0 queued has a copy of its cohort's label file.
    return read_table(
        source.data, source.file_name, KEY_COLUMNS if source.cohort_id else expected_columns
    )


def load_table(store: Store, source: TableSource, expected_columns: Sequence[str]) -> Table:
    """Return the table of `source`; for a cohort, its labels joined to its current results."""
    table = parse_source(source, expected_columns)
    if source.cohort_id:
        return join_labels(build_biomarker_table(store, source.cohort_id), table)
    return table
