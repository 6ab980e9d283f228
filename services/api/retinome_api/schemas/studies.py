"""The response models of /v1/studies."""

from retinome.base_schema import Schema
from retinome.db.models.base import get_utc_now
from retinome.db.models.jobs import Job
from retinome.db.models.studies import StudyRow
from retinome.studies.cohort.columns import Design
from retinome.studies.regression_schemas import RegressionStudy
from retinome.studies.schemas import Study
from retinome_api.schemas.common import JobView, get_job_fields
from retinome_api.signed_urls import UrlSigner


class Recipe(Schema):
    """A named configuration of a study."""

    name: str
    description: str


class Recipes(Schema):
    """All study recipes."""

    items: list[Recipe]


class Progress(Schema):
    """The progress of a running study."""

    done: float
    """The completed fraction, from 0 to 1."""
    stage: str
    seconds_left: int | None
    """Extrapolated from the elapsed time; null while `done` is 0."""


class StudyLinks(Schema):
    """Paths on this server."""

    self: str
    report: str | None
    """Signed, so a browser opens it without a key until it expires."""
    files: str | None = None
    """The list of its files. Null, like `files_zip`, unless the study has succeeded."""
    files_zip: str | None = None


class StudyFile(Schema):
    """A file of a study, as `retinome study` writes it."""

    name: str
    """Its path in the output directory, such as `figures/roc.svg`."""
    media_type: str
    size_bytes: int
    url: str


class StudyFiles(Schema):
    """All files of a study."""

    items: list[StudyFile]


class StudySummary(JobView):
    """A study without its result."""

    name: str
    recipe: str
    design: Design
    cohort: str | None
    external_cohort: str | None
    progress: Progress | None
    """Null unless the status is `running`."""
    links: StudyLinks


class StudyJob(StudySummary):
    """A study with its result."""

    result: Study | RegressionStudy | None
    """What `retinome study` writes to study.json; `format` tells the two kinds apart. Null unless
    the status is `succeeded`."""


def to_study_summary(row: StudyRow, signer: UrlSigner) -> StudySummary:
    """Return the list item for `row`. `signer` signs the link to its report."""
    path = f"/v1/studies/{row.id}"
    links = StudyLinks(self=path, report=None)
    if row.job.status == "succeeded":
        links.report = signer.sign_path(f"{path}/report.html")
        links.files, links.files_zip = f"{path}/files", f"{path}/files.zip"
    return StudySummary(
        **get_job_fields(row.job),
        name=row.name,
        recipe=row.recipe,
        design=Design(**row.design),
        cohort=row.cohort_id,
        external_cohort=row.external_cohort_id,
        progress=estimate_progress(row.job),
        links=links,
    )


def to_study_response(
    row: StudyRow, result: Study | RegressionStudy | None, signer: UrlSigner
) -> StudyJob:
    """Return the response for `row` and its `result`. `signer` signs the link to its report."""
    return StudyJob(**dict(to_study_summary(row, signer)), result=result)


def estimate_progress(job: Job) -> Progress | None:
    """Return the progress of `job`, or None unless it is running."""
    if job.status != "running" or job.started_at is None:
        return None
    fraction_complete = job.progress or 0
    remaining_s = None
    if fraction_complete:
        elapsed_s = (get_utc_now() - job.started_at).total_seconds()
        remaining_s = max(0, round(elapsed_s * (1 - fraction_complete) / fraction_complete))
    return Progress(
        done=round(fraction_complete, 3),
        stage=job.progress_note or "Starting",
        seconds_left=remaining_s,
    )
