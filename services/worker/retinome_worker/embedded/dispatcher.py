"""Dispatch jobs without a broker: threads read the job table and pass ids to worker processes."""

import threading
from collections.abc import Callable

from retinome.backend.store import Store
from retinome.backend.workers import ImageProcess, check_image_processes
from retinome.constants import LANES
from retinome.db.models.jobs import Job
from retinome_worker.embedded.worker_thread import (
    JobReservations,
    WorkerThread,
    create_delivery_threads,
    stop_threads,
)
from retinome_worker.processes.plan import plan_processes
from retinome_worker.processes.registration import WorkerRegistration
from retinome_worker.processes.slot import ProcessSlot
from retinome_worker.processes.watchdog import FrozenProcessWatchdog

_BACKLOG_PER_PROCESS = 4
"""The ready images that justify the warm-up of each further image process."""


class EmbeddedDispatcher:
    """The `JobDispatcher` of embedded mode.

    The images lane gets the processes of `plan_processes`, studies one, and each destination of
    deliveries one. Unless `settings.concurrency` is set, all image processes but the first run only
    during a backlog.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        reservations = JobReservations(store)
        backlog_step = 0 if store.settings.concurrency else _BACKLOG_PER_PROCESS
        self._threads = [
            WorkerThread(store, reservations, "images", ProcessSlot(device), index * backlog_step)
            for index, device in enumerate(plan_processes(store.settings))
        ]
        self._threads.append(WorkerThread(store, reservations, "studies"))
        self._threads += create_delivery_threads(store)
        self._registration = WorkerRegistration(store, LANES, self._describe_processes)
        self._stopped = threading.Event()

    def start(self, on_end: Callable[[str], None]) -> None:
        """Start the worker threads, which call `on_end` with the job's id after each attempt."""
        for thread in self._threads:
            thread.on_end = on_end
            thread.start()
        self._registration.start()
        # Not a maintenance step: that thread may be waiting for a frozen child's SQLite lock.
        threading.Thread(target=self._run_watchdog, daemon=True).start()

    def stop(self) -> None:
        """Give running jobs `shutdown_grace_s` to finish, then kill and requeue the rest."""
        self._stopped.set()
        stop_threads(self._threads, self._store.settings.shutdown_grace_s)
        self._registration.stop()

    def send(self, job: Job) -> None:
        """Wake the threads of the lane of `job`."""
        for thread in self._threads:
            if thread.lane == job.lane and not thread.is_dormant:
                thread.wakeup.set()

    def send_missing(self) -> None:
        """Wake every thread, so that it checks for ready jobs."""
        for thread in self._threads:
            thread.wakeup.set()

    def check(self) -> None:
        """Raise UnavailableError unless an image process is ready."""
        check_image_processes(self._describe_processes())

    def _describe_processes(self) -> list[ImageProcess]:
        slots = [thread.slot for thread in self._threads if not thread.is_dormant]
        return [slot.describe_process() for slot in slots if slot]

    def _mark_frozen(self, pid: int) -> None:
        for thread in self._threads:
            thread.mark_frozen(pid)

    def _run_watchdog(self) -> None:
        watchdog = FrozenProcessWatchdog(self._store.settings.freeze_timeout_s, self._mark_frozen)
        while not self._stopped.wait(self._store.settings.maintenance_interval_s):
            watchdog.kill_frozen_processes()
