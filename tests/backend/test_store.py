"""The schema, the job queue, results and cleanup, on each database and without a service."""

import subprocess
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import func, insert, select, text, update

from retinome.backend.analyses.repository import list_analyses, select_analyses
from retinome.backend.analyses.results import load_results, prepare_save
from retinome.backend.analyses.submission import Submission, submit_analysis
from retinome.backend.audit import Actor
from retinome.backend.jobs import cleanup, queue
from retinome.backend.store import open_store
from retinome.db.migrations import upgrade_schema
from retinome.db.models import Base
from retinome.db.models.analyses import AnalysisRow
from retinome.db.models.auth import AuditEvent
from retinome.db.models.base import generate_id, get_utc_now
from retinome.db.models.jobs import Job, PendingRemoval
from retinome.errors import ConfigurationError, UnavailableError
from retinome.request_metadata import ImageMetadataOverrides
from retinome.settings import Settings
from retinome_worker.attempt import Attempt, LeaseLostError
from testkit.analysis_factory import make_analysis, make_prediction
from testkit.processes import wait_until
from testkit.scripted_jobs import make_noise_image

JOB_FIELDS = {"kind": "any", "lane": "images", "max_attempts": 2, "time_limit_s": 600}
LEASE_S = 60


def run_in_transaction(store, function, *arguments, **keywords):
    with store.transaction() as session:
        return function(session, *arguments, **keywords)


def execute_sql(store, statement):
    """Commit `statement`, and return its first column if it is a SELECT."""
    with store.transaction() as session:
        result = session.execute(statement)
        return result.scalars().all() if statement.is_select else None


def enqueue_test_job(store, **fields):
    """Enqueue a job without an analysis, and return its id."""
    return run_in_transaction(store, queue.enqueue_job, Job(**JOB_FIELDS, **fields)).id


def submit_test_image(store, **fields):
    """Submit a noise image with the `Submission` arguments `fields`, and return the analysis id."""
    submission = Submission({"image": make_noise_image()}, ImageMetadataOverrides(), **fields)
    return submit_analysis(store, submission, Actor("test")).id


def claim_undispatched(store, broker_message_count, grace_s):
    return run_in_transaction(
        store, queue.claim_undispatched_job_ids, "images", 0, broker_message_count, grace_s
    )


def test_migrations_match_models(store):
    upgrade_schema(store.engine)
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_upgrade_schema_rejects_later_revision(store):
    execute_sql(store, text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConfigurationError, match="later release"):
        upgrade_schema(store.engine)


def test_engine_replaces_connection_closed_by_server(postgres, tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=postgres.create_database())
    store, other_store = open_store(settings), open_store(settings)
    [backend_pid] = execute_sql(store, select(func.pg_backend_pid()))
    terminate_query = select(func.pg_terminate_backend(backend_pid, 60_000))
    assert execute_sql(other_store, terminate_query) == [True]
    assert execute_sql(store, select(func.pg_backend_pid())) != [backend_pid]
    store.engine.dispose()
    other_store.engine.dispose()


@pytest.mark.parametrize("filters", [{}, {"status": "succeeded"}, {"modality": "slo"}])
def test_list_analyses_cost_is_independent_of_row_count(filters, tmp_path):
    store = open_store(Settings(data_dir=tmp_path))

    def insert_analyses(row_count):
        id_rows = [{"id": generate_id()} for _ in range(row_count)]
        analysis_fields = {"sender": "test", "parts": [], "facts": {}, "modality": "slo"}
        with store.engine.begin() as connection:
            connection.execute(insert(Job).values(status="succeeded", **JOB_FIELDS), id_rows)
            connection.execute(insert(AnalysisRow).values(analysis_fields), id_rows)

    def count_page_instructions():
        """Return the number of virtual machine instructions that SQLite executes for one page."""
        handler_calls = []
        with store.transaction() as session:
            sqlite_connection = session.connection().connection.driver_connection
            sqlite_connection.set_progress_handler(lambda: handler_calls.append(None), 1)
            rows, _ = list_analyses(session, select_analyses(**filters), cursor=None, limit=50)
            sqlite_connection.set_progress_handler(None, 1)
        assert len(rows) == 50
        return len(handler_calls)

    insert_analyses(100)
    baseline_count = count_page_instructions()
    insert_analyses(4900)
    assert count_page_instructions() < 1.5 * baseline_count
    store.engine.dispose()


@pytest.mark.parametrize("values", [[None, None], [None, 1 / 3], [2, 1e-300]])
def test_prepare_save_stores_names_and_numbers_exactly(store, values):
    name = """a "b", {NULL} 100%s \\ l'œil?"""
    prediction = make_prediction(["NULL", "second"], classifier=name, label=name)
    prediction["explanation"]["against"] = None
    for contribution, value in zip(prediction["explanation"]["contributions"], values, strict=True):
        contribution["value"] = value
    analysis = make_analysis(scaled=False, predictions=[prediction])
    analysis_id = submit_test_image(store)
    run_in_transaction(store, prepare_save(analysis_id, analysis))

    def read_pairs(columns, table):
        with store.transaction() as session:
            return dict(session.execute(text(f"SELECT {columns} FROM {table}")).all())

    biomarkers = analysis.result.biomarkers
    expected_biomarkers = {key: value for key, value in biomarkers.items() if value is not None}
    expected_contributions = {"NULL": values[0], "second": values[1]}
    assert read_pairs("name, value", "biomarkers") == expected_biomarkers
    assert read_pairs("label, probability", "predictions") == prediction["probabilities"]
    assert read_pairs("classifier, against", "explanations") == {name: None}
    assert read_pairs("biomarker, value", "contributions") == expected_contributions
    assert run_in_transaction(store, load_results, [analysis_id]) == {analysis_id: analysis.result}


