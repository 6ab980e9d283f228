"""The models and parameter types that several resources share."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import BaseModel, Field

from retinome.base_schema import Schema
from retinome.db.models.jobs import Job, JobStatus

DEFAULT_PAGE_SIZE = 50
MAX_PAGE_SIZE = 1000

AnalysisId = Annotated[str, Path(description="The `id` that the submission returned.")]
PageLimit = Annotated[
    int, Query(ge=1, le=MAX_PAGE_SIZE, description="The maximum number of items on a page.")
]
PageCursor = Annotated[str | None, Query(description="The `next_cursor` of the previous page.")]


class Page[Item](BaseModel):
    """One page of a list."""

    items: list[Item] = Field(description="Newest first.")
    next_cursor: str | None = Field(description="Null on the last page.")


class JobError(Schema):
    """The error of a failed job."""

    code: str
    detail: str


class JobView(Schema):
    """The base model of every resource that is backed by a job."""

    id: str
    status: JobStatus
    error: JobError | None
    """Why the job failed."""
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


def get_job_fields(job: Job) -> dict[str, Any]:
    """Return the values of the fields of `JobView` for `job`."""
    error = job.error_code and {"code": job.error_code, "detail": job.error_detail}
    column_names = JobView.model_fields.keys() - {"error"}
    return {"error": error, **{name: getattr(job, name) for name in column_names}}
