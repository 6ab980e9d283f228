"""/v1/key: the API key of the request."""

from retinome.base_schema import Schema
from retinome.constants import Scope
from retinome_api.auth import CallerDep
from retinome_api.router_factory import create_protected_router

router = create_protected_router("Operations", is_audited=False, submit_scope_routes=["read_key"])

_EXAMPLE = {"name": "reading-room", "scope": "write"}


class KeyInfo(Schema):
    """The name of an API key, as in the audit trail, and its scope."""

    name: str
    scope: Scope


@router.get("/v1/key", responses={200: {"content": {"application/json": {"example": _EXAMPLE}}}})
async def read_key(caller: CallerDep) -> KeyInfo:
    """Return the key that the request sent, so that a client can offer only what it allows."""
    return KeyInfo(name=caller.actor.name, scope=caller.scope)
