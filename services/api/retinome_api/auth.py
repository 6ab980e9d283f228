"""Authentication by API key or signed URL, and authorization by scope."""

import hmac
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer

from retinome.backend import api_keys
from retinome.backend.audit import Actor
from retinome.backend.store import Store
from retinome.constants import SCOPES, Scope
from retinome.db.models.auth import ApiKey
from retinome.errors import RequestError
from retinome_api.dependencies import get_app_context
from retinome_api.signed_urls import verify_signed_url

INVALID_KEY_MESSAGE = "Send a valid key in the header `Authorization: Bearer <key>`."

bearer_scheme = HTTPBearer(auto_error=False, scheme_name="key", description="An API key.")


class UnauthorizedError(RequestError):
    code = "unauthorized"
    status = 401
    title = "A valid key is needed"


class ForbiddenError(RequestError):
    code = "forbidden"
    status = 403
    title = "The key does not allow this"


@dataclass
class Caller:
    """The authenticated sender of one request."""

    actor: Actor
    scope: Scope
    is_audited: bool = False
    """Set by a route that has recorded its own audit event, in the transaction of its change."""


async def authorize_request(
    request: Request,
    required_scope: Scope,
    *,
    allow_signed_url: bool = False,
    allow_submit_scope: bool = False,
) -> Caller:
    """Return the caller of `request`, and store it in `request.state`.

    If `allow_signed_url`, a request with no key may authenticate by its signed URL. Raises
    UnauthorizedError without valid credentials, and ForbiddenError below `required_scope`.
    Submit scope is the lowest, and is accepted only if `allow_submit_scope`.
    """
    uses_signed_url = (
        allow_signed_url
        and "signature" in request.query_params
        and not await bearer_scheme(request)
    )
    authenticate = _authenticate_signed_url if uses_signed_url else _authenticate_api_key
    key_name, scope = await authenticate(request)
    address = request.client.host if request.client else None
    actor = Actor(key_name, address, request.state.request_id)
    caller = request.state.caller = Caller(actor, scope)
    is_exempt = allow_submit_scope and scope == "submit"
    if SCOPES.index(scope) < SCOPES.index(required_scope) and not is_exempt:
        raise make_forbidden_error(required_scope, scope)
    return caller


def make_forbidden_error(required_scope: Scope, actual_scope: Scope) -> ForbiddenError:
    """Return the error for a key of `actual_scope` on a route that needs `required_scope`."""
    return ForbiddenError(
        f"This call requires a key with {required_scope} scope, and yours has {actual_scope} scope."
    )


async def _authenticate_api_key(request: Request) -> tuple[str, Scope]:
    """Return the name and the scope of the key in the Authorization header."""
    context = await get_app_context(request)
    if credentials := await bearer_scheme(request):
        secret = credentials.credentials
        owner_key_hash = api_keys.hash_secret(context.owner_key)
        if hmac.compare_digest(api_keys.hash_secret(secret), owner_key_hash):
            return api_keys.OWNER_KEY_NAME, "admin"
        if key := await run_in_threadpool(_find_key, context.store, secret):
            return key.name, key.scope
    raise UnauthorizedError(INVALID_KEY_MESSAGE)


async def _authenticate_signed_url(request: Request) -> tuple[str, Scope]:
    """Return the name of the key that the URL was signed for, with read scope."""
    context = await get_app_context(request)
    key_name = verify_signed_url(context, request)
    if key_name is not None and await run_in_threadpool(_is_key_active, context.store, key_name):
        return key_name, "read"
    raise UnauthorizedError(
        "The signed link has expired or is not valid. Read the analysis again to get a new one."
    )


def _find_key(store: Store, secret: str) -> ApiKey | None:
    with store.transaction() as session:
        return api_keys.find_key(session, secret)


def _is_key_active(store: Store, key_name: str) -> bool:
    with store.transaction() as session:
        return api_keys.is_key_active(session, key_name)


async def _get_caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


CallerDep = Annotated[Caller, Depends(_get_caller)]
