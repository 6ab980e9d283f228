"""The registry of reference ranges, which are activated from fits."""

from datetime import datetime
from typing import Literal

from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from retinome.backend import audit
from retinome.backend.active_ranges import NEWEST_FIRST
from retinome.backend.store import Store
from retinome.backend.table_jobs import REFERENCE_FIT
from retinome.db.models.table_jobs import ReferenceRangeRow
from retinome.errors import ConflictError, NotFoundError
from retinome.reference_ranges.reference_range import (
    RANGE_FILE_NAME,
    RangeDescription,
    ReferenceRange,
)

RANGE_NOT_FOUND_MESSAGE = "No reference range has this name."


class RangeEntry(RangeDescription):
    """A reference range's description, with its status and its source."""

    status: Literal["active", "retired"]
    fit: str | None
    """The id of the fit that made it; null once that fit is deleted."""
    created_at: datetime


def list_ranges(session: Session) -> list[RangeEntry]:
    """Return all ranges, newest first."""
    return list(map(_to_entry, session.scalars(select(ReferenceRangeRow).order_by(NEWEST_FIRST))))


def get_range(session: Session, name: str) -> RangeEntry:
    """Return the entry of the range `name`, or raise NotFoundError."""
    return _to_entry(_get_row(session, name))


def read_range_file(session: Session, name: str) -> bytes:
    """Return the `reference_range.json` of the range `name`."""
    return _get_row(session, name).file


def add_range(store: Store, fit_id: str, name: str | None, actor: audit.Actor) -> RangeEntry:
    """Store and activate the range of `fit_id` under `name`, or its own, and return its entry.

    Adding the same version again only activates it.
    """
    try:
        with store.transaction() as session:
            data = REFERENCE_FIT.read_file(session, fit_id, RANGE_FILE_NAME)
            reference_range = ReferenceRange.from_bytes(data)
            if name:
                reference_range = reference_range.copy_with(name=name)
            row = session.get(ReferenceRangeRow, reference_range.name) or ReferenceRangeRow(
                name=reference_range.name,
                version=reference_range.version,
                description=reference_range.describe().model_dump(mode="json"),
                file=reference_range.to_bytes(),
                fit_id=fit_id,
            )
            if row.version != reference_range.version:
                raise ConflictError(
                    f"Another reference range is named {row.name}. Pass a different `name`."
                )
            row.is_active = True
            session.add(row)
            audit.record_event(session, actor, "add_reference_range", row.name)
            session.flush()
            return _to_entry(row)
    except IntegrityError as error:
        raise ConflictError(
            f"A concurrent request took the range's name or deleted fit {fit_id}. Retry."
        ) from error


def set_active(session: Session, name: str, *, is_active: bool) -> RangeEntry:
    """Activate or retire the range `name`, and return its entry."""
    session.execute(update(ReferenceRangeRow).filter_by(name=name).values(is_active=is_active))
    return get_range(session, name)


def delete_range(session: Session, name: str) -> None:
    """Delete the range `name`, or raise NotFoundError."""
    session.delete(_get_row(session, name))


def _get_row(session: Session, name: str) -> ReferenceRangeRow:
    if (row := session.get(ReferenceRangeRow, name)) is None:
        raise NotFoundError(RANGE_NOT_FOUND_MESSAGE)
    return row


def _to_entry(row: ReferenceRangeRow) -> RangeEntry:
    status = "active" if row.is_active else "retired"
    source = {"status": status, "fit": row.fit_id, "created_at": row.created_at}
    return RangeEntry.model_validate(row.description | source)
