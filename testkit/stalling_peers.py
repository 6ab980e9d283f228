"""Network peers on loopback that hang or send too slowly, and the freezing of real servers."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import psutil

_DRIP_INTERVAL_S = 0.05


@contextmanager
def freeze_server(server):
    """Keep the `Process` `server` and its descendants stopped by SIGSTOP until the block exits."""
    processes = [psutil.Process(server.popen.pid)]
    processes[0].suspend()
    try:
        processes += server.list_descendants()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def open_connection(port, data=b""):
    """Return a socket that is connected to `port` on loopback, after sending `data` on it."""
    connection = socket.create_connection(("127.0.0.1", port), timeout=30)
    connection.sendall(data)
    return connection


def read_until_closed(connection):
    """Return what `connection` receives until its peer closes it, and then close it."""
    data = b""
    with connection, suppress(ConnectionResetError):
        while chunk := connection.recv(1 << 20):
            data += chunk
    return data


def drip_bytes(connection):
    """Send 20 bytes per second on `connection` until either side closes it."""
    with suppress(OSError):
        while not threading.Event().wait(_DRIP_INTERVAL_S):
            connection.sendall(b"a")


class StallingServer(socketserver.ThreadingTCPServer):
    """Sends each client `prefix` and then drips bytes. Without a `prefix`, it sends nothing."""

    daemon_threads = True

    def __init__(self, prefix=b""):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.connection_count = 0
        self._prefix = prefix

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, client_address):
        self.connection_count += 1
        if self._prefix:
            request.recv(1)
            request.sendall(self._prefix)
            drip_bytes(request)
        else:
            read_until_closed(request)
