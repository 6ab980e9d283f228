"""/v1/workers: the running workers."""

from retinome.backend import workers
from retinome_api.dependencies import AppContextDep
from retinome_api.openapi_examples import get_example
from retinome_api.router_factory import create_protected_router
from retinome_api.schemas.common import Page

router = create_protected_router("Operations", is_audited=False)


@router.get("/v1/workers", responses={200: get_example("workers")})
def list_workers(context: AppContextDep) -> Page[workers.Worker]:
    """Return the running workers, with each process's device, precision and weights, on one page.

    A worker that was killed or is frozen disappears after `RETINOME_LEASE_S` seconds.
    """
    with context.store.transaction() as session:
        return Page[workers.Worker](items=workers.list_workers(session), next_cursor=None)
