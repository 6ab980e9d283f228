"""Request handling that analyses and studies share: dispatch, submission reply, cancel, delete."""

import logging
from collections.abc import Callable

from fastapi import Response
from sqlalchemy.orm import Session

from retinome.backend.jobs import queue
from retinome.backend.jobs.cleanup import delete_jobs
from retinome.db.models.jobs import UNFINISHED_STATUSES, Job
from retinome.errors import ConflictError
from retinome_api.auth import Caller
from retinome_api.dependencies import AppContext
from retinome_api.long_poll import Preference
from retinome_api.schemas.common import JobView

log = logging.getLogger(__name__)

type ResourceGetter = Callable[[Session, str], object]
"""Raises NotFoundError unless the job id belongs to the route's type of resource."""


def dispatch_new_job(context: AppContext, job: Job, **log_fields: str) -> None:
    """Send the committed `job` to the workers, and log it with `log_fields`."""
    context.dispatcher.send(job)
    log.info("job accepted", extra={"job_id": job.id, **log_fields})


async def respond_to_submission[View: JobView](
    context: AppContext,
    view: View,
    load_view: Callable[[], View],
    *,
    location: str,
    prefer: Preference,
    response: Response,
) -> View:
    """Return the submitted job's `view`, reloaded by `load_view` if `prefer` asks to wait.

    Sets the Location header of `response` to `location`. The route's status 202 becomes 200 if
    the request has a Prefer header and the job has finished.
    """
    view = await context.notifier.apply_wait_preference(view, load_view, prefer, response)
    response.headers["Location"] = location
    if prefer.header and view.status not in UNFINISHED_STATUSES:
        response.status_code = 200
    return view


def cancel_job[View: JobView](
    context: AppContext,
    job_id: str,
    resource_name: str,
    get_resource: ResourceGetter,
    load_view: Callable[[], View],
) -> View:
    """Cancel `job_id` and return `load_view()`.

    Raises ConflictError, which names `resource_name`, if the job has succeeded or failed.
    """
    with context.store.transaction() as session:
        get_resource(session, job_id)
        queue.cancel_job(session, job_id)
    context.notifier.notify(job_id)
    view = load_view()
    if view.status != "canceled":
        raise ConflictError(f"The {resource_name} has {view.status} already.")
    return view


def delete_job(
    context: AppContext, job_id: str, get_resource: ResourceGetter, caller: Caller
) -> None:
    """Delete `job_id` with its rows and files, and audit the deletion under `caller`."""
    with context.store.transaction() as session:
        get_resource(session, job_id)
    delete_jobs(context.store, [job_id], caller.actor)
    caller.is_audited = True
    context.notifier.notify(job_id)
