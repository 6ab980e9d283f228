"""Backup of a running service, and restore into each database."""

import shutil
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy
from sqlalchemy import insert, select

from retinome.backend.analyses.results import load_analysis
from retinome.backend.backup import create_backup, restore_backup
from retinome.backend.store import Store, open_store
from retinome.db.migrations import get_schema_revision, upgrade_schema
from retinome.db.models import list_persistent_tables
from retinome.db.models.base import get_utc_now
from retinome.db.table_copy import copy_tables
from retinome.errors import ConflictError, InvalidInputError, NotFoundError
from retinome.settings import Settings
from scripts.record_release import RELEASES_DIRECTORY, extract_release
from testkit.deployment import LONG_LINK_LIFETIME_S, Deployment
from testkit.processes import find_free_port
from testkit.scripted_jobs import ScriptedJob, make_noise_image


def dump_tables(store):
    """Return the reprs of all rows of `store`, by table name."""
    with store.engine.connect() as connection:
        return {
            table.name: set(map(repr, connection.execute(select(table))))
            for table in list_persistent_tables()
        }


@pytest.fixture(scope="module")
def backup(service, tmp_path_factory):
    """The backup directory, a finished analysis, and the id of one that was running."""
    directory = tmp_path_factory.mktemp("backup")
    finished_analysis = service.analyze_image(make_noise_image(seed=5))
    running_job = ScriptedJob(service, "wait").wait_until_started()
    completed_process = service.run_command("backup", directory)
    running_job.release_job()
    assert completed_process.returncode == 0, completed_process.stderr
    return directory, finished_analysis, running_job.id


def test_restore_keeps_results_and_resumes_jobs(service, backup, tmp_path):
    directory, analysis, running_id = backup
    with Deployment(tmp_path, fake_pipeline=True, link_lifetime_s=LONG_LINK_LIFETIME_S) as restored:
        assert restored.run_command("restore", directory).returncode == 0
        restored.execute_sql("UPDATE jobs SET lease_until = created_at WHERE status = 'running'")
        restored.start_server()
        assert restored.get_analysis(analysis["id"]) == analysis
        overlay_url = analysis["links"]["overlay"]
        assert restored.client.get(overlay_url).content == service.client.get(overlay_url).content
        assert restored.wait_until_finished(running_id)["status"] == "succeeded"


def test_backup_round_trip_keeps_all_rows_and_never_overwrites(backup, store, tmp_path):
    directory, analysis, _ = backup
    restore_backup(directory, store)
    create_backup(store, tmp_path / "second backup")
    second_store = open_store(Settings(data_dir=tmp_path / "second store"))
    restore_backup(tmp_path / "second backup", second_store)
    assert dump_tables(second_store) == dump_tables(store)
    restored_result = load_analysis(second_store, analysis["id"]).result
    assert restored_result.model_dump(mode="json") == analysis["result"]
    with pytest.raises(ConflictError):
        restore_backup(directory, store)
    with pytest.raises(ConflictError):
        create_backup(store, directory)
    second_store.engine.dispose()


def test_create_backup_rejects_wrong_database_or_storage(service, backup, store, tmp_path):
    with pytest.raises(InvalidInputError, match="empty"):
        create_backup(store, tmp_path / "no rows")
    settings = Settings(**service.settings, storage_url=str(tmp_path / "wrong storage"))
    misconfigured_store = open_store(settings)
    with pytest.raises(NotFoundError, match="missing"):
        create_backup(misconfigured_store, tmp_path / "no files")
    misconfigured_store.engine.dispose()
    with pytest.raises(InvalidInputError, match="no finished backup"):
        restore_backup(tmp_path / "no files", store)


def test_restore_backup_reports_missing_files(backup, store, tmp_path, caplog):
    directory, analysis, _ = backup
    incomplete_copy = tmp_path / "copy"
    shutil.copytree(directory, incomplete_copy, ignore=shutil.ignore_patterns("files"))
    with pytest.raises(NotFoundError, match="missing"):
        restore_backup(incomplete_copy, store)
    ignore_analysis = shutil.ignore_patterns(analysis["id"])
    shutil.copytree(directory, incomplete_copy, ignore=ignore_analysis, dirs_exist_ok=True)
    assert restore_backup(incomplete_copy, store) > 1
    assert analysis["id"] in caplog.text


