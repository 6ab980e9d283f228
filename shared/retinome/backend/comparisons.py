"""Create, read, render and delete comparisons between two stored analyses."""

from typing import Literal

from sqlalchemy import delete, or_, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, undefer

from retinome.analysis import Analysis
from retinome.backend import audit
from retinome.backend.analyses.repository import ANALYSIS_NOT_FOUND_MESSAGE
from retinome.backend.analyses.results import load_analysis, load_analysis_without_pixels
from retinome.backend.store import Store
from retinome.comparison.schemas import Comparison
from retinome.db.engine import truncate_write_ahead_log
from retinome.db.models.comparisons import ComparisonRow
from retinome.db.pagination import paginate_query
from retinome.errors import NotFoundError, prefix_errors
from retinome.inputs.parts import DECODE_SEMAPHORE
from retinome.types import Pixels

COMPARISON_NOT_FOUND_MESSAGE = (
    "No comparison has this id. It or its analyses may have been deleted."
)


def create_comparison(
    store: Store, baseline_id: str, follow_up_id: str, actor: audit.Actor
) -> ComparisonRow:
    """Compare the analyses `baseline_id` and `follow_up_id`, and return the stored comparison."""
    # Imported here so that the server starts without loading Numba.
    from retinome.comparison.comparator import compare_analyses

    with DECODE_SEMAPHORE:
        comparison = compare_analyses(*_load_analyses(store, baseline_id, follow_up_id))
    row = ComparisonRow(
        baseline_id=baseline_id,
        follow_up_id=follow_up_id,
        registration=comparison.registration.model_dump(),
        document=comparison.model_dump_json(),
    )
    try:
        with store.transaction() as session:
            session.add(row)
            session.flush()
            # Also under each analysis, whose audit trail must show that its data were read.
            for subject in dict.fromkeys((row.id, baseline_id, follow_up_id)):
                audit.record_event(session, actor, "create_comparison", subject)
    except IntegrityError:
        raise NotFoundError(ANALYSIS_NOT_FOUND_MESSAGE) from None
    return row


def get_comparison(session: Session, comparison_id: str) -> ComparisonRow:
    """Return the comparison `comparison_id` with its document, or raise NotFoundError."""
    row = session.get(ComparisonRow, comparison_id, options=[undefer(ComparisonRow.document)])
    if row is None:
        raise NotFoundError(COMPARISON_NOT_FOUND_MESSAGE)
    return row


def list_comparisons(
    session: Session, analysis_id: str | None, *, cursor: str | None, limit: int
) -> tuple[list[ComparisonRow], str | None]:
    """Return a page of the comparisons of `analysis_id`, or of all, and the next cursor."""
    query = select(ComparisonRow)
    if analysis_id is not None:
        columns = ComparisonRow.baseline_id, ComparisonRow.follow_up_id
        query = query.where(or_(*(column == analysis_id for column in columns)))
    return paginate_query(session, query, ComparisonRow.id, cursor, limit)


def render_comparison(
    store: Store, row: ComparisonRow, kind: Literal["aligned", "change_map"]
) -> Pixels:
    """Return the image `kind` of `row`. Raises ConflictError if it did not register."""
    from retinome.comparison.images import align_follow_up, draw_change_map

    comparison = Comparison.model_validate_json(row.document)
    with DECODE_SEMAPHORE:
        if kind == "aligned":
            baseline = load_analysis_without_pixels(store, row.baseline_id)
            return align_follow_up(baseline, load_analysis(store, row.follow_up_id), comparison)
        follow_up = load_analysis_without_pixels(store, row.follow_up_id)
        return draw_change_map(load_analysis(store, row.baseline_id), follow_up, comparison)


def delete_comparison(store: Store, comparison_id: str, actor: audit.Actor) -> None:
    """Delete the comparison `comparison_id`, or raise NotFoundError. Its analyses are kept."""
    with store.transaction() as session:
        statement = delete(ComparisonRow).where(ComparisonRow.id == comparison_id)
        if not session.connection().execute(statement).rowcount:
            raise NotFoundError(COMPARISON_NOT_FOUND_MESSAGE)
        audit.record_event(session, actor, "delete_comparison", comparison_id)
    truncate_write_ahead_log(store.engine)


def _load_analyses(store: Store, baseline_id: str, follow_up_id: str) -> tuple[Analysis, Analysis]:
    with prefix_errors("baseline: "):
        baseline = load_analysis(store, baseline_id)
    with prefix_errors("follow_up: "):
        return baseline, load_analysis(store, follow_up_id)
