"""Ingest of DICOM instances on each database, with no worker running."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from sqlalchemy import select

from retinome.backend.analyses.dicom_ingest import STATUS_SKIPPED, STATUS_STORED, ingest_instance
from retinome.backend.audit import Actor
from retinome.db.models.analyses import AnalysisRow
from testkit import dicom
from testkit.image_files import RGB_PIXELS

NULL_DISPATCHER = SimpleNamespace(send=lambda job: None)


def ingest_file(store, data):
    return ingest_instance(store, NULL_DISPATCHER, data, Actor("camera")).status


def test_ingest_instance_serializes_concurrent_corrections(store):
    instance = dicom.make_photograph(RGB_PIXELS)
    assert ingest_file(store, dicom.to_bytes(instance)) == STATUS_STORED
    files = []
    for number in range(4):
        instance.StudyInstanceUID = f"2.25.{number + 1}"
        files.append(dicom.to_bytes(instance))
    with ThreadPoolExecutor(len(files)) as pool:
        assert set(pool.map(lambda file: ingest_file(store, file), files)) == {STATUS_STORED}
    with store.transaction() as session:
        rows = {row.id: row for row in session.scalars(select(AnalysisRow))}
    superseded_rows = [row for row in rows.values() if row.superseded_by]
    assert (len(rows), len(superseded_rows)) == (5, 4)
    for row in superseded_rows:
        assert (rows[row.superseded_by].supersedes, row.job.status) == (row.id, "canceled")


def test_ingest_instance_warns_of_unsupported_image_if_configured(store):
    store.settings.dicom_unsupported_status = "warning"
    b_scan = dicom.to_bytes(dicom.make_b_scan())
    assert ingest_file(store, b_scan) == STATUS_SKIPPED
