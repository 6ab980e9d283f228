"""Keyset pagination, whose cost per page does not depend on the page's position."""

from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session


def paginate_query[Row](
    session: Session,
    query: Select[Row],
    id_column: InstrumentedAttribute[str],
    cursor: str | None,
    limit: int,
    *,
    ascending: bool = False,
) -> tuple[list[Row], str | None]:
    """Return up to `limit` rows of `query` after `cursor`, and the next cursor or None.

    Rows are sorted by `id_column`: newest first, or oldest first if `ascending` is True.
    """
    if cursor:
        query = query.where(id_column > cursor if ascending else id_column < cursor)
    query = query.order_by(id_column.asc() if ascending else id_column.desc())
    rows = list(session.scalars(query.limit(limit + 1)))
    next_cursor = getattr(rows[limit - 1], id_column.key) if len(rows) > limit else None
    return rows[:limit], next_cursor
