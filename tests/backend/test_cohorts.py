"""Cohort ingest, deletion and retention, and the classifier registry, without a service."""

from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import func, select, update

from retinome.backend import classifiers
from retinome.backend.audit import Actor
from retinome.backend.cohorts.csv_export import iter_cohort_csv
from retinome.backend.cohorts.deletion import clean_up_cohorts, delete_cohort
from retinome.backend.cohorts.ingest import CohortIngestor
from retinome.backend.cohorts.labels import replace_labels
from retinome.backend.cohorts.repository import (
    count_analyses,
    create_cohort,
    get_cohort,
    list_inputs,
)
from retinome.backend.jobs.cleanup import apply_retention, remove_due_prefixes
from retinome.backend.jobs.queue import cancel_job
from retinome.backend.studies import StudyOrder, submit_study
from retinome.classifiers.loader import load_bundled_classifiers
from retinome.db.models import Base
from retinome.db.models.base import get_utc_now
from retinome.db.models.cohorts import CohortRow, LabelsRow
from retinome.db.models.jobs import Job
from retinome.errors import ConflictError, InvalidInputError, NotFoundError, RetinomeError
from retinome.inputs.uploads import expand_archives
from retinome.request_metadata import ImageMetadataOverrides
from retinome.settings import Settings
from testkit.cohort_client import make_upload, make_zip
from testkit.cohort_factory import encode_csv, encode_workbook
from testkit.scripted_jobs import make_noise_image

ACTOR = Actor("test")
RETENTION_DAYS = 30
EXPIRED_TIME = get_utc_now() - timedelta(days=RETENTION_DAYS + 10)


def run_in_transaction(store, function, *arguments, **keywords):
    with store.transaction() as session:
        return function(session, *arguments, **keywords)


def update_all_rows(store, model, **values):
    with store.engine.begin() as connection:
        connection.execute(update(model).values(values))


def get_nonempty_table_names(store):
    with store.engine.connect() as connection:
        return {
            name
            for name, table in Base.metadata.tables.items()
            if connection.scalar(select(func.count()).select_from(table))
        }


def ingest_uploads(store, cohort_id, uploads):
    """Return an (analysis, is_new) pair for each input of `uploads`."""
    ingestor = CohortIngestor(store, cohort_id, ImageMetadataOverrides(), ACTOR)
    return list(ingestor.add_uploads(uploads))


def submit_cohort_study(store, cohort_id):
    request = StudyOrder(cohort=cohort_id, label="group", subject="patient")
    return submit_study(store, request, {}, ACTOR)


def finish_all_jobs(store):
    update_all_rows(store, Job, status="succeeded", finished_at=EXPIRED_TIME)


@pytest.fixture
def cohort_id(store):
    """A cohort of ten queued images with labels, and one rejected file."""
    cohort = run_in_transaction(store, create_cohort, None, ACTOR)
    images = [make_upload(f"{index}.png", make_noise_image(seed=index)) for index in range(10)]
    ingest_uploads(store, cohort.id, [*images, make_upload("notes.txt", b"?")])
    label_rows = [[index, index, index % 2] for index in range(10)]
    labels_csv = encode_csv([["file", "patient", "group"], *label_rows])
    replace_labels(store, cohort.id, make_upload("labels.csv", labels_csv), ACTOR)
    return cohort.id


def test_submit_study_requires_finished_analyses(store, cohort_id):
    with pytest.raises(ConflictError, match="10 of the 11 analyses"):
        submit_cohort_study(store, cohort_id)


def test_delete_cohort_removes_studies_and_aborts_export(store, cohort_id, tmp_path):
    finish_all_jobs(store)
    submit_cohort_study(store, cohort_id)
    csv_lines = iter_cohort_csv(store, cohort_id)
    delete_cohort(store, cohort_id, ACTOR)
    assert get_nonempty_table_names(store) == {"audit_events"}
    assert not list((tmp_path / "data/files").iterdir())
    with pytest.raises(NotFoundError):
        list(csv_lines)


def test_iter_cohort_csv_keeps_submission_order_across_pages(store):
    cohort = run_in_transaction(store, create_cohort, None, ACTOR)
    uploads = [make_upload(f"{index}.txt", b"?") for index in range(101)]
    expected_names = [row.file_name for row, _ in ingest_uploads(store, cohort.id, uploads)]
    _header, *lines = iter_cohort_csv(store, cohort.id)
    assert [line.partition(",")[0] for line in lines] == expected_names


