"""The declarative base, with the id format, timestamps and constraint names of all tables."""

import secrets
import time
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

from sqlalchemy import JSON, DateTime, Dialect, Double, MetaData, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase

Id = Annotated[str, "id"]


def generate_id() -> str:
    """Return 32 hex digits that sort by time, which suits B-tree indexes and pagination cursors."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def get_utc_now() -> datetime:
    """Return the current time, timezone-aware in UTC."""
    return datetime.now(UTC)


class _UtcDateTime(TypeDecorator[datetime]):
    """Loads as UTC: SQLite stores no time zone, and PostgreSQL returns the server's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    """The base class of all ORM models."""

    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        Id: Text().with_variant(Text(collation="C"), "postgresql"),
        str: Text,
        float: Double,
        datetime: _UtcDateTime,
        dict[str, Any]: JSON,
        list[str]: JSON,
    }
