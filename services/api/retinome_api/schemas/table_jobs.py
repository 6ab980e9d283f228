"""The response models of /v1/associations and /v1/reference-fits."""

from typing import Annotated

from fastapi import Path, Query

from retinome.base_schema import Schema
from retinome.studies.associations.schemas import AssociationDesign, Associations
from retinome.studies.reference_fit.schemas import RangeSummary, ReferenceDesign
from retinome_api.schemas.common import JobView
from retinome_api.schemas.studies import Progress

JobId = Annotated[str, Path(description="The `id` that the submission returned.")]
CohortFilter = Annotated[str | None, Query(description="The id of the job's cohort.")]


class TableJobLinks(Schema):
    """Paths on this server. A browser opens a signed one without a key until it expires."""

    self: str
    report: str | None
    """Signed; null unless the status is `succeeded`."""
    files: dict[str, str]
    """Signed, by file name; empty unless the status is `succeeded`."""


class TableJobView(JobView):
    """The base model of a job on a table or a cohort."""

    cohort: str | None
    progress: Progress | None
    """Null unless the status is `running`."""
    links: TableJobLinks


class AssociationSummary(TableJobView):
    """A job for associations, without its result."""

    design: AssociationDesign


class AssociationJob(AssociationSummary):
    """A job for associations, with its result."""

    result: Associations | None
    """The content of associations.json. Null unless the status is `succeeded`."""


class ReferenceFitSummary(TableJobView):
    """The fit of a reference range, without its result."""

    design: ReferenceDesign


class ReferenceFitJob(ReferenceFitSummary):
    """The fit of a reference range, with its result."""

    result: RangeSummary | None
    """Null unless the status is `succeeded`."""
