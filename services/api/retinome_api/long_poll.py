"""Long polling with `Prefer: wait` (RFC 7240).

A waiting request holds neither a thread nor a database connection.
"""

import asyncio
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, NamedTuple

from fastapi import Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from retinome.backend.transient_errors import TRANSIENT_ERROR_TYPES
from retinome.db.models.jobs import UNFINISHED_STATUSES
from retinome.errors import TooLargeError

if TYPE_CHECKING:
    from retinome_api.schemas.common import JobView

_PreferHeader = Annotated[
    str | None,
    Header(
        description="`wait=N` delays the response until the job finishes, for up to N seconds.",
        openapi_examples={"wait": {"summary": "Wait for the result", "value": "wait=60"}},
    ),
]

_WAIT_PATTERN = re.compile(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]{1,18})', re.IGNORECASE)
_MIN_POLL_INTERVAL_S = 1
"""Polling is the fallback: the broker can lose a notification, and maintenance sends none."""
_MAX_POLLS_PER_S = 50
"""Of all waiting requests together."""
_MAX_RECENT_JOB_IDS = 100


class Preference(NamedTuple):
    """The Prefer `header` of `request`, whose disconnection ends a wait."""

    header: str | None
    request: Request


async def _get_preference(request: Request, prefer: _PreferHeader = None) -> Preference:
    return Preference(prefer, request)


PreferenceDep = Annotated[Preference, Depends(_get_preference)]


class JobCompletionNotifier:
    """Wakes the requests that wait for a job. No request waits longer than `max_wait_s`."""

    def __init__(self, max_wait_s: int) -> None:
        self._max_wait_s = max_wait_s
        self._job_ids_by_callback: dict[Callable[[], object], str] = {}
        # A job can finish after a request has read it and before the request starts to wait.
        self._recent_job_ids: deque[str] = deque(maxlen=_MAX_RECENT_JOB_IDS)
        self._is_closed = False

    def notify(self, job_id: str) -> None:
        """Wake the requests that wait for `job_id`. Safe to call from any thread."""
        self._recent_job_ids.append(job_id)
        for wake_request, awaited_job_id in self._job_ids_by_callback.copy().items():
            if awaited_job_id == job_id:
                wake_request()

    def close(self) -> None:
        """End every wait, so that each client receives its job id before a shutdown."""
        self._is_closed = True
        for wake_request in self._job_ids_by_callback.copy():
            wake_request()

    async def apply_wait_preference[View: JobView](
        self, view: View, load_view: Callable[[], View], prefer: Preference, response: Response
    ) -> View:
        """Return `view`, or `load_view()` once the job finishes or the wait in `prefer` times out.

        Sets Preference-Applied on `response`, and Retry-After if the job is still unfinished.
        """
        if match := _WAIT_PATTERN.search(prefer.header or ""):
            timeout_s = min(int(match[1]), self._max_wait_s)
            response.headers["Preference-Applied"] = f"wait={timeout_s}"
            if view.status in UNFINISHED_STATUSES:
                view = await self._wait_until_finished(view, load_view, timeout_s, prefer.request)
        if view.status in UNFINISHED_STATUSES:
            response.headers["Retry-After"] = "1"
        return view

    async def _wait_until_finished[View: JobView](
        self, view: View, load_view: Callable[[], View], timeout_s: float, request: Request
    ) -> View:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + timeout_s
        wake_event = asyncio.Event()
        wake_request = partial(loop.call_soon_threadsafe, wake_event.set)
        self._job_ids_by_callback[wake_request] = view.id
        disconnection = asyncio.create_task(_wait_for_disconnection(request))
        disconnection.add_done_callback(lambda _: wake_event.set())
        try:
            if view.id in self._recent_job_ids.copy():
                wake_event.set()
            while view.status in UNFINISHED_STATUSES and not self._is_closed:
                if (remaining_s := deadline - loop.time()) <= 0:
                    break
                waiting_count = len(self._job_ids_by_callback)
                interval_s = max(_MIN_POLL_INTERVAL_S, waiting_count / _MAX_POLLS_PER_S)
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(remaining_s, interval_s)):
                        await wake_event.wait()
                if disconnection.done():
                    break
                wake_event.clear()
                # The job is committed, so an error response would only cause a duplicate
                # submission. On a transient error the previous view is kept.
                with suppress(*TRANSIENT_ERROR_TYPES):
                    view = await run_in_threadpool(load_view)
            return view
        finally:
            del self._job_ids_by_callback[wake_request]
            disconnection.cancel()


async def _wait_for_disconnection(request: Request) -> None:
    """Return when the client of `request` disconnects. Discards any unread body."""
    with suppress(TooLargeError):
        while (await request.receive())["type"] != "http.disconnect":
            pass
