"""Chains of revisions under concurrency, retention and backup, on each database."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import update

from retinome.backend.analyses import repository, results
from retinome.backend.analyses.revision_request import RevisionRequest
from retinome.backend.analyses.revisions import promote_revision, read_corrections, submit_revision
from retinome.backend.analyses.submission import Submission, submit_analysis
from retinome.backend.audit import Actor
from retinome.backend.backup import create_backup, restore_backup
from retinome.backend.cohorts.deletion import delete_cohort
from retinome.backend.cohorts.ingest import CohortIngestor
from retinome.backend.cohorts.labels import replace_labels
from retinome.backend.cohorts.membership import add_members, set_member_excluded
from retinome.backend.cohorts.reanalysis import reanalyze_members
from retinome.backend.cohorts.repository import count_analyses, create_cohort, list_inputs
from retinome.backend.jobs import queue
from retinome.backend.jobs.cleanup import apply_retention, delete_jobs
from retinome.backend.store import open_store
from retinome.backend.table_sources import load_cohort_source, load_table
from retinome.backend.workers import ImageProcess, Worker, save_worker
from retinome.biomarkers.catalog import DEFINITIONS_VERSION
from retinome.db.models.base import get_utc_now
from retinome.db.models.jobs import Job
from retinome.errors import ConflictError, QueueFullError
from retinome.request_metadata import ImageMetadataOverrides
from retinome.settings import Settings
from testkit.analysis_factory import make_analysis
from testkit.cohort_client import make_upload
from testkit.scripted_jobs import make_noise_image

ACTOR = Actor("test")
IMAGE = make_noise_image()
NO_OVERRIDES = ImageMetadataOverrides()
EYE_CORRECTION = RevisionRequest(overrides=ImageMetadataOverrides(eye="L"))


UPLOADS = [make_upload(name, IMAGE) for name in ("a.png", "b.png", "c.png")]


@pytest.fixture(scope="module")
def finish_analysis():
    """A function that completes a queued analysis as a worker does, and returns its id."""
    default_analysis = make_analysis()

    def finish(store, row, analysis=default_analysis):
        with store.transaction() as session:
            assert queue.mark_succeeded(session, queue.claim_job(session, row.id, 60))
            results.prepare_save(row.id, analysis)(session)
            if row.original_id:
                promote_revision(session, row.id, analysis.result)
        return row.id

    return finish


@pytest.fixture
def original_id(store, finish_analysis):
    submission = Submission({"image": IMAGE}, NO_OVERRIDES)
    return finish_analysis(store, submit_analysis(store, submission, ACTOR))


@pytest.fixture
def cohort_id(store):
    with store.transaction() as session:
        return create_cohort(session, None, ACTOR).id


def list_current_rows(store):
    with store.transaction() as session:
        return session.scalars(repository.filter_current(repository.select_analyses(), None)).all()


def test_only_one_of_concurrent_revisions_is_accepted(store, original_id):
    with ThreadPoolExecutor(4) as executor:
        futures = [
            executor.submit(submit_revision, store, original_id, EYE_CORRECTION, ACTOR)
            for _ in range(4)
        ]
    error_names = sorted(type(future.exception()).__name__ for future in futures)
    assert error_names == [*["ConflictError"] * 3, "NoneType"]
    assert len(list((store.settings.data_dir / "files").iterdir())) == 2


def test_revision_of_deleted_revision_supersedes_the_one_before(
    store, original_id, cohort_id, finish_analysis
):
    with store.transaction() as session:
        add_members(session, cohort_id, [original_id], ACTOR)
    first_id = finish_analysis(store, submit_revision(store, original_id, EYE_CORRECTION, ACTOR))
    ((pending, is_new),) = reanalyze_members(store, cohort_id, ACTOR)
    delete_jobs(store, [first_id], ACTOR)
    repeated = [(row.id, is_new) for row, is_new in reanalyze_members(store, cohort_id, ACTOR)]
    assert (is_new, repeated) == (True, [(pending.id, False)])
    with store.transaction() as session:
        assert count_analyses(session, [cohort_id])[cohort_id] == {"total": 1, "queued": 1}
    finish_analysis(store, pending)
    with store.transaction() as session:
        assert [item.analysis_id for item in list_inputs(session, cohort_id)] == [pending.id]
    delete_cohort(store, cohort_id, ACTOR)
    assert [row.id for row in list_current_rows(store)] == [pending.id]


def register_worker(store, weights_version):
    process = ImageProcess(pid=1, status="ready", device="cpu", weights={"disc": weights_version})
    times = dict.fromkeys(("started_at", "last_seen_at"), get_utc_now())
    identity = {"id": "w", "hostname": "h", "pid": 1, "version": "1.0"}
    with store.transaction() as session:
        save_worker(session, Worker(lanes=["images"], processes=[process], **identity, **times), 60)


def test_repeated_reanalysis_skips_member_until_weights_change(
    store, original_id, cohort_id, finish_analysis
):
    provenance = {"code": "1.0", "weights": {"disc": "a"}, "definitions": DEFINITIONS_VERSION}
    analysis = make_analysis("slo", provenance={**provenance, "classifiers": {}})
    register_worker(store, "a")
    with store.transaction() as session:
        add_members(session, cohort_id, [original_id], ACTOR)
    ((pending, _),) = reanalyze_members(store, cohort_id, ACTOR)
    finish_analysis(store, pending, analysis)
    assert list(reanalyze_members(store, cohort_id, ACTOR)) == []
    register_worker(store, "b")
    ((revision, _),) = reanalyze_members(store, cohort_id, ACTOR)
    assert revision.supersedes == pending.id


def test_revision_unsets_scale_in_any_form(store, finish_analysis):
    submission = Submission({"image": IMAGE}, ImageMetadataOverrides(fov_degrees=45, eye="L"))
    original_id = finish_analysis(store, submit_analysis(store, submission, ACTOR))
    request = RevisionRequest(unset_names=["um_per_px"])
    assert submit_revision(store, original_id, request, ACTOR).facts == {"eye": "L"}


def test_revision_fails_if_another_upload_replaced_its_predecessor(
    store, original_id, finish_analysis
):
    pending = submit_revision(store, original_id, EYE_CORRECTION, ACTOR)
    submission = Submission({"image": IMAGE}, NO_OVERRIDES, superseded_ids=[original_id])
    submit_analysis(store, submission, ACTOR)
    with pytest.raises(ConflictError, match=submission.id):
        finish_analysis(store, pending)


def test_revision_survives_retention_of_original_and_backup(
    store, original_id, finish_analysis, tmp_path
):
    revision_id = finish_analysis(store, submit_revision(store, original_id, EYE_CORRECTION, ACTOR))
    store.settings.retention_days = 1
    with store.transaction() as session:
        expired_time = get_utc_now() - timedelta(days=2)
        session.execute(update(Job).filter_by(id=original_id).values(finished_at=expired_time))
    apply_retention(store)
    assert create_backup(store, tmp_path / "backup") == 1
    restored_store = open_store(Settings(data_dir=tmp_path / "restored"))
    restore_backup(tmp_path / "backup", restored_store)
    row = submit_revision(restored_store, revision_id, RevisionRequest(), ACTOR)
    assert repository.read_parts(restored_store, row)["image"] == IMAGE
    assert read_corrections(restored_store, row).field_names == {"eye"}
    restored_store.engine.dispose()


def test_revision_has_own_copy_of_upload_in_s3(s3, finish_analysis, tmp_path):
    store = open_store(Settings(data_dir=tmp_path, **s3.get_settings("revisions")))
    original = submit_analysis(store, Submission({"image": IMAGE}, NO_OVERRIDES), ACTOR)
    revision = submit_revision(store, finish_analysis(store, original), EYE_CORRECTION, ACTOR)
    delete_jobs(store, [original.id], ACTOR)
    assert repository.read_parts(store, revision)["image"] == IMAGE
    store.engine.dispose()


def test_study_table_has_latest_revisions_without_deleted_or_excluded_images(
    store, cohort_id, finish_analysis
):
    ingestor = CohortIngestor(store, cohort_id, NO_OVERRIDES, ACTOR)
    rows = [row for row, _ in ingestor.add_uploads(UPLOADS)]
    deleted_id, excluded_id, revised_id = (finish_analysis(store, row) for row in rows)
    sheet = b"file,grade\na.png,0\nb.png,1\nc.png,2\n"
    replace_labels(store, cohort_id, make_upload("labels.csv", sheet), ACTOR)
    delete_jobs(store, [deleted_id], ACTOR)
    with store.transaction() as session:
        set_member_excluded(session, cohort_id, excluded_id, ACTOR, is_excluded=True)
    revision = submit_revision(store, revised_id, EYE_CORRECTION, ACTOR)
    with pytest.raises(ConflictError, match="have not finished"):
        load_cohort_source(store, cohort_id)
    finish_analysis(store, revision)
    table = load_table(store, load_cohort_source(store, cohort_id), ["grade"])
    assert (table["analysis_id"].cells, table["grade"].cells) == ([revision.id], ["2"])
    assert [note.split()[-2] for note in table.notes] == ["deleted:", "excluded:"]


def test_queued_cohort_can_be_sent_again_to_full_queue(store, cohort_id):
    store.settings.max_queued = 2
    ingestor = CohortIngestor(store, cohort_id, NO_OVERRIDES, ACTOR)
    assert [is_new for _, is_new in ingestor.add_uploads(UPLOADS[:2])] == [True, True]
    assert [is_new for _, is_new in ingestor.add_uploads(UPLOADS[:2])] == [False, False]
    with pytest.raises(QueueFullError, match="Cannot add 1 "):
        list(ingestor.add_uploads(UPLOADS))