def test_queue_rejects_updates_with_stale_lease(store):
    job_id = enqueue_test_job(store)
    stale_job = run_in_transaction(store, queue.claim_job, job_id, lease_s=-1)
    assert run_in_transaction(store, queue.claim_job, job_id, LEASE_S) is None
    run_in_transaction(store, queue.recover_lost_jobs)
    current_job = run_in_transaction(store, queue.claim_job, job_id, LEASE_S)
    assert run_in_transaction(store, queue.recover_lost_jobs) == []
    assert not run_in_transaction(store, queue.renew_lease, stale_job, LEASE_S)
    assert not run_in_transaction(store, queue.mark_succeeded, stale_job)
    assert run_in_transaction(store, queue.mark_succeeded, current_job)
    assert not run_in_transaction(store, queue.mark_succeeded, current_job)


def test_claim_job_respects_not_before(store):
    job_id = enqueue_test_job(store, not_before=get_utc_now() + timedelta(hours=1))
    assert run_in_transaction(store, queue.find_next_ready_job_id, "images", []) is None
    assert run_in_transaction(store, queue.claim_job, job_id, LEASE_S) is None
    run_in_transaction(store, queue.clear_retry_delay, job_id)
    assert run_in_transaction(store, queue.find_next_ready_job_id, "images", [job_id]) is None
    assert claim_undispatched(store, broker_message_count=0, grace_s=60) == [job_id]
    assert run_in_transaction(store, queue.claim_job, job_id, LEASE_S)


def test_claim_undispatched_job_ids_returns_only_jobs_without_message(store):
    job_ids = [enqueue_test_job(store) for _ in range(5)]
    assert claim_undispatched(store, broker_message_count=0, grace_s=600) == []
    assert claim_undispatched(store, broker_message_count=5, grace_s=0) == []
    assert claim_undispatched(store, broker_message_count=2, grace_s=0) == job_ids[:3]


def test_attempt_saves_progress_and_stops_after_cancel(store):
    store.settings.lease_s = 0.5
    job = run_in_transaction(store, queue.claim_job, enqueue_test_job(store), LEASE_S)
    with Attempt(store, job) as attempt:
        attempt.report_progress(0.4, "fold 2 of 5")
        wait_until(lambda: execute_sql(store, select(Job.progress_note)) == ["fold 2 of 5"])
        run_in_transaction(store, queue.cancel_job, job.id)
        with pytest.raises(LeaseLostError):
            wait_until(lambda: attempt.report_progress(0.5))


def test_remove_due_prefixes_deletes_files_of_crashed_upload(store):
    files = {"image": b"x"}
    with pytest.raises(SystemExit), cleanup.begin_job_transaction(store, "crashed", files):
        raise SystemExit
    cleanup.remove_due_prefixes(store)
    assert store.storage.list_names("crashed") == ["image"], "the upload deadline has not passed"
    execute_sql(store, update(PendingRemoval).values(due_at=get_utc_now()))
    cleanup.remove_due_prefixes(store)
    assert store.storage.list_names("crashed") == execute_sql(store, select(PendingRemoval)) == []


def test_submit_analysis_rejects_upload_after_deadline(store):
    store.settings.lease_s = 1e-9
    with pytest.raises(UnavailableError):
        submit_test_image(store, id="slow")
    assert store.storage.list_names("slow") == execute_sql(store, select(Job)) == []


def test_apply_retention_deletes_only_expired_jobs(store):
    expired_id, recent_id, queued_id = (submit_test_image(store) for _ in range(3))
    for job_id, age_days in ((expired_id, 31), (recent_id, 29)):
        values = {"status": "canceled", "finished_at": get_utc_now() - timedelta(age_days)}
        execute_sql(store, update(Job).filter_by(id=job_id).values(values))
    cleanup.apply_retention(store)
    assert len(execute_sql(store, select(Job))) == 3, "retention_days is unset by default"
    store.settings.retention_days = 30
    cleanup.apply_retention(store)
    assert execute_sql(store, select(Job.id).order_by(Job.id)) == [recent_id, queued_id]
    assert store.storage.list_names(expired_id) == []
    assert store.storage.list_names(recent_id) == ["image"]
    audit_query = select(AuditEvent.subject).filter_by(action="delete_analysis")
    assert execute_sql(store, audit_query) == [expired_id]


def test_delete_jobs_erases_patient_name_from_data_directory(tmp_path):
    store = open_store(Settings(data_dir=tmp_path))

    def contains_patient_name():
        # In a subprocess, because closing a file releases this process's POSIX locks on it.
        return subprocess.run(["grep", "-rq", "Mustermann", tmp_path]).returncode == 0

    job_id = submit_test_image(store, reference="Mustermann", file_name="Mustermann.png")
    assert contains_patient_name()
    cleanup.delete_jobs(store, [job_id], Actor("test"))
    assert not contains_patient_name()
    store.engine.dispose()
