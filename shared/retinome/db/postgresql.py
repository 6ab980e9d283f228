"""PostgreSQL engines with client-side timeouts.

A frozen server enforces no `statement_timeout`, and its kernel still answers TCP keepalives.
"""

import math
import time
from typing import Any

import psycopg
from sqlalchemy import URL, Engine, create_engine, event

from retinome.circuit_breaker import CircuitBreaker

_MIN_CONNECT_TIMEOUT_S = 2
"""The driver's minimum."""


def create_postgresql_engine(url: URL, timeout_s: float) -> Engine:
    """Return an engine that raises OperationalError if a statement takes over `timeout_s`.

    Connecting may take half as long. After that has timed out, most attempts fail at once.
    """
    connect_timeout_s = max(math.ceil(timeout_s / 2), _MIN_CONNECT_TIMEOUT_S)
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        pool_pre_ping=True,
        pool_use_lifo=True,
        pool_timeout=timeout_s,
        connect_args={"connect_timeout": connect_timeout_s},
    )
    breaker = CircuitBreaker(
        connect_timeout_s, lambda: psycopg.OperationalError("the server is not responding")
    )

    @event.listens_for(engine, "do_connect")
    def open_connection(_: object, __: object, arguments: Any, options: Any) -> _TimeoutConnection:
        with breaker.guard_call():
            connection = _TimeoutConnection.connect(*arguments, **options)
        connection.timeout_s = timeout_s
        return connection

    return engine


class _TimeoutConnection(psycopg.Connection[Any]):
    """Closes itself if the server has not completed an operation after `timeout_s`."""

    timeout_s: float | None = None

    def wait(self, *arguments: Any, **options: Any) -> Any:
        if self.timeout_s is None or "timeout" in options:
            return super().wait(*arguments, **options)
        deadline = time.monotonic() + self.timeout_s
        options["timeout"] = self.timeout_s
        try:
            return super().wait(*arguments, **options)
        except psycopg.OperationalError as error:
            if time.monotonic() < deadline:
                raise
            self.pgconn.finish()
            raise psycopg.OperationalError(
                f"no response within RETINOME_DATABASE_TIMEOUT_S, {self.timeout_s:g} s"
            ) from error
