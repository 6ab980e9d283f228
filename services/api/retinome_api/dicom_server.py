"""The TCP server of the DICOM storage SCP: its allowlist, connection limit and timeouts."""

import logging
import socket
import time
from contextlib import suppress
from socketserver import BaseServer
from typing import Any

from pynetdicom.transport import ThreadedAssociationServer

from retinome.settings import Settings
from retinome_api.stalled_clients import MIN_UPLOAD_BYTES_PER_S

log = logging.getLogger(__name__)

_MAX_CONNECTIONS = 30
"""Each has two threads. pynetdicom rejects the association requests of all but ten."""
_SHUTDOWN_TIMEOUT_S = 10


class DicomServer(ThreadedAssociationServer):
    """Accepts connections from `settings.dicom_callers`, and closes those that stall."""

    settings: Settings

    def get_request(self) -> tuple[socket.socket, tuple[str, int]]:
        """Return the next connection's socket, with `client_timeout_s`, and its address."""
        client_socket, address = super().get_request()
        return _StallTimeoutSocket(client_socket.detach(), self.settings.client_timeout_s), address

    def verify_request(self, request: object, client_address: Any) -> bool:
        """Return False to close the connection from `client_address` unread."""
        address = client_address[0]
        if not any(caller.matches_address(address) for caller in self.settings.dicom_callers):
            log.warning("DICOM caller not listed", extra={"address": address})
            return False
        if len(self.active_associations) >= _MAX_CONNECTIONS:
            log.warning("too many DICOM connections", extra={"address": address})
            return False
        return True

    def stop(self) -> None:
        """Stop `serve_forever`, disconnect every sender, and wait for instances being stored."""
        # pynetdicom's override of shutdown() works only for servers that pynetdicom started.
        BaseServer.shutdown(self)
        associations = self.active_associations
        for association in associations:
            # An A-ABORT would wait for the rest of a PDU that is being received.
            if (transport := association.dul.socket) and (client_socket := transport.socket):
                with suppress(OSError):
                    client_socket.shutdown(socket.SHUT_RDWR)
        deadline = time.monotonic() + _SHUTDOWN_TIMEOUT_S
        for association in associations:
            if association.is_established:
                association.join(max(0, deadline - time.monotonic()))
        self.server_close()


class _StallTimeoutSocket(socket.socket):
    """Raises TimeoutError once its peer has stalled for `timeout_s`.

    pynetdicom's own timeouts apply only between PDUs; within one, it blocks in `recv`.
    """

    def __init__(self, descriptor: int, timeout_s: float) -> None:
        super().__init__(fileno=descriptor)
        self.settimeout(timeout_s)
        self._timeout_s = timeout_s
        self._stall_s = 0.0

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        start_time = time.monotonic()
        data = super().recv(size, flags)
        wait_s = time.monotonic() - start_time
        self._stall_s = max(0, self._stall_s + wait_s - len(data) / MIN_UPLOAD_BYTES_PER_S)
        if self._stall_s > self._timeout_s:
            raise TimeoutError(f"The peer sends under {MIN_UPLOAD_BYTES_PER_S} bytes per second.")
        return data
