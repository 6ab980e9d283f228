"""The request and response models of /v1/cohorts."""

from collections.abc import Mapping
from datetime import datetime

from pydantic import ConfigDict, Field

from retinome.backend.cohorts.deletion import get_expiry_time
from retinome.backend.cohorts.scores import ImageScores
from retinome.backend.table_sources import ResourceId
from retinome.base_schema import Schema
from retinome.db.models.cohorts import CohortRow, MemberRow
from retinome.settings import Settings
from retinome_api.schemas.analyses import AnalysisSummary, to_analysis_summary


class NewCohort(Schema):
    """The request to create a cohort."""

    model_config = ConfigDict(extra="forbid")

    name: str | None = Field(None, max_length=200, pattern=r"^[^\x00]*$", examples=["MS, 2026"])


class Counts(Schema):
    """The cohort's inputs by status. All have finished when `queued` and `running` are 0.

    An input with an unfinished revision has the status of that revision.
    """

    total: int = 0
    queued: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    """Includes the inputs that were rejected at upload."""
    canceled: int = 0
    ungradable: int = 0
    """A subset of `succeeded`."""
    failed_revisions: int = 0
    """The inputs whose last revision or re-analysis failed. They keep their earlier result."""
    excluded: int = 0
    """The inputs that are excluded. No other count includes them."""


class Labels(Schema):
    """A summary of the cohort's label table."""

    file_name: str
    columns: list[str]
    rows: int


class CohortLinks(Schema):
    """Paths on this server. They require a key."""

    self: str
    analyses: str
    csv: str
    parquet: str
    dictionary: str


class Cohort(Schema):
    """A set of analyses with an optional label table."""

    id: str
    name: str | None
    counts: Counts
    labels: Labels | None
    created_at: datetime
    expires_at: datetime | None
    """When retention deletes the cohort. Adding images, labels or a study postpones this."""
    links: CohortLinks


class CohortAnalysis(AnalysisSummary):
    """An analysis in a cohort's list, with the scores by which to rank it for review."""

    name: str
    """The name by which the cohort's labels and export refer to it."""
    excluded: bool
    """Whether it is left out of the cohort's counts, export and studies."""
    quality_score: float | None = None
    """From 0 to 1, higher is better; null without a result, or if the image was not scored."""
    outlier_score: float | None = None
    """The largest robust z-score of a few biomarkers among the cohort's gradable images of the
    same modality; null without a result, or with under eight such images."""
    outlier_biomarker: str | None = None
    """The biomarker that has `outlier_score`."""
    is_outlier: bool = False
    """True if `outlier_score` is 3.5 or more."""


class Added(Schema):
    """The result of an upload to a cohort."""

    cohort: Cohort
    items: list[AnalysisSummary]
    """One for each input, in upload order. A rejected input has the status `failed`."""


class NewMembers(Schema):
    """The request to add existing analyses to a cohort."""

    model_config = ConfigDict(extra="forbid")

    analysis_ids: list[ResourceId] = Field(min_length=1, max_length=1000)


class MemberUpdate(Schema):
    """The request to exclude a member from its cohort, or to include it again."""

    model_config = ConfigDict(extra="forbid")

    excluded: bool


class Membership(Schema):
    """A cohort that an analysis is in."""

    id: str
    name: str | None
    excluded: bool


def to_cohort_analysis(row: MemberRow, scores: ImageScores | None) -> CohortAnalysis:
    """Return the list item of `row`. `scores` is None if it has no result."""
    quality, outlier = scores or ImageScores()
    return CohortAnalysis(
        **dict(to_analysis_summary(row.analysis)),
        name=row.name,
        excluded=row.is_excluded,
        quality_score=quality,
        outlier_score=outlier.value if outlier else None,
        outlier_biomarker=outlier.biomarker if outlier else None,
        is_outlier=bool(outlier and outlier.is_outlier),
    )


def to_cohort_response(row: CohortRow, counts: Mapping[str, int], settings: Settings) -> Cohort:
    """Return the response for `row`. `counts` holds values for the fields of `Counts`."""
    path = f"/v1/cohorts/{row.id}"
    return Cohort(
        id=row.id,
        name=row.name,
        counts=Counts(**counts),
        labels=Labels.model_validate(row.labels, from_attributes=True) if row.labels else None,
        created_at=row.created_at,
        expires_at=get_expiry_time(row, settings),
        links=CohortLinks(
            self=path,
            analyses=f"{path}/analyses",
            csv=f"{path}/biomarkers.csv",
            parquet=f"{path}/biomarkers.parquet",
            dictionary=f"{path}/dictionary.csv",
        ),
    )
