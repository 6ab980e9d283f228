"""The request and response models of /v1/comparisons."""

from datetime import datetime
from typing import Annotated

from pydantic import ConfigDict, Field

from retinome.base_schema import Schema
from retinome.comparison.schemas import Comparison, Registration
from retinome.db.models.comparisons import ComparisonRow
from retinome_api.signed_urls import UrlSigner

_AnalysisId = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class NewComparison(Schema):
    """The request to compare two succeeded analyses of one modality."""

    model_config = ConfigDict(extra="forbid")

    baseline: _AnalysisId
    """The `id` of the earlier analysis."""
    follow_up: _AnalysisId
    """The `id` of the later analysis."""


class ComparisonLinks(Schema):
    """Paths on this server. The images are signed, and need no key until `expires_at`."""

    self: str
    baseline_image: str
    aligned_image: str | None
    """The follow-up in the baseline's pixel grid; null if the images did not register."""
    change_map: str | None
    expires_at: datetime


class ComparisonSummary(Schema):
    """A comparison without its measurements."""

    id: str
    baseline: str
    follow_up: str
    created_at: datetime
    registration: Registration


class StoredComparison(Comparison, ComparisonSummary):
    """The change between two analyses, in the retina that both show."""

    links: ComparisonLinks


def to_comparison_summary(row: ComparisonRow) -> ComparisonSummary:
    """Return the list item of `row`."""
    return ComparisonSummary(
        id=row.id,
        baseline=row.baseline_id,
        follow_up=row.follow_up_id,
        created_at=row.created_at,
        registration=Registration.model_validate(row.registration),
    )


def to_comparison_response(row: ComparisonRow, signer: UrlSigner) -> StoredComparison:
    """Return the whole comparison of `row`, with links that `signer` signs."""
    comparison, path = Comparison.model_validate_json(row.document), f"/v1/comparisons/{row.id}"
    aligned_image, change_map = (
        signer.sign_path(f"{path}/{name}") if comparison.registration.succeeded else None
        for name in ("aligned.png", "change_map.png")
    )
    links = ComparisonLinks(
        self=path,
        baseline_image=signer.sign_path(f"/v1/analyses/{row.baseline_id}/image.png"),
        aligned_image=aligned_image,
        change_map=change_map,
        expires_at=signer.expires_at,
    )
    return StoredComparison(**dict(to_comparison_summary(row)) | dict(comparison), links=links)
