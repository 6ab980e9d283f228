"""The tables of cohorts, their members and their labels."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from retinome.db.models.analyses import AnalysisId, AnalysisRow
from retinome.db.models.base import Base, Id, generate_id, get_utc_now


class CohortRow(Base):
    """A set of analyses, which were uploaded to it or joined it."""

    __tablename__ = "cohorts"

    id: Mapped[Id] = mapped_column(primary_key=True, default=generate_id)
    name: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    used_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    """When images, labels or a study were last added. The retention period starts then."""
    deleted_at: Mapped[datetime | None]
    """The soft-delete marker, which hides the cohort while its analyses are being deleted."""

    labels: Mapped[LabelsRow | None] = relationship(lazy="joined", viewonly=True)


class MemberRow(Base):
    """One input of a cohort. A rejected input has a failed analysis without files.

    A revision takes over the row of its predecessor.
    """

    __tablename__ = "cohort_members"
    __table_args__ = (
        UniqueConstraint("cohort_id", "fingerprint"),
        Index(None, "cohort_id", "input_id"),
        Index(None, "cohort_id", "name"),
    )

    analysis_id: Mapped[AnalysisId]
    cohort_id: Mapped[Id] = mapped_column(ForeignKey("cohorts.id"), primary_key=True)
    input_id: Mapped[Id] = mapped_column(
        default=lambda context: context.get_current_parameters()["analysis_id"]
    )
    """The first value of `analysis_id`, which identifies and orders the input across revisions."""
    name: Mapped[str]
    """The name by which the labels and the export refer to the input."""
    is_uploaded: Mapped[bool] = mapped_column(default=True)
    """False if the analysis only joined the cohort, whose deletion then keeps it."""
    is_excluded: Mapped[bool] = mapped_column(default=False)
    facts: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """The `ImageMetadataOverrides` of the upload, from which `fingerprint` was computed."""
    fingerprint: Mapped[str | None]
    """A hash of the name, files and overrides, to detect duplicates; null if rejected."""
    label_index: Mapped[int | None]
    """The zero-based row of the cohort's label table that belongs to this analysis."""

    analysis: Mapped[AnalysisRow] = relationship(lazy="joined", innerjoin=True, viewonly=True)


class LabelsRow(Base):
    """The label table of a cohort."""

    __tablename__ = "cohort_labels"

    cohort_id: Mapped[Id] = mapped_column(
        ForeignKey("cohorts.id", ondelete="CASCADE"), primary_key=True
    )
    file_name: Mapped[str]
    columns: Mapped[list[str]]
    rows: Mapped[int]
    images: Mapped[list[str]] = mapped_column(deferred=True)
    """The name of the input that each row was matched to."""
    data: Mapped[bytes] = mapped_column(deferred=True)
    """The uploaded CSV, xlsx or Parquet file."""
