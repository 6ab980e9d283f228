"""The reference ranges that apply to new analyses, cached in each process."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from retinome.db.models.table_jobs import ReferenceRangeRow
from retinome.reference_ranges.reference_range import ReferenceRange

NEWEST_FIRST = ReferenceRangeRow.created_at.desc()
_SELECT_ACTIVE_VERSIONS = (
    select(ReferenceRangeRow.version).where(ReferenceRangeRow.is_active).order_by(NEWEST_FIRST)
)
_range_cache: dict[str, ReferenceRange] = {}
"""This process's active ranges, by version, which is a hash of the whole file."""


def load_active_ranges(session: Session) -> list[ReferenceRange]:
    """Return the active ranges, newest first, reading only the files that are not cached."""
    versions = session.connection().scalars(_SELECT_ACTIVE_VERSIONS).all()
    for version in _range_cache.keys() - versions:
        del _range_cache[version]
    for version in set(versions) - _range_cache.keys():
        if data := session.scalar(select(ReferenceRangeRow.file).filter_by(version=version)):
            _range_cache[version] = ReferenceRange.from_bytes(data)
    return [_range_cache[version] for version in versions if version in _range_cache]
