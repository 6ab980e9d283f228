"""The periodic maintenance pass: recover lost jobs and messages, and delete expired data.

Any number of processes may run it concurrently.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from retinome.backend.cohorts.deletion import clean_up_cohorts
from retinome.backend.jobs import cleanup, queue
from retinome.backend.jobs.dispatcher import JobDispatcher
from retinome.backend.jobs.frozen_sessions import terminate_frozen_sessions
from retinome.backend.store import Store

logger = logging.getLogger(__name__)


def run_maintenance(store: Store, dispatcher: JobDispatcher) -> None:
    """Run each maintenance step once. A step's exception is logged, and the next step runs."""
    for step in (
        partial(_release_frozen_locks, store),
        partial(recover_jobs, store),
        dispatcher.send_missing,
        partial(cleanup.apply_retention, store),
        partial(clean_up_cohorts, store),
        partial(cleanup.remove_due_prefixes, store),
    ):
        try:
            step()
        except Exception:
            logger.warning(
                "maintenance step failed", extra={"event": "maintenance_failed"}, exc_info=True
            )


def recover_jobs(store: Store, crashed_job_id: str | None = None) -> None:
    """Requeue or fail the jobs whose lease expired, and `crashed_job_id` in any case."""
    with store.transaction() as session:
        lost_jobs = queue.recover_lost_jobs(session, crashed_job_id)
    for job in lost_jobs:
        fields = {"event": "worker_lost", "job_id": job.id, "attempt": job.attempts}
        logger.warning("worker lost", extra=fields)


@contextmanager
def start_maintenance_thread(store: Store, dispatcher: JobDispatcher) -> Iterator[None]:
    """Call `run_maintenance` periodically in a background thread until the block exits."""
    stopped = threading.Event()

    def run_loop() -> None:
        while not stopped.wait(store.settings.maintenance_interval_s):
            run_maintenance(store, dispatcher)

    threading.Thread(target=run_loop, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _release_frozen_locks(store: Store) -> None:
    with store.transaction() as session:
        session_count = terminate_frozen_sessions(session, store.settings.lease_s)
    if session_count:
        fields = {"event": "frozen_sessions_terminated", "session_count": session_count}
        logger.warning("transactions of frozen workers rolled back", extra=fields)
