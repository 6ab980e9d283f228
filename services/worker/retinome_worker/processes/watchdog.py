"""Detection of frozen child processes, which can neither exit nor release their locks."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

logger = logging.getLogger(__name__)


class FrozenProcessWatchdog:
    """Kills each descendant of this process that a signal has stopped for `timeout_s`.

    It calls `before_kill` with the process id first.
    """

    def __init__(self, timeout_s: float, before_kill: Callable[[int], None]) -> None:
        self._before_kill = before_kill
        self._timeout_s = timeout_s
        self._stop_times: dict[psutil.Process, float] = {}

    def kill_frozen_processes(self) -> None:
        """Examine the descendants once. Call it periodically."""
        now = time.monotonic()
        stop_times = {}
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.status() != psutil.STATUS_STOPPED:
                    continue
                stop_times[process] = self._stop_times.get(process, now)
                if now - stop_times[process] >= self._timeout_s:
                    fields = {"event": "worker_frozen", "frozen_pid": process.pid}
                    logger.error("killing a frozen worker process", extra=fields)
                    self._before_kill(process.pid)
                    process.kill()
        self._stop_times = stop_times
