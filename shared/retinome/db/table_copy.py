"""Copying of all rows between two databases that have the same schema revision."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, MetaData, Table, event, insert, select

from retinome.db.engine import suspend_timeout
from retinome.db.models import list_persistent_tables

_BATCH_SIZE = 500


@contextmanager
def open_snapshot(engine: Engine) -> Iterator[Connection]:
    """Yield a connection without a timeout, whose reads all see one consistent snapshot."""
    with engine.connect() as connection, suspend_timeout(connection):
        is_sqlite = engine.dialect.name == "sqlite"
        connection.exec_driver_sql(
            "BEGIN" if is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        )
        yield connection


def is_database_empty(connection: Connection) -> bool:
    """Return True if no table of persistent data has a row."""
    tables = _reflect_tables(connection)
    return not any(connection.execute(select(table).limit(1)).first() for table in tables)


def copy_tables(source: Connection, target: Connection) -> None:
    """Insert the persistent data of `source` into the empty `target`."""
    for table in _reflect_tables(target):
        # Ids sort by time, so a job is inserted after the one that its `after_id` refers to.
        query = select(table).order_by(*table.primary_key)
        result = source.execute(query.execution_options(yield_per=_BATCH_SIZE))
        for rows in result.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])


def _reflect_tables(connection: Connection) -> list[Table]:
    """Return the persistent tables in dependency order, with the columns of the stored revision.

    This relies on migrations only adding tables and columns.
    """
    model_tables = {table.name: table for table in list_persistent_tables()}
    metadata = MetaData()

    @event.listens_for(metadata, "column_reflect")
    def use_model_type(_: object, table: Table, column: dict[str, Any]) -> None:
        # The models' types convert values between the databases, such as times to UTC.
        model_columns = model_tables[table.name].c
        if column["name"] in model_columns:
            column["type"] = model_columns[column["name"]].type

    metadata.reflect(connection, only=lambda name, _: name in model_tables)
    return metadata.sorted_tables
