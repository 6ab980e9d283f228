"""Threads that read the job table, and pass each ready job to a worker process."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from sqlalchemy import ColumnElement

from retinome.backend.jobs import outbox, queue
from retinome.backend.store import Store
from retinome.constants import Lane
from retinome_worker.embedded.worker_process import WorkerDiedError, WorkerProcess
from retinome_worker.maintenance import recover_jobs
from retinome_worker.processes.slot import ProcessSlot

logger = logging.getLogger(__name__)

_IDLE_TIMEOUT_S = 60
"""An idle worker process is then stopped to free its memory, unless it is resident."""
_KILL_RETRY_INTERVAL_S = 0.1


class JobReservations:
    """Ensures that each ready job that meets `condition` goes to one thread at a time."""

    def __init__(self, store: Store, condition: ColumnElement[bool] | None = None) -> None:
        self._condition = condition
        self._store = store
        self._reserved_ids: set[str] = set()
        self._lock = threading.Lock()

    def reserve_next_job(self, lane: Lane) -> str | None:
        with self._lock, self._store.transaction() as session:
            job_id = queue.find_next_ready_job_id(
                session, lane, self._reserved_ids, self._condition
            )
            if job_id:
                self._reserved_ids.add(job_id)
            return job_id

    def release_job(self, job_id: str) -> None:
        with self._lock:
            self._reserved_ids.remove(job_id)


class WorkerThread(threading.Thread):
    """Passes the jobs of one lane to one worker process, and replaces the process if it dies.

    An image process has a `slot`, and starts once `min_backlog` jobs are ready; with 0, at once.
    """

    def __init__(
        self,
        store: Store,
        reservations: JobReservations,
        lane: Lane,
        slot: ProcessSlot | None = None,
        min_backlog: int = 0,
    ) -> None:
        super().__init__(daemon=True)
        self.on_end: Callable[[str], None] = lambda _: None
        self.slot = slot
        self._min_backlog = min_backlog
        self.lane = lane
        self.wakeup = threading.Event()
        self.stopping = threading.Event()
        self.has_warmed_up = False
        self._store = store
        self._reservations = reservations
        self._process: WorkerProcess | None = None
        self._last_job_time = 0.0

    @property
    def is_dormant(self) -> bool:
        """Whether this thread waits for a backlog, which it looks for at each maintenance pass."""
        return self._min_backlog > 0 and self._process is None

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                self._run_next_job_or_wait()
            except WorkerDiedError:
                self._discard_process()
                if not self.stopping.is_set():
                    logger.error("worker died", extra={"event": "worker_died", "lane": self.lane})
                    self._back_off()
            except Exception:
                logger.warning("job poll failed", extra={"event": "job_poll_failed"}, exc_info=True)
                self._back_off()
        self._discard_process()

    def kill_process(self) -> None:
        if process := self._process:
            process.kill()

    def mark_frozen(self, pid: int) -> None:
        if (process := self._process) and process.pid == pid:
            process.was_frozen = True

    def _run_next_job_or_wait(self) -> None:
        self.wakeup.clear()
        if self.stopping.is_set():
            return
        if self.is_dormant and not self._has_backlog():
            self.wakeup.wait()
            return
        if self.slot:
            self._ensure_process()
        if self.stopping.is_set():
            return
        if job_id := self._reservations.reserve_next_job(self.lane):
            try:
                self._run_job(job_id)
            finally:
                self._reservations.release_job(job_id)
                self._last_job_time = time.monotonic()
                self.on_end(job_id)
            return
        is_resident = self.slot is not None and self._min_backlog == 0
        if not is_resident and time.monotonic() - self._last_job_time > _IDLE_TIMEOUT_S:
            self._discard_process()
        self.wakeup.wait()

    def _has_backlog(self) -> bool:
        with self._store.transaction() as session:
            return queue.has_backlog(session, self.lane, self._min_backlog)

    def _run_job(self, job_id: str) -> None:
        try:
            if not self._ensure_process().run_job(job_id):
                self._back_off()
        except WorkerDiedError:
            if self.stopping.is_set() or (self._process and self._process.was_frozen):
                with self._store.transaction() as session:
                    queue.requeue_interrupted_job(session, job_id)
            else:
                recover_jobs(self._store, job_id)
            raise

    def _ensure_process(self) -> WorkerProcess:
        """Return the worker process once it is ready, starting one if there is none."""
        if self._process is None:
            self._process = WorkerProcess(self._store.settings, self.slot)
            self._last_job_time = time.monotonic()
        self._process.wait_until_ready()
        self.has_warmed_up = True
        return self._process

    def _discard_process(self) -> None:
        self.kill_process()
        self._process = None
        self.has_warmed_up = False

    def _back_off(self) -> None:
        self.stopping.wait(self._store.settings.retry_backoff_s)


def create_delivery_threads(store: Store, concurrency: int = 1) -> list[WorkerThread]:
    """Return `concurrency` threads for each destination, so that none waits for another."""
    return [
        WorkerThread(store, reservations, "deliveries")
        for condition in outbox.list_destination_conditions(store.settings)
        for reservations in [JobReservations(store, condition)] * concurrency
    ]


def stop_threads(threads: Sequence[WorkerThread], grace_s: float) -> None:
    """Give the running jobs of `threads` `grace_s` to finish, then kill and requeue the rest."""
    deadline = time.monotonic() + grace_s
    for thread in threads:
        thread.stopping.set()
        thread.wakeup.set()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()) if thread.has_warmed_up else 0)
        while thread.is_alive():
            thread.kill_process()
            thread.join(_KILL_RETRY_INTERVAL_S)
