"""The task that fits the associations of one table."""

from retinome.backend import table_jobs
from retinome.studies.associations.files import render_files
from retinome.studies.associations.plan import plan_associations
from retinome.studies.associations.runner import run_associations
from retinome_worker.attempt import Attempt
from retinome_worker.tasks.registry import SaveCallback


def run_association_task(attempt: Attempt) -> SaveCallback:
    """Fit the job's regressions; return the callback that saves their files."""
    attempt.report_progress(0, "Reading the table")
    inputs = table_jobs.load_job_inputs(
        attempt.store, attempt.job.id, table_jobs.AssociationRequest
    )
    results = run_associations(plan_associations(*inputs), attempt.report_progress)
    return table_jobs.prepare_save(attempt.job.id, render_files(results))
