"""A child process of the embedded service, which runs the jobs whose ids it reads from a pipe."""

import multiprocessing
import os
import signal
import threading
from multiprocessing.connection import Connection

from retinome.backend.log_config import configure_logging
from retinome.backend.store import Store
from retinome.settings import Settings
from retinome_worker.job_runner import run_job
from retinome_worker.processes.health import prepare_image_process
from retinome_worker.processes.slot import ProcessSlot


class WorkerDiedError(Exception):
    """The worker process exited before it replied."""


class WorkerProcess:
    """The parent's handle to a newly spawned worker process. An image process has a `slot`."""

    def __init__(self, settings: Settings, slot: ProcessSlot | None) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, child_connection = context.Pipe()
        self._process = context.Process(
            target=_run_worker_loop, args=(child_connection, settings, slot)
        )
        self._process.start()
        child_connection.close()
        self.pid = self._process.pid
        self.was_frozen = False

    def wait_until_ready(self) -> None:
        """Block until the process has warmed up. Raises WorkerDiedError if it has exited."""
        self._send_request(None)

    def run_job(self, job_id: str) -> bool:
        """Return the result of `job_runner.run_job` in the process, or raise WorkerDiedError."""
        return self._send_request(job_id)

    def kill(self) -> None:
        """Send SIGKILL and wait for the process to exit."""
        self._process.kill()
        self._process.join()

    def _send_request(self, job_id: str | None) -> bool:
        """Send `job_id`, or None as a ping, and return the reply."""
        try:
            self._connection.send(job_id)
            return bool(self._connection.recv())
        except (EOFError, OSError) as error:
            raise WorkerDiedError from error


def _run_worker_loop(connection: Connection, settings: Settings, slot: ProcessSlot | None) -> None:
    # Ctrl-C and systemd signal the whole process group, but the parent controls the shutdown.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    configure_logging(settings.log_level)
    store = Store(settings)
    if slot:
        prepare_image_process(slot, settings)
    try:
        while True:
            job_id = connection.recv()
            connection.send(job_id is None or run_job(store, job_id, slot))
    except EOFError, BrokenPipeError:
        return


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
