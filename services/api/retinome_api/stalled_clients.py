"""Detection and disconnection of HTTP clients that stall in a request or a response.

uvicorn times out only the pause between requests. An ASGI middleware would see neither an
incomplete header nor the body that follows an early response, so this extends the protocol.
"""

import logging
import time
from collections.abc import Iterable
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from retinome.errors import RequestError
from retinome_api.problems import make_problem_response

log = logging.getLogger(__name__)

MIN_UPLOAD_BYTES_PER_S = 500
"""A slower upload accumulates stall time, so that sending single bytes evades no timeout."""
_MIN_EVICTION_STALL_S = 2


class RequestTimeoutError(RequestError):
    code = "request_timeout"
    status = 408
    title = "The upload stalled"


class StallTrackingProtocol(HttpToolsProtocol):
    """An HTTP connection that knows how long it has waited for its client."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._stall_start_time = time.monotonic()
        self._unsent_bytes = 0
        self._is_request_incomplete = False

    @property
    def is_idle(self) -> bool:
        """Whether it waits between requests, under uvicorn's keep-alive timeout."""
        is_busy = self._is_request_incomplete or self._unsent_bytes > 0
        return self.timeout_keep_alive_task is not None and not is_busy

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._stall_start_time = time.monotonic()
        self._is_request_incomplete = True

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._is_request_incomplete = False

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        credit_s = len(body) / MIN_UPLOAD_BYTES_PER_S
        self._stall_start_time = min(self._stall_start_time + credit_s, time.monotonic())

    def measure_stall(self) -> float:
        """Return the seconds for which the client has stalled. Must be called periodically."""
        previous_bytes = self._unsent_bytes
        self._unsent_bytes = self.transport.get_write_buffer_size()
        if previous_bytes or self._unsent_bytes:
            is_waiting = previous_bytes == self._unsent_bytes
        else:
            is_waiting = not self.cycle or self.cycle.response_complete or self._is_awaiting_body()
        now = time.monotonic()
        if not is_waiting:
            self._stall_start_time = now
        return now - self._stall_start_time

    def disconnect_client(self, stall_s: float) -> None:
        """Close the connection, after a 408 response if the client has stalled in a body."""
        if self.cycle and self._is_awaiting_body() and not self.transport.is_closing():
            response = make_problem_response(
                RequestTimeoutError(
                    f"The upload stopped, or stayed below {MIN_UPLOAD_BYTES_PER_S} bytes per "
                    f"second, for {stall_s:.0f} s. Send the request again."
                )
            )
            headers = b"".join(b"%s: %s\r\n" % header for header in response.raw_headers)
            head = b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\n%s\r\n" % headers
            self.transport.write(head + response.body)
        self.transport.abort()

    def _is_awaiting_body(self) -> bool:
        cycle = self.cycle
        is_held_back = self.flow.read_paused or cycle.waiting_for_100_continue
        return cycle.more_body and not cycle.response_started and not is_held_back


def disconnect_stalled_clients(
    connections: Iterable[object], timeout_s: float, max_stalled_count: int
) -> None:
    """Close the `connections` that have stalled for `timeout_s`.

    Above `max_stalled_count` stalled or idle connections, the oldest are closed after two seconds,
    so that they cannot use up the process's file descriptors.
    """
    stalls = [
        (stall_s, connection)
        for connection in connections
        if isinstance(connection, StallTrackingProtocol) and (stall_s := connection.measure_stall())
    ]
    stalls.sort(key=lambda stall: stall[0])
    closed_count = 0
    for index, (stall_s, connection) in enumerate(stalls):
        is_evicted = index >= max_stalled_count and stall_s >= _MIN_EVICTION_STALL_S
        if is_evicted or (stall_s >= timeout_s and not connection.is_idle):
            connection.disconnect_client(stall_s)
            closed_count += 1
    if closed_count:
        fields = {"event": "clients_disconnected", "count": closed_count}
        log.info("stalled clients disconnected", extra=fields)
