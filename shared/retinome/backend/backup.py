"""Backup and restore of a whole store, for any combination of database and storage.

A backup has the layout of the embedded service's data directory: a SQLite database and a `files`
directory. Its schema revision is its format version, so any later release can restore it.
"""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, delete, inspect, select
from sqlalchemy.orm import Session

from retinome.backend.chains import unlink_revision
from retinome.backend.store import Store
from retinome.backend.visit_backfill import backfill_visits
from retinome.db.engine import create_sqlite_engine, suspend_timeout
from retinome.db.migrations import get_schema_revision, is_schema_current, upgrade_schema
from retinome.db.models.analyses import AnalysisRow
from retinome.db.models.jobs import Job
from retinome.db.models.studies import StudyRow
from retinome.db.models.table_jobs import TABLE_PART, TableJobRow
from retinome.db.table_copy import copy_tables, is_database_empty, open_snapshot
from retinome.errors import ConflictError, InvalidInputError, NotFoundError
from retinome.storage.base import Storage
from retinome.storage.local import LocalStorage

log = logging.getLogger(__name__)

_DATABASE_FILE_NAME = "retinome.db"
_SETTINGS_HINT = "Run this command with the service's RETINOME_* settings."


def create_backup(store: Store, directory: Path, *, allow_missing: bool = False) -> int:
    """Copy `store` into the empty `directory`, and return the number of jobs copied.

    `store` is only read, so the service may keep running. The backup has its schema revision,
    which may be an earlier release's. If some uploads are missing, the backup is finished without
    them, and NotFoundError is then raised unless `allow_missing`.
    """
    if directory.exists() and any(directory.iterdir()):
        raise ConflictError(f"The backup directory {directory} is not empty. Pass a new directory.")
    partial_path = directory / "partial.db"
    revision = _copy_database(store.engine, partial_path)
    with _open_database(partial_path, revision) as engine, engine.begin() as target:
        backup_storage = LocalStorage(directory / "files")
        copied_ids = _copy_files(target, store.storage, backup_storage)
        # A job that was deleted after the snapshot may lack its files, so it is left out.
        with open_snapshot(store.engine) as source:
            deleted_ids = copied_ids - set(source.scalars(select(Job.id)))
        _delete_jobs(target, backup_storage, deleted_ids)
        incomplete_ids = _check_uploads(target, backup_storage, _SETTINGS_HINT)
    partial_path.rename(directory / _DATABASE_FILE_NAME)
    job_count = len(copied_ids - deleted_ids)
    if incomplete_ids and not allow_missing:
        raise NotFoundError(
            f"The uploaded files of {len(incomplete_ids):,} of {job_count:,} jobs are missing, "
            f"such as {incomplete_ids[0]}. {directory} has everything else, and can be restored. "
            "Recover the files, delete those jobs, or pass --allow-missing."
        )
    return job_count


def restore_backup(directory: Path, store: Store) -> int:
    """Copy the backup in `directory` into the empty `store`, and return the number of jobs."""
    backup_path = directory / _DATABASE_FILE_NAME
    if not backup_path.exists():
        raise InvalidInputError(
            f"{directory} contains no finished backup: {_DATABASE_FILE_NAME} is missing."
        )
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        store.engine.connect() as target,
        suspend_timeout(target),
        target.begin(),
    ):
        if not is_database_empty(target):
            raise ConflictError("The database already contains data. Restore into an empty one.")
        # An older backup needs a migration, which must not modify the backup itself.
        copy_path = Path(temporary_directory, _DATABASE_FILE_NAME)
        shutil.copyfile(backup_path, copy_path)
        with _open_database(copy_path, "head") as engine, engine.connect() as source:
            backup_storage = LocalStorage(directory / "files")
            backfill_visits(engine, backup_storage)
            _check_uploads(source, backup_storage, "Restore from a complete copy of the backup.")
            copy_tables(source, target)
            return len(_copy_files(source, backup_storage, store.storage))


@contextmanager
def _open_database(path: Path, revision: str) -> Iterator[Engine]:
    """Yield an engine for the SQLite file `path`, after upgrading it to `revision`."""
    engine = create_sqlite_engine(path)
    try:
        upgrade_schema(engine, revision)
        yield engine
    finally:
        engine.dispose()


def _copy_database(source_engine: Engine, path: Path) -> str:
    """Copy a snapshot of `source_engine` to the new SQLite file `path`, and return its revision."""
    with open_snapshot(source_engine) as source:
        is_schema_current(source)  # Raises for the schema of a later release.
        revision = get_schema_revision(source)
        if revision is None or is_database_empty(source):
            raise InvalidInputError(
                f"The database {source_engine.url.database} is empty, so it may be the wrong one. "
                f"{_SETTINGS_HINT}"
            )
        with _open_database(path, revision) as engine, engine.begin() as target:
            copy_tables(source, target)
    return revision


def _delete_jobs(connection: Connection, storage: Storage, job_ids: set[str]) -> None:
    can_use_models = is_schema_current(connection)
    with Session(connection) as session:
        for job_id in sorted(job_ids, reverse=True):
            if can_use_models:
                unlink_revision(session, job_id)
            connection.execute(delete(Job).where(Job.id == job_id))
            storage.remove(job_id)


def _list_expected_files(connection: Connection) -> dict[str, list[str]]:
    """Return the names of the stored files of each job that has any, by its id."""
    queries = (select(AnalysisRow.id, AnalysisRow.parts), select(StudyRow.id, StudyRow.sheets))
    names_by_id = {
        job_id: list(names)
        for query in queries
        for job_id, names in connection.execute(query)
        if names
    }
    if inspect(connection).has_table(TableJobRow.__tablename__):
        names_by_id |= {
            job_id: [TABLE_PART] for job_id in connection.scalars(select(TableJobRow.id))
        }
    return names_by_id


def _check_uploads(connection: Connection, storage: Storage, hint: str) -> list[str]:
    """Log and return the ids of the jobs whose uploads are not all in `storage`.

    Raises NotFoundError if it has none of any job, since `storage` is then the wrong one.
    """
    names_by_id = _list_expected_files(connection)
    incomplete_ids = [
        job_id
        for job_id, names in names_by_id.items()
        if not set(names).issubset(storage.list_names(job_id))
    ]
    if incomplete_ids and not any(map(storage.list_names, names_by_id)):
        raise NotFoundError(f"The uploaded files of all jobs are missing. {hint}")
    for job_id in incomplete_ids:
        log.warning(
            "An uploaded file of job %s is missing.", job_id, extra={"event": "upload_missing"}
        )
    return incomplete_ids


def _copy_files(connection: Connection, source: Storage, target: Storage) -> set[str]:
    """Copy the files of every job that `connection` sees, and return the jobs' ids."""
    job_ids = set(connection.scalars(select(Job.id)))
    for job_id in job_ids:
        try:
            files = {name: source.read(job_id, name) for name in source.list_names(job_id)}
        except NotFoundError:  # The job is being deleted.
            continue
        if files:
            target.write(job_id, files)
    return job_ids
