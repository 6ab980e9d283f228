"""A deadline for a whole DICOM association. pynetdicom's timeouts do not apply within a PDU."""

import socket
import threading
from contextlib import suppress
from typing import Self

from pynetdicom.events import Event

from retinome_worker.tasks.http_client import make_timeout_error


class AssociationDeadline:
    """Context manager that disconnects an association `timeout_s` after it has connected.

    An exception that follows the disconnection is replaced by the timeout's error.
    """

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._timer: threading.Timer | None = None
        self._has_expired = False

    def start_timer(self, event: Event) -> None:
        """Handle the association's EVT_CONN_OPEN `event`."""
        if transport := event.assoc.dul.socket:
            self._timer = threading.Timer(self._timeout_s, self._disconnect, [transport.socket])
            self._timer.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._timer:
            self._timer.cancel()
        if error and self._has_expired:
            raise make_timeout_error(self._timeout_s) from error

    def _disconnect(self, peer_socket: socket.socket) -> None:
        self._has_expired = True
        with suppress(OSError):
            peer_socket.shutdown(socket.SHUT_RDWR)
