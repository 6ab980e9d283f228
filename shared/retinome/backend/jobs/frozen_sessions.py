"""Termination of the PostgreSQL sessions of frozen workers, which releases their row locks."""

import os

from sqlalchemy import text
from sqlalchemy.orm import Session

_APPLICATION_NAME = "retinome-worker"
# `idle_in_transaction_session_timeout` would miss a client that froze in a COPY or a pipeline, and
# would end read-only transactions, which block nothing. Only a writer has a `backend_xid`.
_TERMINATE_FROZEN_SESSIONS = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
    " WHERE datname = current_database() AND usename = current_user"
    " AND application_name = :name AND backend_xid IS NOT NULL AND wait_event_type = 'Client'"
    " AND state_change < now() - make_interval(secs => :timeout_s)"
)


def mark_worker_sessions() -> None:
    """Name the future PostgreSQL sessions of this process and its children as a worker's."""
    os.environ["PGAPPNAME"] = _APPLICATION_NAME


def terminate_frozen_sessions(session: Session, timeout_s: float) -> int:
    """Roll back the workers' write transactions that have waited `timeout_s` for their client.

    Returns their number, which is 0 on SQLite.
    """
    if session.get_bind().dialect.name != "postgresql":
        return 0
    parameters = {"name": _APPLICATION_NAME, "timeout_s": timeout_s}
    return len(session.execute(_TERMINATE_FROZEN_SESSIONS, parameters).all())
