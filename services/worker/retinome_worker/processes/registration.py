"""A worker's periodic report to the registry in the database."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Sequence

from sqlalchemy.orm import Session

from retinome import __version__
from retinome.backend import workers
from retinome.backend.store import Store
from retinome.constants import Lane
from retinome.db.models.base import generate_id, get_utc_now

logger = logging.getLogger(__name__)

_REPORTS_PER_LEASE = 4
_MAX_POLL_INTERVAL_S = 0.5
_STOP_TIMEOUT_S = 2


class WorkerRegistration(threading.Thread):
    """Lists this process as a worker of `lanes`, with the result of `describe_processes`."""

    def __init__(
        self,
        store: Store,
        lanes: Sequence[Lane],
        describe_processes: Callable[[], list[workers.ImageProcess]],
    ) -> None:
        super().__init__(daemon=True)
        self.database_lock = threading.Lock()
        """Held while this thread uses a connection, which a fork must not copy."""
        self._store = store
        self._describe_processes = describe_processes
        self._stopping = threading.Event()
        self._worker = workers.Worker(
            id=generate_id(),
            hostname=socket.gethostname(),
            pid=os.getpid(),
            version=__version__,
            lanes=list(lanes),
            started_at=get_utc_now(),
            last_seen_at=get_utc_now(),
            processes=[],
        )

    def run(self) -> None:
        """Save the entry when it changes or is due for renewal, and delete it after `stop`."""
        settings, worker = self._store.settings, self._worker
        renewal_time = 0.0
        while not self._stopping.is_set():
            processes = self._describe_processes()
            if processes != worker.processes or time.monotonic() >= renewal_time:
                worker.processes, worker.last_seen_at = processes, get_utc_now()
                renewal_time = time.monotonic() + settings.lease_s / _REPORTS_PER_LEASE
                self._update_registry(
                    lambda session: workers.save_worker(session, worker, settings.lease_s)
                )
            self._stopping.wait(min(settings.heartbeat_interval_s, _MAX_POLL_INTERVAL_S))
        self._update_registry(lambda session: workers.remove_worker(session, worker.id))

    def stop(self) -> None:
        """Delete the entry. If the database does not respond promptly, let it expire."""
        self._stopping.set()
        self.join(_STOP_TIMEOUT_S)

    def _update_registry(self, update: Callable[[Session], None]) -> None:
        try:
            with self.database_lock, self._store.transaction() as session:
                update(session)
        except Exception:
            fields = {"event": "worker_report_failed"}
            logger.warning("worker registry not updated", extra=fields, exc_info=True)
