"""The ORM models. Importing a module here registers its tables for migrations and backups."""

from sqlalchemy import Table

from retinome.db.models import (
    analyses,
    auth,
    cohorts,
    comparisons,
    jobs,
    studies,
    table_jobs,
    workers,
)
from retinome.db.models.base import Base

__all__ = [
    "Base",
    "analyses",
    "auth",
    "cohorts",
    "comparisons",
    "jobs",
    "list_persistent_tables",
    "studies",
    "table_jobs",
    "workers",
]


def list_persistent_tables() -> list[Table]:
    """Return the tables that a backup holds, in dependency order: all but the worker registry."""
    return [table for table in Base.metadata.sorted_tables if table.name != "workers"]