def test_iter_cohort_csv_rejects_stored_labels_that_were_matched_to_other_rows(store, cohort_id):
    """0.1.0 could match the rows of a hidden sheet, whose order the visible one need not have."""
    visible_rows = [["file", "group"], *([index, "MS"] for index in reversed(range(10)))]
    update_all_rows(store, LabelsRow, data=encode_workbook({"visible": visible_rows}))
    with pytest.raises(ConflictError, match="Upload the cohort's labels again"):
        iter_cohort_csv(store, cohort_id)


def test_ingestor_requeues_canceled_input(store, cohort_id):
    uploads = [make_upload("0.png", make_noise_image(seed=0))]
    [(analysis, is_new)] = ingest_uploads(store, cohort_id, uploads)
    assert not is_new
    run_in_transaction(store, cancel_job, analysis.id)
    [(_, is_new)] = ingest_uploads(store, cohort_id, uploads)
    assert is_new
    counts = run_in_transaction(store, count_analyses, [cohort_id])[cohort_id]
    assert (counts["total"], counts["queued"], counts["canceled"]) == (11, 10, 0)


def test_retention_deletes_only_whole_idle_cohort(store, cohort_id, tmp_path):
    def count_inputs_after_retention():
        apply_retention(store)
        clean_up_cohorts(store)
        run_in_transaction(store, get_cohort, cohort_id)
        return len(run_in_transaction(store, list_inputs, cohort_id))

    store.settings.retention_days = RETENTION_DAYS
    update_all_rows(store, CohortRow, used_at=EXPIRED_TIME)
    assert count_inputs_after_retention() == 11, "the cohort has queued analyses"
    finish_all_jobs(store)
    submit_cohort_study(store, cohort_id)
    finish_all_jobs(store)
    assert count_inputs_after_retention() == 11, "the study restarted the retention period"
    update_all_rows(store, CohortRow, used_at=EXPIRED_TIME)
    with pytest.raises(NotFoundError):
        count_inputs_after_retention()
    # The cohort is soft-deleted and still has its rows, as after a crash during a deletion.
    update_all_rows(store, CohortRow, deleted_at=EXPIRED_TIME)
    clean_up_cohorts(store)
    remove_due_prefixes(store)
    assert get_nonempty_table_names(store) == {"audit_events"}
    assert not list((tmp_path / "data/files").iterdir())


def test_load_active_classifiers_caches_and_follows_registry_changes(store):
    def load_active():
        active_classifiers = run_in_transaction(store, classifiers.load_active_classifiers)
        return {classifier.name: classifier for classifier in active_classifiers}

    def add_classifier(classifier):
        run_in_transaction(store, classifiers.add_classifier, classifier, study_id=None)

    bundled_classifier = load_bundled_classifiers()[0]
    custom_classifier = bundled_classifier.copy_with(name="custom")
    add_classifier(custom_classifier)
    assert load_active()["custom"] is load_active()["custom"]
    assert load_active()["custom"].version == custom_classifier.version
    for name in (bundled_classifier.name, "custom"):
        with pytest.raises(ConflictError):
            add_classifier(custom_classifier.copy_with(name=name, algorithm="another"))
        run_in_transaction(store, classifiers.set_retired, name, retired=True)
        assert name not in load_active()
    run_in_transaction(store, classifiers.delete_classifier, "custom")
    add_classifier(custom_classifier.copy_with(algorithm="another"))
    assert load_active()["custom"].algorithm == "another"
    with pytest.raises(InvalidInputError, match="cannot be applied to images"):
        add_classifier(custom_classifier.copy_with(name="no-provenance", origin=None))


def test_expand_archives_never_returns_corrupt_contents():
    contents = {"a/1.png": b"first" * 20, "ü.png": b"second" * 20}
    archive, rng, settings = make_zip(contents), np.random.default_rng(0), Settings()
    rejected_count = 0
    for _ in range(2000):
        corrupt_archive = np.frombuffer(archive, np.uint8).copy()
        corrupt_archive[rng.integers(4, len(archive), 2)] = rng.integers(0, 256, 2)
        upload = make_upload("a.zip", corrupt_archive.tobytes())
        try:
            actual_contents = {file.read() for file in expand_archives([upload], settings)}
        except RetinomeError:
            rejected_count += 1
        else:
            assert actual_contents <= {*contents.values(), b""}
    assert rejected_count > 500
