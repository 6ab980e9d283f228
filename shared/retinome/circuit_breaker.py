"""A circuit breaker, so that a frozen server does not cost every call its whole timeout."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PROBES_PER_TIMEOUT = 4


class CircuitBreaker:
    """Opens when a call fails after at least `timeout_s`, and closes on any other outcome.

    While it is open, one call in each quarter of `timeout_s` proceeds as a probe, and the others
    raise `make_error()` at once. It is thread-safe.
    """

    def __init__(self, timeout_s: float, make_error: Callable[[], Exception]) -> None:
        self._timeout_s = timeout_s
        self._make_error = make_error
        self._next_probe_time: float | None = None
        self._lock = threading.Lock()

    @contextmanager
    def guard_call(self) -> Iterator[None]:
        """Run the block as one call, unless the circuit is open. Blocks must not be nested."""
        start_time = time.monotonic()
        with self._lock:
            if self._next_probe_time is not None:
                if start_time < self._next_probe_time:
                    raise self._make_error()
                self._schedule_probe()
        try:
            yield
        except Exception:
            if time.monotonic() - start_time >= self._timeout_s:
                self._schedule_probe()
            else:
                self._next_probe_time = None
            raise
        self._next_probe_time = None

    def _schedule_probe(self) -> None:
        self._next_probe_time = time.monotonic() + self._timeout_s / _PROBES_PER_TIMEOUT
