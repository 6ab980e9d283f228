"""The Celery worker of one lane."""

import os
import signal
import socket
from collections.abc import Sequence
from functools import cache

from billiard.process import current_process
from celery import Celery, signals
from celery.platforms import set_pdeathsig

from retinome.backend.store import Store
from retinome.constants import Lane
from retinome.db.models.jobs import PRIORITIES
from retinome.settings import Settings
from retinome_worker.cluster.dispatcher import TASK_NAME, CeleryDispatcher, get_queue_name
from retinome_worker.job_runner import run_job
from retinome_worker.processes.health import WARM_UP_TIMEOUT_S, prepare_image_process
from retinome_worker.processes.slot import ProcessSlot

_BROKER_TIMEOUT_S = 5
"""Without it, a frozen broker blocks the acknowledgments and the shutdown."""


def run_celery_worker(
    settings: Settings, broker_url: str, lane: Lane, concurrency: int, slots: Sequence[ProcessSlot]
) -> None:
    """Run the jobs of `lane` in `concurrency` forked processes until SIGTERM.

    The images lane has one of `slots` for each process. Only those import torch or use a GPU.
    """
    set_pdeathsig("SIGKILL")
    # The inherited handler would swallow a SIGTERM that arrives before Celery installs its own.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    app = Celery("retinome", broker=broker_url)
    app.conf.update(
        # A busy process prefetches nothing, so the job with the highest priority starts next.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        task_reject_on_worker_lost=True,
        task_ignore_result=True,
        broker_transport_options={
            "queue_order_strategy": "sorted",
            "socket_timeout": _BROKER_TIMEOUT_S,
            "socket_connect_timeout": _BROKER_TIMEOUT_S,
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_proc_alive_timeout=WARM_UP_TIMEOUT_S,
    )

    @cache
    def get_connections() -> tuple[Store, CeleryDispatcher]:
        store = Store(settings)
        return store, CeleryDispatcher(store, broker_url)

    def get_slot() -> ProcessSlot | None:
        # A replacement process gets the pool index of its predecessor.
        return slots[current_process().index] if lane == "images" else None

    @app.task(name=TASK_NAME)
    def handle_message(job_id: str) -> None:
        store, dispatcher = get_connections()
        run_job(store, job_id, get_slot())
        dispatcher.publish_completion(job_id)

    @signals.worker_process_init.connect(weak=False)
    def on_process_init(**_: object) -> None:
        # The pool sends a process no task until this returns.
        if slot := get_slot():
            prepare_image_process(slot, settings)

    @signals.setup_logging.connect(weak=False)
    def on_setup_logging(**_: object) -> None:
        """Celery does not reconfigure logging if this signal has a receiver."""

    app.Worker(
        hostname=f"{lane}-{os.getpid()}@{socket.gethostname()}",
        queues=[get_queue_name(lane, priority) for priority in PRIORITIES],
        pool_cls="prefork",
        concurrency=concurrency,
        redirect_stdouts=False,
        quiet=True,
        # Workers coordinate through leases in the database, so they need no messages of their own.
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()
