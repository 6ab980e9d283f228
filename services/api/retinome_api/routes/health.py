"""The liveness and readiness probes. They require no key and expose no stored data."""

from typing import Literal

from fastapi import APIRouter, Depends, Request

from retinome.base_schema import Schema
from retinome.errors import InvalidInputError, UnavailableError
from retinome_api.dependencies import AppContextDep
from retinome_api.problems import describe_error_responses
from retinome_api.query_parameters import check_query_parameters


async def _reject_query_parameters(request: Request) -> None:
    check_query_parameters(request)


router = APIRouter(
    tags=["Operations"],
    dependencies=[Depends(_reject_query_parameters)],
    responses=describe_error_responses(
        InvalidInputError("This endpoint has no query parameter 'a'.")
    ),
)


class Health(Schema):
    """The response of a successful probe."""

    status: Literal["ok"]


@router.get("/healthz")
async def check_health() -> Health:
    """Return 200 if this process is serving requests."""
    return Health(status="ok")


@router.get(
    "/readyz",
    responses=describe_error_responses(
        UnavailableError("The broker is not responding. Jobs stay queued until it does.")
    ),
)
def check_readiness(context: AppContextDep) -> Health:
    """Return 200 if the database, the storage, the broker and an image worker are available."""
    context.store.check_health()
    context.dispatcher.check()
    return Health(status="ok")