def dump_sqlite_rows(path):
    """Return the set of INSERT statements that would rebuild the rows of the database `path`."""
    with closing(sqlite3.connect(path)) as connection:
        return {line for line in connection.iterdump() if line.startswith("INSERT")}


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_backup_of_earlier_release_leaves_it_unchanged(database, tmp_path, request):
    expected = extract_release(RELEASES_DIRECTORY / "0.1.0.zip", tmp_path / "old")
    expected_rows = dump_sqlite_rows(tmp_path / "old/data/retinome.db")
    settings = {}
    if database == "postgresql":
        url = request.getfixturevalue("postgres").create_database()
        # A backup does not connect to the broker.
        settings["database_url"] = f"{url}?options=-c%20timezone%3DAsia/Tokyo"
        settings["broker_url"] = f"redis://127.0.0.1:{find_free_port()}"
    with Deployment(tmp_path / "old", **settings) as service:
        if database == "postgresql":
            url_settings = Settings(data_dir=tmp_path / "old/data", database_url=url)
            engines = (
                Store(Settings(data_dir=tmp_path / "old/data")).engine,
                Store(url_settings).engine,
            )
            upgrade_schema(engines[1], "0003")
            with engines[0].connect() as source, engines[1].begin() as target:
                copy_tables(source, target)
            for engine in engines:
                engine.dispose()
        completed_process = service.run_command("backup", tmp_path / "backup")
        assert completed_process.returncode == 0, completed_process.stderr
        with service.store.engine.connect() as connection:
            assert get_schema_revision(connection) == "0003"
    assert dump_sqlite_rows(tmp_path / "old/data/retinome.db") == expected_rows
    assert dump_sqlite_rows(tmp_path / "backup/retinome.db") == expected_rows
    restored_store = open_store(Settings(data_dir=tmp_path / "new"))
    restore_backup(tmp_path / "backup", restored_store)
    assert load_analysis(restored_store, expected["ids"]["explained"]).result.predictions
    restored_store.engine.dispose()


@pytest.mark.parametrize("table_name", ["analyses", "studies"])
def test_create_backup_copies_other_files_and_fails_on_missing_upload(table_name, tmp_path):
    extract_release(RELEASES_DIRECTORY / "0.1.0.zip", tmp_path / "old")
    with Deployment(tmp_path / "old") as service:
        [(job_id,)] = service.execute_sql(f"SELECT min(id) FROM {table_name}")
        service.store.storage.remove(job_id)
        with pytest.raises(NotFoundError, match=job_id):
            create_backup(service.store, tmp_path / "backup")
        job_count = create_backup(service.store, tmp_path / "allowed", allow_missing=True)
        copied_prefixes = {path.name for path in (tmp_path / "backup/files").iterdir()}
        assert copied_prefixes == service.list_storage_prefixes()
    restored_store = open_store(Settings(data_dir=tmp_path / "new"))
    assert restore_backup(tmp_path / "backup", restored_store) == job_count
    restored_store.engine.dispose()


def test_backup_keeps_rows_of_every_table(store, tmp_path):
    """One row for each table of the models, so that a new table or column type is covered."""
    values_by_type = {
        sqlalchemy.String: "x",
        sqlalchemy.Integer: 1,
        sqlalchemy.Float: 0.5,
        sqlalchemy.Boolean: True,
        sqlalchemy.LargeBinary: bytes(range(256)),
        sqlalchemy.JSON: ["table"],
        sqlalchemy.TypeDecorator: get_utc_now(),
    }

    def make_value(column):
        return next(
            value for kind, value in values_by_type.items() if isinstance(column.type, kind)
        )

    with store.engine.begin() as connection:
        for table in list_persistent_tables():
            if table.name == "pending_visits":  # A restore processes these rows.
                continue
            row = {column.name: make_value(column) for column in table.c}
            connection.execute(insert(table), row)
    store.storage.write("x", {"table": b"data"})
    create_backup(store, tmp_path / "backup")
    restored_store = open_store(Settings(data_dir=tmp_path / "new"))
    restore_backup(tmp_path / "backup", restored_store)
    assert dump_tables(restored_store) == dump_tables(store)
    restored_store.engine.dispose()
