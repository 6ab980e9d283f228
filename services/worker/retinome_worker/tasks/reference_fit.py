"""The task that fits one reference range."""

from retinome.backend import table_jobs
from retinome.studies.reference_fit.controls import load_controls
from retinome.studies.reference_fit.runner import fit_reference_range
from retinome_worker.attempt import Attempt
from retinome_worker.tasks.registry import SaveCallback


def run_reference_fit_task(attempt: Attempt) -> SaveCallback:
    """Fit the job's range; return the callback that saves its files."""
    attempt.report_progress(0, "Reading the table")
    job_id = attempt.job.id
    table, request = table_jobs.load_job_inputs(
        attempt.store, job_id, table_jobs.ReferenceFitRequest
    )
    name = request.name or f"range-{job_id[-6:]}"
    artifacts = fit_reference_range(load_controls(table, request), name, attempt.report_progress)
    return table_jobs.prepare_save(job_id, artifacts.files)
