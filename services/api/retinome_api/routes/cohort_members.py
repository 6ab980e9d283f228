"""The members of a cohort: join, exclude, leave and analyze again."""

from typing import Annotated

from anyio import to_thread
from fastapi import Path

from retinome.backend.cohorts import membership
from retinome.backend.cohorts.reanalysis import reanalyze_members
from retinome.errors import ConflictError, NotFoundError
from retinome_api.auth import Caller, CallerDep
from retinome_api.dependencies import AppContext, AppContextDep
from retinome_api.error_examples import ANALYSIS_NOT_FOUND, COHORT_NOT_FOUND, QUEUE_FULL
from retinome_api.job_actions import dispatch_new_job
from retinome_api.openapi_examples import get_example
from retinome_api.problems import describe_error_responses
from retinome_api.router_factory import create_protected_router
from retinome_api.routes.cohorts import CohortId, load_cohort
from retinome_api.schemas.analyses import to_analysis_summary
from retinome_api.schemas.cohorts import Added, Cohort, Membership, MemberUpdate, NewMembers
from retinome_api.schemas.common import AnalysisId, Page

router = create_protected_router("Cohorts")

MemberId = Annotated[str, Path(description="The `id` of the member's current analysis.")]
_SUPERSEDED = ConflictError("The analysis is superseded by 065e5a1c2f4b8a7d3c9e0f1a2b3c4d5e.")
_MEMBER_ERROR_RESPONSES = describe_error_responses(
    NotFoundError(membership.MEMBER_NOT_FOUND_MESSAGE), _SUPERSEDED
)


@router.post(
    "/v1/cohorts/{id}/members",
    responses={
        200: get_example("cohort"),
        **describe_error_responses(COHORT_NOT_FOUND, _SUPERSEDED),
    },
)
def add_cohort_members(
    id: CohortId, members: NewMembers, context: AppContextDep, caller: CallerDep
) -> Cohort:
    """Add existing analyses, such as those from a PACS. Deleting the cohort keeps them."""
    with context.store.transaction() as session:
        membership.add_members(session, id, members.analysis_ids, caller.actor)
    return load_cohort(context, id)


@router.patch(
    "/v1/cohorts/{id}/members/{analysis_id}",
    responses={200: get_example("cohort"), **_MEMBER_ERROR_RESPONSES},
)
def update_cohort_member(
    id: CohortId,
    analysis_id: MemberId,
    update: MemberUpdate,
    context: AppContextDep,
    caller: CallerDep,
) -> Cohort:
    """Exclude a member from the counts, the export and studies, or include it again."""
    with context.store.transaction() as session:
        membership.set_member_excluded(
            session, id, analysis_id, caller.actor, is_excluded=update.excluded
        )
    return load_cohort(context, id)


@router.delete(
    "/v1/cohorts/{id}/members/{analysis_id}", status_code=204, responses=_MEMBER_ERROR_RESPONSES
)
def remove_cohort_member(
    id: CohortId, analysis_id: MemberId, context: AppContextDep, caller: CallerDep
) -> None:
    """Remove a member and its label from the cohort. The analysis is kept."""
    with context.store.transaction() as session:
        membership.remove_member(session, id, analysis_id, caller.actor)


@router.get(
    "/v1/analyses/{id}/cohorts",
    responses={200: get_example("memberships"), **describe_error_responses(ANALYSIS_NOT_FOUND)},
)
def list_analysis_cohorts(id: AnalysisId, context: AppContextDep) -> Page[Membership]:
    """Return all cohorts that the analysis is in, as one page."""
    with context.store.transaction() as session:
        items = [
            Membership(id=cohort.id, name=cohort.name, excluded=is_excluded)
            for cohort, is_excluded in membership.list_memberships(session, id)
        ]
    return Page[Membership](items=items, next_cursor=None)


@router.post(
    "/v1/cohorts/{id}/reanalyze",
    status_code=202,
    response_description="`items` has the unfinished revision of each member.",
    responses={
        202: get_example("reanalysis"),
        **describe_error_responses(COHORT_NOT_FOUND, QUEUE_FULL),
    },
)
async def reanalyze_cohort(id: CohortId, context: AppContextDep, caller: CallerDep) -> Added:
    """Analyze each member again with the current weights, keeping its corrections and its label.

    A member is skipped if it has an unfinished revision, or is already an up-to-date re-analysis.
    """
    return await to_thread.run_sync(_reanalyze, context, id, caller, limiter=context.bulk_limiter)


def _reanalyze(context: AppContext, cohort_id: str, caller: Caller) -> Added:
    items = []
    for row, is_new in reanalyze_members(context.store, cohort_id, caller.actor):
        if is_new:
            dispatch_new_job(context, row.job, cohort_id=cohort_id)
        items.append(to_analysis_summary(row))
    caller.is_audited = True
    return Added(cohort=load_cohort(context, cohort_id), items=items)
