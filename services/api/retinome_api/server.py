"""The uvicorn server that runs the application."""

import resource
import signal
import socket
from pathlib import Path

import uvicorn

from retinome.errors import ConfigurationError
from retinome_api.app import create_app
from retinome_api.dependencies import AppContext
from retinome_api.stalled_clients import StallTrackingProtocol, disconnect_stalled_clients

_GRACEFUL_SHUTDOWN_TIMEOUT_S = 10
_KEEP_ALIVE_TIMEOUT_S = 75
_LISTEN_BACKLOG = 2048
_TICKS_PER_STALL_CHECK = 5
"""uvicorn ticks ten times a second."""
_MAX_SELECT_DESCRIPTORS = 1024
"""pynetdicom calls select(), which fails on a higher descriptor."""


def create_listening_socket(host: str, port: int) -> socket.socket:
    """Return a TCP socket that listens on `host`:`port`, or raise ConfigurationError.

    Call this before opening the store, so that a second instance fails before it changes a job.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listening_socket = socket.create_server(
            (host, port), family=family, backlog=_LISTEN_BACKLOG
        )
    except OSError as error:
        raise ConfigurationError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Give another --host or --port."
        ) from error
    # asyncio sets this only on sockets that it creates. Without it, responses lag by 40 ms.
    listening_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening_socket


class ApiServer(uvicorn.Server):
    """Serves the API of `context`, over TLS if the PEM files `tls_cert` and `tls_key` are given."""

    def __init__(self, context: AppContext, tls_cert: Path | None, tls_key: Path | None) -> None:
        config = uvicorn.Config(
            create_app(context),
            log_config=None,
            access_log=False,
            server_header=False,
            http=StallTrackingProtocol,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_TIMEOUT_S,
            timeout_graceful_shutdown=_GRACEFUL_SHUTDOWN_TIMEOUT_S,
            ssl_certfile=tls_cert,
            ssl_keyfile=tls_key,
        )
        try:
            config.load()
        except OSError as error:
            raise ConfigurationError(
                f"--tls-cert and --tls-key must be a matching pair of PEM files: {error}"
            ) from error
        super().__init__(config)
        self._notifier = context.notifier
        settings = context.store.settings
        self._client_timeout_s = settings.client_timeout_s
        descriptor_limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        if settings.dicom_port:
            descriptor_limit = min(descriptor_limit, _MAX_SELECT_DESCRIPTORS)
        # An upload has a socket and a spool file, so this leaves half of the descriptors free.
        self._max_stalled_count = descriptor_limit // 4

    def serve_until_signal(self, listening_socket: socket.socket) -> None:
        """Serve requests on `listening_socket`, and return after SIGINT or SIGTERM."""
        # uvicorn re-raises the signal on exit. The default handler would skip the caller's cleanup.
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, self.handle_exit)
        self.run([listening_socket])

    async def on_tick(self, counter: int) -> bool:
        """Disconnect stalled clients, and return True if the server should exit."""
        if counter % _TICKS_PER_STALL_CHECK == 0:
            disconnect_stalled_clients(
                self.server_state.connections, self._client_timeout_s, self._max_stalled_count
            )
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """End the long polls, then shut down gracefully."""
        self._notifier.close()
        await super().shutdown(sockets)
