"""The interface that notifies workers of new jobs, and the API of finished ones."""

from collections.abc import Callable
from typing import Protocol

from retinome.db.models.jobs import Job


class JobDispatcher(Protocol):
    """A best-effort notification channel. The job table remains the source of truth."""

    def start(self, on_finished: Callable[[str], None], /) -> None:
        """Start calling `on_finished`, from any thread, with ids of jobs that may have finished."""

    def stop(self) -> None:
        """Stop dispatching jobs and reporting their completion."""

    def send(self, job: Job) -> None:
        """Dispatch the committed `job`. Never raises: maintenance resends a lost message."""

    def send_missing(self) -> None:
        """Dispatch the ready jobs that have no pending message."""

    def check(self) -> None:
        """Raise UnavailableError if a new job would not start promptly."""
