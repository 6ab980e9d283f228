"""The router of every protected resource: authorization, body size limit and audit trail.

These run in a custom route class because FastAPI reads the whole body before any dependency.
"""

import logging
from collections.abc import Callable, Collection, Coroutine
from typing import Any, Literal

from fastapi import APIRouter, Request, Response, Security
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from starlette.types import Message

from retinome.backend import audit
from retinome.backend.store import Store
from retinome.backend.transient_errors import TRANSIENT_ERROR_TYPES
from retinome.constants import Scope
from retinome.errors import InvalidInputError, TooLargeError, UnavailableError
from retinome_api.auth import (
    INVALID_KEY_MESSAGE,
    UnauthorizedError,
    authorize_request,
    bearer_scheme,
    make_forbidden_error,
)
from retinome_api.dependencies import get_app_context
from retinome_api.problems import describe_error_responses
from retinome_api.query_parameters import check_query_parameters
from retinome_api.signed_urls import SIGNED_URL_PARAMETERS

log = logging.getLogger(__name__)

type BodyLimitSetting = Literal["max_upload_mb", "max_cohort_upload_mb", "max_table_mb"]

_MAX_JSON_BODY_MB = 1
"""Any body but a multipart one is parsed in memory, where it can take many times its size."""
_COMMON_ERROR_RESPONSES = describe_error_responses(
    UnauthorizedError(INVALID_KEY_MESSAGE),
    make_forbidden_error("write", "read"),
    InvalidInputError("limit: Input should be greater than or equal to 1."),
    UnavailableError("The database is temporarily unavailable. Retry later."),
)


def create_protected_router(
    tag: str,
    *,
    required_scope: Scope | None = None,
    is_audited: bool = True,
    allow_signed_url: bool = False,
    submit_scope_routes: Collection[str] = (),
    body_limit_setting: BodyLimitSetting = "max_upload_mb",
) -> APIRouter:
    """Return a router whose routes require an API key and are listed under `tag` in OpenAPI.

    Args:
        required_scope: By default, read for GET and HEAD, and write for other methods.
        is_audited: Record each successful call. The action is the route function's name, and the
            subject is its first path parameter.
        allow_signed_url: Accept a signed URL in place of a key.
        submit_scope_routes: The names of the route functions that a submit-only key may call.
        body_limit_setting: The field of `Settings` that limits the size of a request body.
    """

    class ProtectedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            call_endpoint = super().get_route_handler()

            async def handle_request(request: Request) -> Response:
                default_scope: Scope = "read" if request.method in ("GET", "HEAD") else "write"
                caller = await authorize_request(
                    request,
                    required_scope or default_scope,
                    allow_signed_url=allow_signed_url,
                    allow_submit_scope=self.name in submit_scope_routes,
                )
                _reject_null_characters(request)
                check_query_parameters(request, SIGNED_URL_PARAMETERS if allow_signed_url else ())
                store = (await get_app_context(request)).store
                limit_mb = getattr(store.settings, body_limit_setting)
                limited_request = _limit_body_size(request, body_limit_setting, limit_mb)
                response = await call_endpoint(limited_request)
                if is_audited and not caller.is_audited:
                    subject = next(iter(request.path_params.values()), None)
                    await run_in_threadpool(_record_call, store, caller.actor, self.name, subject)
                return response

            return handle_request

    return APIRouter(
        tags=[tag],
        route_class=ProtectedRoute,
        dependencies=[Security(bearer_scheme)],
        responses=_COMMON_ERROR_RESPONSES,
    )


def _reject_null_characters(request: Request) -> None:
    """Reject a URL that contains NUL, which PostgreSQL can neither store nor search for."""
    if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
        raise InvalidInputError("The URL contains a null character (%00). Remove it.")


def _limit_body_size(request: Request, setting_name: str, limit_mb: float) -> Request:
    """Return a copy of `request` that raises TooLargeError once its body exceeds `limit_mb`."""

    def check_size(size_bytes: int) -> None:
        if size_bytes > limit_mb * 1e6:
            raise TooLargeError(
                f"The upload is larger than the limit of {limit_mb:g} MB. Send a smaller file, "
                f"or have the operator raise RETINOME_{setting_name.upper()}."
            )

    check_size(int(request.headers.get("content-length", 0)))
    is_multipart = request.headers.get("content-type", "").lower().startswith("multipart/")
    received_bytes = 0

    async def receive_message() -> Message:
        nonlocal received_bytes
        message = await request.receive()
        received_bytes += len(message.get("body", b""))
        check_size(received_bytes)
        if received_bytes > _MAX_JSON_BODY_MB * 1e6 and not is_multipart:
            raise TooLargeError(
                f"The JSON body is larger than the limit of {_MAX_JSON_BODY_MB} MB. "
                "Send files as multipart/form-data."
            )
        return message

    return Request(request.scope, receive_message)


def _record_call(store: Store, actor: audit.Actor, action: str, subject: str | None) -> None:
    try:
        with store.transaction() as session:
            audit.record_event(session, actor, action, subject)
    except TRANSIENT_ERROR_TYPES:
        # Results must stay readable when the disk is full, so the event is logged instead.
        log.exception(
            "audit event not recorded", extra={"key": actor.name, "action": action, "id": subject}
        )
