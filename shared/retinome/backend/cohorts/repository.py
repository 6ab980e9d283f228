"""Creation of cohorts, and queries on cohorts and their analyses."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Select, func, select, update
from sqlalchemy.orm import Session, aliased

from retinome.backend import audit
from retinome.db.models.analyses import AnalysisRow
from retinome.db.models.base import get_utc_now
from retinome.db.models.cohorts import CohortRow, MemberRow
from retinome.db.models.jobs import UNFINISHED_STATUSES, Job, JobStatus
from retinome.db.pagination import paginate_query
from retinome.errors import NotFoundError

COHORT_NOT_FOUND_MESSAGE = "No cohort has this id. It may have been deleted."
_IS_NOT_DELETED = CohortRow.deleted_at.is_(None)


class CohortInput(NamedTuple):
    """A current input of a cohort, with the zero-based index of its row in the label table."""

    analysis_id: str
    name: str
    label_index: int | None
    input_id: str
    is_excluded: bool


def create_cohort(session: Session, name: str | None, actor: audit.Actor) -> CohortRow:
    """Insert and return an empty cohort, and record the audit event."""
    cohort = CohortRow(name=name)
    session.add(cohort)
    session.flush()
    audit.record_event(session, actor, "create_cohort", cohort.id)
    return cohort


def select_cohorts() -> Select[CohortRow]:
    """Return a query for the cohorts that are not marked as deleted."""
    return select(CohortRow).where(_IS_NOT_DELETED)


def get_cohort(session: Session, cohort_id: str) -> CohortRow:
    """Return the cohort `cohort_id`, or raise NotFoundError."""
    cohort = session.scalar(select_cohorts().where(CohortRow.id == cohort_id))
    if cohort is None:
        raise NotFoundError(COHORT_NOT_FOUND_MESSAGE)
    return cohort


def list_cohorts(
    session: Session, *, cursor: str | None, limit: int
) -> tuple[list[CohortRow], str | None]:
    """Return a page of cohorts, and the next cursor."""
    return paginate_query(session, select_cohorts(), CohortRow.id, cursor, limit)


def touch_cohort(session: Session, cohort_id: str) -> None:
    """Restart the retention period of `cohort_id`, and lock its row until the commit."""
    statement = update(CohortRow).where(CohortRow.id == cohort_id, _IS_NOT_DELETED)
    if not session.connection().execute(statement.values(used_at=get_utc_now())).rowcount:
        raise NotFoundError(COHORT_NOT_FOUND_MESSAGE)


def select_members(
    cohort_id: str, status: JobStatus | None = None, *, include_excluded: bool = False
) -> Select[MemberRow]:
    """Return a query for the members of `cohort_id` that are not superseded and have `status`."""
    query = select(MemberRow).where(
        MemberRow.cohort_id == cohort_id, MemberRow.analysis.has(superseded_by=None)
    )
    if not include_excluded:
        query = query.where(~MemberRow.is_excluded)
    if status is None:
        return query
    return query.join(Job, Job.id == MemberRow.analysis_id).where(Job.status == status)


def list_members(
    session: Session,
    cohort_id: str,
    *,
    status: JobStatus | None = None,
    cursor: str | None,
    limit: int,
    oldest_first: bool = False,
    include_excluded: bool = False,
) -> tuple[list[MemberRow], str | None]:
    """Return a page of the members of `cohort_id`, and the next cursor.

    Raises NotFoundError if the cohort does not exist.
    """
    query = select_members(cohort_id, status, include_excluded=include_excluded)
    page = paginate_query(session, query, MemberRow.input_id, cursor, limit, ascending=oldest_first)
    # Checked after the read, so that a concurrent deletion cannot yield an incomplete page.
    get_cohort(session, cohort_id)
    return page


def list_inputs(session: Session, cohort_id: str) -> list[CohortInput]:
    """Return the current inputs of `cohort_id`, excluded ones too, oldest first."""
    query = select_members(cohort_id, include_excluded=True).order_by(MemberRow.input_id)
    columns = (getattr(MemberRow, name) for name in CohortInput._fields)
    return [CohortInput(*row) for row in session.execute(query.with_only_columns(*columns))]


def list_members_by_name(session: Session, cohort_id: str, name: str) -> list[MemberRow]:
    """Return the members of `cohort_id` whose input is called `name`, superseded ones included."""
    return list(session.scalars(select(MemberRow).filter_by(cohort_id=cohort_id, name=name)))


def count_analyses(session: Session, cohort_ids: Sequence[str]) -> dict[str, Counter[str]]:
    """Return each cohort's counts by status, "total", "ungradable" and "failed_revisions".

    A member with an unfinished revision has the status of that. An excluded member counts only
    as "excluded".
    """
    revision_job = aliased(Job)
    group_columns = (
        MemberRow.cohort_id,
        MemberRow.is_excluded,
        Job.status,
        revision_job.status,
        AnalysisRow.gradable,
    )
    query = (
        select(*group_columns, func.count())
        .select_from(MemberRow)
        .join(MemberRow.analysis)
        .join(AnalysisRow.job)
        .outerjoin(revision_job, revision_job.id == AnalysisRow.revision_id)
        .where(MemberRow.cohort_id.in_(cohort_ids), AnalysisRow.superseded_by.is_(None))
        .group_by(*group_columns)
    )
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for cohort_id, is_excluded, status, revision_status, gradable, count in session.execute(query):
        if is_excluded:
            keys = ["excluded"]
        elif revision_status in UNFINISHED_STATUSES:
            keys = ["total", revision_status]
        else:
            keys = ["total", status]
            keys += ["ungradable"] if gradable is False else []
            keys += ["failed_revisions"] if revision_status == "failed" else []
        counts[cohort_id].update(dict.fromkeys(keys, count))
    return counts
