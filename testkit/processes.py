"""Start, poll and stop subprocesses."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import suppress

import psutil

_POLL_INTERVAL_S = 0.1
_STOP_TIMEOUT_S = 120


def find_free_port():
    """Return a free TCP port on loopback.

    The port is bound only later, so each pytest-xdist worker draws from a disjoint set of ports.
    """
    worker_count = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    worker_index = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        # Linux assigns odd ports first, so the lowest bit is ignored.
        if port // 2 % worker_count == worker_index % worker_count:
            return port


def is_port_open(port):
    """Return True if `port` accepts TCP connections on loopback."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(predicate, timeout_s=300):
    """Poll `predicate` every 0.1 s and return its first truthy result."""
    deadline = time.monotonic() + timeout_s
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"{predicate} was still false after {timeout_s} s"
        time.sleep(_POLL_INTERVAL_S)
    return result


class Process:
    """Context manager that runs `command` in a new process group, with its output in `log_path`."""

    def __init__(self, command, log_path, **popen_options):
        self.command = [str(argument) for argument in command]
        self.log_path = log_path
        self.popen_options = popen_options
        self.popen = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def start(self):
        """Start or restart the process, wait until `is_ready`, and return self."""
        self.close()
        with self.log_path.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, stdout=log, stderr=log, start_new_session=True, **self.popen_options
            )
        wait_until(self._has_started)
        return self

    def is_ready(self):
        """Return True once startup is complete. Servers override this."""
        return True

    def stop(self, signal_number=signal.SIGTERM):
        """Send `signal_number` to the main process only, and return its exit status."""
        self.popen.send_signal(signal_number)
        return self.popen.wait(_STOP_TIMEOUT_S)

    def kill(self):
        """Send SIGKILL to the main process only, and return its exit status."""
        return self.stop(signal.SIGKILL)

    def close(self):
        """Kill the whole process group."""
        if self.popen:
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()
            self.popen = None

    def list_descendants(self):
        """Return every descendant as a `psutil.Process`."""
        return psutil.Process(self.popen.pid).children(recursive=True)

    def find_largest_descendant(self):
        """Return the descendant with the largest RSS: in Retinome, one that holds the networks."""
        return max(self.list_descendants(), key=lambda process: process.memory_info().rss)

    def read_output(self):
        """Return standard output and standard error so far, including those of earlier starts."""
        return self.log_path.read_text(errors="replace")

    def find_log_events(self, event, **fields):
        """Return the JSON log records that have this `event` and these values of `fields`."""
        expected_items = {"event": event, **fields}.items()
        records = []
        for line in self.read_output().splitlines():
            if line.startswith("{"):
                with suppress(json.JSONDecodeError):  # The last line may be incomplete.
                    records.append(json.loads(line))
        return [record for record in records if expected_items <= record.items()]

    def _has_started(self):
        assert self.popen.poll() is None, f"{self.command} exited:\n{self.read_output()[-3000:]}"
        return self.is_ready()
