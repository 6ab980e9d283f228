"""Claim a job, run its task and record the outcome. Used by both embedded and cluster mode."""

import logging
import time
from typing import Literal

from retinome.backend.jobs import queue
from retinome.backend.jobs.outbox import DELIVERY_BACKOFF_S
from retinome.backend.log_config import bind_log_context
from retinome.backend.store import Store
from retinome.backend.transient_errors import to_transient_error
from retinome.db.models.jobs import Job
from retinome.errors import RetinomeError, UnavailableError
from retinome.runtime.gpus import is_fatal_cuda_error, is_out_of_memory_error
from retinome.settings import Settings
from retinome_worker.attempt import Attempt, LeaseLostError
from retinome_worker.processes import health
from retinome_worker.processes.slot import ProcessSlot
from retinome_worker.tasks.registry import load_task

logger = logging.getLogger(__name__)

AttemptOutcome = Literal["succeeded", "failed", "requeued", "discarded"]

_MIN_TRANSIENT_ERROR_ATTEMPTS = 10
_MAX_RETRY_DELAY_S = 3600
_MAX_UNCHARGED_FAULTS = 3
"""After this many, the job's input is the likely cause, and further faults use its attempts."""


def run_job(store: Store, job_id: str, slot: ProcessSlot | None = None) -> bool:
    """Run one attempt at the job `job_id`, if it can be claimed. Never raises.

    Returns False if the database failed, in which case the maintenance pass recovers the job.
    An image process passes its `slot`, and exits if the attempt shows that it is faulty.
    """
    with bind_log_context(job_id=job_id):
        try:
            with store.transaction() as session:
                job = queue.claim_job(session, job_id, store.settings.lease_s)
            if job:
                with bind_log_context(request_id=job.request_id):
                    _run_attempt(store, job, slot)
        except Exception:
            logger.exception("job not recorded", extra={"event": "job_not_recorded"})
            return False
    return True


def compute_retry_delay(job: Job, settings: Settings) -> float:
    """Return the seconds until the next attempt at `job`: exponential backoff, up to an hour."""
    backoff_s = DELIVERY_BACKOFF_S if job.lane == "deliveries" else settings.retry_backoff_s
    return min(backoff_s * 2.0**job.attempts, _MAX_RETRY_DELAY_S)


class _SelfTestError(Exception):
    """The process failed its self-test before the task started."""


def _run_attempt(store: Store, job: Job, slot: ProcessSlot | None) -> None:
    start_time = time.perf_counter()
    outcome: AttemptOutcome
    fault = None
    if slot:
        slot.set_job_id(job.id)
    try:
        try:
            with Attempt(store, job) as attempt:
                # A self-test before the task tells a faulty process from an input that breaks it.
                if slot and job.worker_fault_count and (fault := health.run_self_test()):
                    raise _SelfTestError from fault
                try:
                    _run_task(attempt)
                except Exception as exception:
                    fault = _find_process_fault(exception) if slot else None
                    raise
            outcome = "succeeded"
            if slot:
                slot.record_success()
        except LeaseLostError:
            outcome = "discarded"
        except Exception as exception:
            logger.warning("job raised an exception", extra={"event": "job_error"}, exc_info=True)
            if fault:
                outcome = _handle_process_fault(store, job, exception)
            else:
                outcome = _retry_or_fail_job(store, job, _to_job_error(exception))
        duration_s = round(time.perf_counter() - start_time, 3)
        fields = {"kind": job.kind, "attempt": job.attempts, "s": duration_s}
        logger.info(f"job {outcome}", extra={"event": f"job_{outcome}", **fields})
    finally:
        if slot:
            slot.set_job_id("")
            if fault:
                health.exit_after_fault(slot, fault, "worker_faulted")


def _run_task(attempt: Attempt) -> None:
    save_output = load_task(attempt.job.kind)(attempt)
    with attempt.store.transaction() as session:
        if not queue.mark_succeeded(session, attempt.job):
            raise LeaseLostError
        if save_output:
            save_output(session)


def _find_process_fault(exception: Exception) -> Exception | None:
    """Return the error that shows this process to be unusable after `exception`, or None."""
    if is_fatal_cuda_error(exception):
        return exception
    if isinstance(exception, LeaseLostError) or to_transient_error(exception):
        return None
    return None if _to_job_error(exception).is_input_error else health.run_self_test()


def _handle_process_fault(store: Store, job: Job, exception: Exception) -> AttemptOutcome:
    if isinstance(exception, _SelfTestError):
        delay_s, fault_count = 0.0, job.worker_fault_count
    elif job.worker_fault_count < _MAX_UNCHARGED_FAULTS:
        # The delay lets other jobs run first, in case this one breaks every process.
        delay_s = store.settings.retry_backoff_s * 2.0 ** (job.worker_fault_count + 1)
        fault_count = job.worker_fault_count + 1
    else:
        message = (
            f"The input made a healthy worker process fail in the last of {job.attempts} attempts. "
            "The worker's log has the error under this job's id."
        )
        return _retry_or_fail_job(store, job, queue.WorkerLostError(message))
    with store.transaction() as session:
        has_lease = queue.requeue_after_worker_fault(session, job, delay_s, fault_count)
    return "requeued" if has_lease else "discarded"


def _retry_or_fail_job(store: Store, job: Job, error: RetinomeError) -> AttemptOutcome:
    with store.transaction() as session:
        if job.attempts >= _get_max_attempts(job, error):
            return "failed" if queue.mark_failed(session, job, error) else "discarded"
        delay_s = compute_retry_delay(job, store.settings)
        return "requeued" if queue.schedule_retry(session, job, delay_s) else "discarded"


def _to_job_error(exception: Exception) -> RetinomeError:
    """Return the error to store. An unexpected exception's text may hold patient data."""
    if transient_error := to_transient_error(exception):
        return transient_error
    if is_out_of_memory_error(exception):
        return UnavailableError("The GPU is out of memory.")
    if isinstance(exception, RetinomeError):
        return exception
    return RetinomeError(
        f"The job raised an unexpected {type(exception).__name__}. The worker's log has the "
        "stack trace under this job's id."
    )


def _get_max_attempts(job: Job, error: RetinomeError) -> int:
    if error.retryable:
        return max(job.max_attempts, _MIN_TRANSIENT_ERROR_ATTEMPTS)
    return 1 if error.is_input_error else job.max_attempts
