"""Creation and configuration of SQLite and PostgreSQL engines."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import OperationalError

from retinome.settings import Settings

log = logging.getLogger(__name__)

_SQLITE_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
_SQLITE_BUSY_TIMEOUT_S = 30
_SQLITE_CHECKPOINT_TIMEOUT_S = 1


def create_database_engine(settings: Settings) -> Engine:
    """Return an engine for `settings.database_url`, which defaults to SQLite in `data_dir`."""
    if settings.database_url is None:
        return create_sqlite_engine(settings.data_dir / "retinome.db")
    url = make_url(settings.database_url)
    if url.get_backend_name() == "sqlite":
        return create_sqlite_engine(Path(url.database or ""))
    from retinome.db.postgresql import create_postgresql_engine  # The driver is slow to import.

    return create_postgresql_engine(url, settings.database_timeout_s)


@contextmanager
def suspend_timeout(connection: Connection) -> Iterator[None]:
    """Let the statements of `connection` exceed `database_timeout_s` until the block exits."""
    driver_connection: Any = connection.connection.driver_connection
    if connection.dialect.name == "sqlite":
        yield
        return
    timeout_s, driver_connection.timeout_s = driver_connection.timeout_s, None
    try:
        yield
    finally:
        driver_connection.timeout_s = timeout_s


def create_sqlite_engine(path: Path) -> Engine:
    """Return an engine for the SQLite file `path`, creating it with owner-only permissions."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    url = make_url("sqlite://").set(database=str(path.resolve()))
    engine = create_engine(
        url, hide_parameters=True, connect_args={"timeout": _SQLITE_BUSY_TIMEOUT_S}
    )

    @event.listens_for(engine, "connect")
    def set_pragmas(connection: Any, _: object) -> None:
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def truncate_write_ahead_log(engine: Engine) -> None:
    """Truncate SQLite's write-ahead log, which keeps copies of deleted rows until then.

    `secure_delete` zeroes those rows only in the current pages. Does nothing on PostgreSQL.
    """
    if engine.dialect.name != "sqlite":
        return
    with engine.connect() as connection:
        # A checkpoint blocks writers, so it must not wait for a long reader such as a backup.
        connection.exec_driver_sql(f"PRAGMA busy_timeout={_SQLITE_CHECKPOINT_TIMEOUT_S * 1000}")
        try:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        except OperationalError:
            fields = {"event": "wal_truncation_failed"}
            log.warning("write-ahead log not truncated", extra=fields, exc_info=True)
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_SQLITE_BUSY_TIMEOUT_S * 1000}")
