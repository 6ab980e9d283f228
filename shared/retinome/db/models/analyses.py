"""The tables of analyses and their results. docs/operations.md has example queries."""

from datetime import datetime
from typing import Annotated, Any

from sqlalchemy import JSON, ForeignKey, Index, Text, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from retinome.constants import Eye, Modality
from retinome.db.models.base import Base, Id
from retinome.db.models.jobs import Job
from retinome.request_metadata import Visit
from retinome.timestamps import to_utc

AnalysisId = Annotated[
    Id, mapped_column(ForeignKey("analyses.id", ondelete="CASCADE"), primary_key=True)
]
# WITHOUT ROWID halves SQLite's storage for narrow rows that are read only by primary key.
_WITHOUT_ROWID = {"sqlite_with_rowid": False}


class AnalysisRow(Base):
    """A submitted analysis. It shares its id with its job, which has the status."""

    __tablename__ = "analyses"
    __table_args__ = (
        UniqueConstraint("sender", "idempotency_key"),
        Index(None, "reference", "id"),
        Index(None, "modality", "id"),
        Index(None, "patient_id", "patient_id_issuer", "id"),
        # A page is in order of id. An index that began with the time would make it a full sort.
        # On SQLite it is partial, or the planner would prefer the narrower primary key.
        Index(
            None,
            "id",
            "acquired_at_utc",
            "eye",
            "gradable",
            sqlite_where=text("superseded_by IS NULL"),
        ),
    )

    id: Mapped[Id] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    sender: Mapped[str]
    reference: Mapped[str | None]
    file_name: Mapped[str | None]
    parts: Mapped[list[str]]
    """The names of the files under the job's storage prefix."""
    facts: Mapped[dict[str, Any]]
    """The submitted `ImageMetadataOverrides`."""
    idempotency_key: Mapped[str | None]
    fingerprint: Mapped[str | None]
    modality: Mapped[Modality | None] = mapped_column(Text)
    eye: Mapped[Eye | None] = mapped_column(Text)
    gradable: Mapped[bool | None]
    patient_id: Mapped[str | None]
    patient_id_issuer: Mapped[str | None]
    acquired_at: Mapped[str | None]
    """ISO 8601 text, with the precision and the UTC offset that it was given in."""
    acquired_at_utc: Mapped[datetime | None]
    """`acquired_at` as an instant, for filtering and ordering."""
    # No foreign keys: an analysis stays superseded when its successor is deleted, and vice versa.
    supersedes: Mapped[Id | None]
    superseded_by: Mapped[Id | None]
    original_id: Mapped[Id | None] = mapped_column(index=True)
    """For a revision, the analysis that started its chain; otherwise null."""
    revision_id: Mapped[Id | None]
    """The revision of this analysis that was submitted last, whatever its status."""
    predecessors: Mapped[list[dict[str, str]] | None] = mapped_column(JSON(none_as_null=True))
    """A `Predecessor` for each set of DICOM results that this analysis supersedes."""

    job: Mapped[Job] = relationship(lazy="joined", innerjoin=True)
    instances: Mapped[list[InstanceRow]] = relationship(
        lazy="selectin", order_by="InstanceRow.part", passive_deletes="all"
    )

    @property
    def chain_id(self) -> str:
        """The id that all revisions of one analysis share."""
        return self.original_id or self.id

    @property
    def visit(self) -> Visit:
        """The patient and the acquisition time, which may have been set after the result."""
        return Visit.model_validate(self, from_attributes=True)

    def set_visit(self, visit: Visit) -> None:
        """Set the patient and acquisition time columns from `visit`."""
        self.patient_id, self.patient_id_issuer = visit.patient_id, visit.patient_id_issuer
        self.acquired_at = visit.acquired_at
        self.acquired_at_utc = to_utc(visit.acquired_at) if visit.acquired_at else None


class InstanceRow(Base):
    """An input file in DICOM format."""

    __tablename__ = "dicom_instances"
    __table_args__ = (UniqueConstraint("study_uid", "arrival"),)

    analysis_id: Mapped[AnalysisId]
    part: Mapped[str] = mapped_column(primary_key=True)
    study_uid: Mapped[str]
    instance_uid: Mapped[str] = mapped_column(index=True)
    arrival: Mapped[int | None]
    """The sequence number within the study for STOW-RS and C-STORE; null for an upload."""


class PendingVisitRow(Base):
    """An analysis of an earlier release, whose DICOM header has yet to be read for its patient."""

    __tablename__ = "pending_visits"

    analysis_id: Mapped[AnalysisId]


class ResultJsonRow(Base):
    """The whole `Result` as JSON. The tables after `masks` denormalize it for SQL queries."""

    __tablename__ = "results"

    analysis_id: Mapped[AnalysisId]
    document: Mapped[str]


class MaskRow(Base):
    """A compressed mask. It is small, and in the database it commits with its result."""

    __tablename__ = "masks"

    analysis_id: Mapped[AnalysisId]
    structure: Mapped[str] = mapped_column(primary_key=True)
    height: Mapped[int]
    width: Mapped[int]
    bits: Mapped[bytes]


class ThumbnailRow(Base):
    """A reduced copy of the image, so that a list need not decode its uploads."""

    __tablename__ = "thumbnails"

    analysis_id: Mapped[AnalysisId]
    jpeg: Mapped[bytes]


class BiomarkerRow(Base):
    """A biomarker's value. An unavailable biomarker has no row."""

    __tablename__ = "biomarkers"
    __table_args__ = _WITHOUT_ROWID

    analysis_id: Mapped[AnalysisId]
    name: Mapped[Id] = mapped_column(primary_key=True)
    value: Mapped[float]


class PredictionRow(Base):
    """The probability that one classifier assigns to one class."""

    __tablename__ = "predictions"
    __table_args__ = _WITHOUT_ROWID

    analysis_id: Mapped[AnalysisId]
    classifier: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str] = mapped_column(primary_key=True)
    probability: Mapped[float]


class EstimateRow(Base):
    """One regressor's estimate of its outcome, with the 95% prediction interval."""

    __tablename__ = "estimates"
    __table_args__ = _WITHOUT_ROWID

    analysis_id: Mapped[AnalysisId]
    classifier: Mapped[str] = mapped_column(primary_key=True)
    outcome: Mapped[str]
    value: Mapped[float]
    low: Mapped[float]
    high: Mapped[float]


class ExplanationRow(Base):
    """The base value and the output of the SHAP explanation of a prediction or an estimate."""

    __tablename__ = "explanations"
    __table_args__ = _WITHOUT_ROWID

    analysis_id: Mapped[AnalysisId]
    classifier: Mapped[str] = mapped_column(primary_key=True)
    label: Mapped[str]
    against: Mapped[str | None]
    space: Mapped[str]
    base_value: Mapped[float]
    output: Mapped[float]


class ContributionRow(Base):
    """The SHAP value of one biomarker in an explanation."""

    __tablename__ = "contributions"
    __table_args__ = _WITHOUT_ROWID

    analysis_id: Mapped[AnalysisId]
    classifier: Mapped[str] = mapped_column(primary_key=True)
    biomarker: Mapped[Id] = mapped_column(primary_key=True)
    value: Mapped[float | None]
    shap: Mapped[float]
