"""Bulk inserts of tuples, which are several times faster than inserts through the ORM."""

from collections.abc import Mapping
from functools import cache

from sqlalchemy import Dialect
from sqlalchemy.orm import Session

from retinome.db.models.base import Base

Rows = list[tuple[object, ...]]


def insert_many(session: Session, rows_by_model: Mapping[type[Base], Rows]) -> None:
    """Insert `rows_by_model`. Each tuple has a value for every column, in the table's order."""
    connection = session.connection()
    nonempty_rows = {model: rows for model, rows in rows_by_model.items() if rows}
    if connection.dialect.name == "sqlite":
        for model, rows in nonempty_rows.items():
            placeholders = ", ".join("?" * len(rows[0]))
            connection.exec_driver_sql(f"{_format_insert(model)} VALUES ({placeholders})", rows)
        return
    columns = (
        list(column) for rows in nonempty_rows.values() for column in zip(*rows, strict=True)
    )
    statement = _build_unnest_insert(connection.dialect, *nonempty_rows)
    connection.exec_driver_sql(statement, tuple(columns))


@cache
def _build_unnest_insert(dialect: Dialect, *models: type[Base]) -> str:
    """Return PostgreSQL that fills all `models` in one round trip, from an array per column."""
    clauses = []
    for model in models:
        type_names = (
            column.type.compile(dialect).split(" COLLATE")[0] for column in model.__table__.c
        )
        placeholders = ", ".join(f"%b::{type_name}[]" for type_name in type_names)
        insert = f"{_format_insert(model)} SELECT * FROM unnest({placeholders})"
        clauses.append(f"into_{model.__tablename__} AS ({insert})")
    return f"WITH {', '.join(clauses)} SELECT 1"


def _format_insert(model: type[Base]) -> str:
    return f"INSERT INTO {model.__tablename__} ({', '.join(model.__table__.c.keys())})"
