"""The tables of studies, their results, and the classifier registry."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from retinome.db.models.base import Base, Id, get_utc_now
from retinome.db.models.jobs import Job


class StudyRow(Base):
    """A submitted study. It shares its id with its job, which has the status."""

    __tablename__ = "studies"

    id: Mapped[Id] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str]
    recipe: Mapped[str]
    design: Mapped[dict[str, Any]]
    sheets: Mapped[dict[str, Any]]
    """The original file name of each stored table, by part name."""
    cohort_id: Mapped[Id | None] = mapped_column(ForeignKey("cohorts.id"), index=True)
    external_cohort_id: Mapped[Id | None] = mapped_column(ForeignKey("cohorts.id"), index=True)

    job: Mapped[Job] = relationship(lazy="joined", innerjoin=True)


class StudyResultRow(Base):
    """The `study.json`, the report and the `classifier.json` of a study that succeeded."""

    __tablename__ = "study_outcomes"

    study_id: Mapped[Id] = mapped_column(
        ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True
    )
    findings: Mapped[str]
    report_html: Mapped[str]
    classifier: Mapped[bytes]
    files: Mapped[bytes | None]
    """A zip archive of its predictions, tables and figures; None in a study of 0.1.0."""


class ClassifierRow(Base):
    """A classifier that was activated from a study. It is kept when the study is deleted."""

    __tablename__ = "classifiers"

    name: Mapped[Id] = mapped_column(primary_key=True)
    version: Mapped[str]
    description: Mapped[dict[str, Any]]
    file: Mapped[bytes] = mapped_column(deferred=True)
    study_id: Mapped[Id | None] = mapped_column(ForeignKey("studies.id", ondelete="SET NULL"))
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class RetiredClassifierRow(Base):
    """The name of a bundled or stored classifier that is excluded from new analyses."""

    __tablename__ = "retired_classifiers"

    name: Mapped[Id] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=get_utc_now)
