"""The worker of the deliveries lane. It reads the job table, and needs no broker.

In one Celery queue, the messages for an unresponsive destination would delay all others.
"""

import signal
import threading

from celery.platforms import set_pdeathsig

from retinome.backend.store import Store
from retinome.settings import Settings
from retinome_worker.embedded.worker_thread import create_delivery_threads, stop_threads


def run_delivery_worker(settings: Settings, concurrency: int) -> None:
    """Run deliveries in up to `concurrency` processes for each destination, until SIGTERM."""
    set_pdeathsig("SIGKILL")
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    threads = create_delivery_threads(Store(settings), concurrency)
    for thread in threads:
        thread.start()
    while not stopping.wait(settings.maintenance_interval_s):
        for thread in threads:
            thread.wakeup.set()
    stop_threads(threads, settings.shutdown_grace_s)
