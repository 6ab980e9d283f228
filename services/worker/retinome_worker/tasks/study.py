"""The task that runs one study."""

from retinome.backend import studies
from retinome.db.models.studies import StudyResultRow
from retinome.studies.outputs.archive import pack_files
from retinome.studies.runner import run_study
from retinome_worker.attempt import Attempt
from retinome_worker.tasks.registry import SaveCallback


def run_study_task(attempt: Attempt) -> SaveCallback:
    """Run the job's study; return the callback that saves its result, report, model and files."""
    attempt.report_progress(0, "Reading the tables")
    with attempt.store.transaction() as session:
        row = studies.get_study(session, attempt.job.id)
    plan = studies.load_plan(attempt.store, row)
    artifacts = run_study(plan, row.name, attempt.report_progress)
    result_row = StudyResultRow(
        study_id=row.id,
        findings=artifacts.study.model_dump_json(),
        report_html=artifacts.report_html,
        classifier=artifacts.classifier.to_bytes(),
        files=pack_files(artifacts.files),
    )
    return lambda session: session.add(result_row)
