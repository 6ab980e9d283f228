"""The main process of `retinome worker`: supervises one worker per lane."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.process import BaseProcess

from retinome.backend.jobs.frozen_sessions import mark_worker_sessions
from retinome.backend.jobs.queue import requeue_interrupted_job
from retinome.backend.store import Store, open_store
from retinome.backend.transient_errors import TRANSIENT_ERROR_TYPES
from retinome.constants import Lane
from retinome.errors import ConfigurationError
from retinome.settings import Settings
from retinome_worker.cluster.celery_app import run_celery_worker
from retinome_worker.cluster.delivery_worker import run_delivery_worker
from retinome_worker.cluster.dispatcher import CeleryDispatcher
from retinome_worker.maintenance import run_maintenance
from retinome_worker.processes.plan import plan_processes
from retinome_worker.processes.registration import WorkerRegistration
from retinome_worker.processes.slot import ProcessSlot
from retinome_worker.processes.watchdog import FrozenProcessWatchdog

logger = logging.getLogger(__name__)


def run_workers(settings: Settings, lanes: Sequence[Lane]) -> None:
    """Keep a worker alive for each of `lanes`, and run maintenance, until SIGTERM or SIGINT.

    The images lane gets the processes of `plan_processes`, and each other lane one. Without the
    images lane, `settings.concurrency` applies to the first of `lanes`.
    """
    broker_url = settings.broker_url
    if broker_url is None:
        raise ConfigurationError(
            "A worker needs RETINOME_BROKER_URL and RETINOME_DATABASE_URL. "
            "Without them, `retinome serve` runs the jobs itself."
        )
    mark_worker_sessions()
    store = open_store(settings)
    slots = list(map(ProcessSlot, plan_processes(settings))) if "images" in lanes else []
    first_lane_concurrency = len(slots) or settings.concurrency or 1
    registration = WorkerRegistration(
        store, lanes, lambda: [slot.describe_process() for slot in slots]
    )
    frozen_job_ids: list[str] = []
    watchdog = FrozenProcessWatchdog(
        settings.freeze_timeout_s,
        lambda pid: frozen_job_ids.extend(filter(None, (slot.find_job_id(pid) for slot in slots))),
    )
    dispatcher = CeleryDispatcher(store, broker_url)
    stopping = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: stopping.set())

    def start_worker(lane: Lane) -> BaseProcess:
        concurrency = first_lane_concurrency if lane == lanes[0] else 1
        if lane == "deliveries":
            target = partial(run_delivery_worker, settings, concurrency)
        else:
            target = partial(run_celery_worker, settings, broker_url, lane, concurrency, slots)
        context = multiprocessing.get_context("fork")
        process = context.Process(target=target)
        with registration.database_lock:
            store.engine.dispose()  # A forked process must not inherit open database connections.
            process.start()
        return process

    workers = {lane: start_worker(lane) for lane in lanes}
    registration.start()
    while not stopping.wait(settings.maintenance_interval_s):
        watchdog.kill_frozen_processes()
        while frozen_job_ids:
            _requeue_job(store, frozen_job_ids.pop())
        run_maintenance(store, dispatcher)
        for lane, worker in workers.items():
            if not worker.is_alive() and not stopping.is_set():
                logger.error("worker died", extra={"event": "worker_died", "lane": lane})
                workers[lane] = start_worker(lane)
    for worker in workers.values():
        worker.terminate()
    logger.info("stopping after the running jobs finish", extra={"event": "worker_stopping"})
    registration.stop()
    for worker in workers.values():
        while worker.is_alive():
            watchdog.kill_frozen_processes()
            _kill_unready_processes(slots)
            worker.join(settings.maintenance_interval_s)


def _requeue_job(store: Store, job_id: str) -> None:
    # If the database fails, the job's lease expires instead.
    with suppress(*TRANSIENT_ERROR_TYPES), store.transaction() as session:
        requeue_interrupted_job(session, job_id)


def _kill_unready_processes(slots: Sequence[ProcessSlot]) -> None:
    """Kill the processes that have no job, and whose warm-up or backoff Celery would wait for."""
    for slot in slots:
        process = slot.describe_process()
        if process.pid and process.status != "ready":
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
