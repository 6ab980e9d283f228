"""Alembic entry point: `retinome migrate` passes a connection; the `alembic` command does not."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import Connection, TypeDecorator

from retinome.db.engine import create_database_engine, suspend_timeout
from retinome.db.models import Base
from retinome.settings import Settings


def render_item(kind: str, item: Any, _: object) -> str | Literal[False]:
    """Render a TypeDecorator as its base type, so that migrations do not import the models."""
    return f"sa.{item.impl!r}" if kind == "type" and isinstance(item, TypeDecorator) else False


def run_migrations(connection: Connection) -> None:
    """Run the requested Alembic operation on `connection`."""
    context.configure(connection=connection, target_metadata=Base.metadata, render_item=render_item)
    context.run_migrations()


if caller_connection := context.config.attributes.get("connection"):
    run_migrations(caller_connection)
else:
    engine = create_database_engine(Settings())
    with engine.begin() as new_connection, suspend_timeout(new_connection):
        run_migrations(new_connection)
