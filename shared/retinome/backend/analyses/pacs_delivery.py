"""On-demand delivery of an analysis's DICOM results to the PACS."""

from retinome.backend.analyses.dicom_instances import get_source_instance
from retinome.backend.analyses.repository import get_succeeded_analysis
from retinome.backend.analyses.superseding import check_not_superseded
from retinome.backend.jobs.outbox import enqueue_pacs_delivery, list_job_deliveries
from retinome.backend.jobs.queue import clear_retry_delay
from retinome.backend.store import Store
from retinome.db.models.jobs import UNFINISHED_STATUSES, Job
from retinome.errors import ConflictError

NO_PACS_MESSAGE = "No PACS is configured. Ask the operator to set RETINOME_PACS_URL."


def request_pacs_delivery(store: Store, analysis_id: str) -> Job:
    """Return a PACS delivery of `analysis_id` that is due now, for the caller to dispatch.

    An unfinished delivery is reused. Raises ConflictError if the analysis has no result or no
    DICOM source, if it is superseded, or if no PACS is configured.
    """
    with store.transaction() as session:
        analysis = get_succeeded_analysis(session, analysis_id)
        get_source_instance(analysis)
        check_not_superseded(analysis)
        if not (url := store.settings.pacs_url):
            raise ConflictError(NO_PACS_MESSAGE)
        unfinished_deliveries = (
            job
            for job in list_job_deliveries(session, analysis_id)
            if job.kind == "pacs" and job.status in UNFINISHED_STATUSES
        )
        job = next(unfinished_deliveries, None) or enqueue_pacs_delivery(session, analysis.job, url)
        clear_retry_delay(session, job.id)
        session.refresh(job)
    return job
