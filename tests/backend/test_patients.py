"""The patients of analyses that 0.1.0 stored, and the data that outlives a deletion."""

import shutil

import pytest
from minio import Minio
from sqlalchemy import select

from retinome.backend.analyses.repository import get_analysis
from retinome.backend.audit import Actor
from retinome.backend.backup import restore_backup
from retinome.backend.patients.deletion import delete_patient
from retinome.backend.store import open_store
from retinome.db.engine import create_sqlite_engine
from retinome.db.models.cohorts import MemberRow
from retinome.db.models.studies import ClassifierRow
from retinome.request_metadata import Visit
from retinome.settings import Settings
from retinome.storage.factory import open_storage
from scripts.record_release import CLASSIFIER_NAME, RELEASES_DIRECTORY, extract_release
from tests.backend.test_migrations import read_rows, recreate_database

HEADER_VISIT = Visit(patient_id="P-0042", acquired_at="2024-05-17T09:30:00")


@pytest.fixture
def release_ids(tmp_path):
    """The analysis ids of release 0.1.0, whose data directory is `tmp_path`/old/data."""
    return extract_release(RELEASES_DIRECTORY / "0.1.0.zip", tmp_path / "old")["ids"]


def read_visit(store, analysis_id):
    with store.transaction() as session:
        return get_analysis(session, analysis_id).visit


def test_open_store_backfills_visit_once_file_is_present(release_ids, store, tmp_path):
    release_engine = create_sqlite_engine(tmp_path / "old/data/retinome.db")
    with release_engine.connect() as connection:
        rows = read_rows(connection)
    release_engine.dispose()
    recreate_database(store.engine, rows.pop("alembic_version")[0]["version_num"], rows)
    open_store(store.settings).engine.dispose()
    assert read_visit(store, release_ids["dicom"]) == Visit()
    shutil.copytree(tmp_path / "old/data/files", tmp_path / "data/files", dirs_exist_ok=True)
    open_store(store.settings).engine.dispose()
    assert read_visit(store, release_ids["dicom"]) == HEADER_VISIT


def test_delete_patient_names_study_and_classifier(release_ids, store, tmp_path):
    restore_backup(tmp_path / "old/data", store)
    assert read_visit(store, release_ids["dicom"]) == HEADER_VISIT
    with store.transaction() as session:
        query = select(MemberRow).where(MemberRow.label_index == 1)
        session.scalars(query).first().analysis.set_visit(Visit(patient_id="member"))
        study_id = session.get(ClassifierRow, CLASSIFIER_NAME).study_id
    report, _ = delete_patient(store, "P-0042", None, Actor("test"))
    assert (report.deleted.analyses, report.retained) == (1, [])
    report, _ = delete_patient(store, "member", None, Actor("test"))
    assert report.deleted.label_rows == 1
    retained = [(item.kind, item.id) for item in report.retained]
    assert retained == [("study", study_id), ("classifier", CLASSIFIER_NAME)]


def test_s3_storage_writes_large_file_in_one_request(s3, monkeypatch):
    storage = open_storage(Settings(**s3.get_settings("single-request")))
    monkeypatch.delattr(Minio, "_create_multipart_upload")
    data = bytes(6 << 20)
    storage.write("job", {"image": data})
    assert storage.read("job", "image") == data
