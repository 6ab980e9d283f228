"""One attempt at a job: lease renewal, progress reporting and the time limit."""

import faulthandler
import logging
import os
import threading
import time
from contextvars import copy_context
from typing import Self

from retinome.backend.jobs import queue
from retinome.backend.store import Store
from retinome.db.models.jobs import Job
from retinome.errors import RetinomeError

logger = logging.getLogger(__name__)

STDERR_FD = 2


class LeaseLostError(Exception):
    """The job was canceled, deleted or reassigned to another worker."""


class TimedOutError(RetinomeError):
    """The job exceeded its `time_limit_s`."""

    code = "timed_out"
    title = "The job took too long"


class Attempt:
    """Context manager that renews the lease of `job`, and exits the process at its time limit."""

    def __init__(self, store: Store, job: Job) -> None:
        self.store = store
        self.job = job
        self._has_lease = True
        self._finished = threading.Event()

    def report_progress(self, fraction: float, note: str | None = None) -> None:
        """Set the completed `fraction` (0 to 1) and a `note`, which the next heartbeat saves.

        Raises LeaseLostError if the task should stop.
        """
        if not self._has_lease:
            raise LeaseLostError
        self.job.progress, self.job.progress_note = fraction, note

    def __enter__(self) -> Self:
        context = copy_context()  # So that the heartbeat's log lines have the job's id.
        threading.Thread(target=context.run, args=(self._run_heartbeat,), daemon=True).start()
        # Native code that hangs while holding the GIL blocks the heartbeat thread, but not
        # faulthandler's watchdog.
        hard_timeout_s = self.job.time_limit_s + self.store.settings.lease_s
        faulthandler.dump_traceback_later(hard_timeout_s, exit=True, file=STDERR_FD)
        return self

    def __exit__(self, *_: object) -> None:
        faulthandler.cancel_dump_traceback_later()
        self._finished.set()

    def _run_heartbeat(self) -> None:
        settings = self.store.settings
        deadline = time.monotonic() + self.job.time_limit_s
        while not self._finished.wait(settings.heartbeat_interval_s):
            if time.monotonic() > deadline:
                self._fail_job_and_exit()
            try:
                with self.store.transaction() as session:
                    self._has_lease = queue.renew_lease(session, self.job, settings.lease_s)
            except Exception:
                logger.warning(
                    "lease renewal failed", extra={"event": "lease_renewal_failed"}, exc_info=True
                )

    def _fail_job_and_exit(self) -> None:
        logger.error("job timed out", extra={"event": "job_timed_out"})
        detail = f"The job was stopped at its time limit of {self.job.time_limit_s:g} seconds."
        try:
            with self.store.transaction() as session:
                queue.mark_failed(session, self.job, TimedOutError(detail))
        finally:
            # The task's thread cannot be interrupted. The parent starts a replacement process.
            os._exit(1)
