"""Ingest of one DICOM instance that a PACS or a device sent by STOW-RS or C-STORE.

Concurrency control is optimistic. Each instance gets the next `arrival` number of its study, under
a unique constraint. Of two concurrent instances, one therefore retries and then sees the other,
as its duplicate, as its correction or as a projection of the same scan.
"""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from pydicom import Dataset
from sqlalchemy import func, or_, select
from sqlalchemy.exc import IntegrityError

from retinome.backend import audit
from retinome.backend.analyses.dicom_corrections import (
    compare_instances,
    has_same_pixels,
    is_same_identity,
)
from retinome.backend.analyses.dicom_instances import (
    build_instance_rows,
    get_uid,
    read_instance_header,
)
from retinome.backend.analyses.repository import get_analysis, read_parts
from retinome.backend.analyses.revisions import inherit_corrections
from retinome.backend.analyses.submission import Submission, submit_analysis
from retinome.backend.analyses.superseding import check_not_superseded, supersede_analysis
from retinome.backend.chains import move_memberships
from retinome.backend.jobs.dispatcher import JobDispatcher
from retinome.backend.jobs.queue import restart_job
from retinome.backend.store import Store
from retinome.db.models.analyses import AnalysisRow, InstanceRow
from retinome.db.models.base import get_utc_now
from retinome.db.models.jobs import PRIORITY_PACS
from retinome.errors import (
    ConflictError,
    InvalidInputError,
    NotFoundError,
    QueueFullError,
    RetinomeError,
    TooLargeError,
    UnavailableError,
    UnreadableImageError,
    UnsupportedImageError,
)
from retinome.images.io.dicom.dataset import read_header
from retinome.images.io.dicom.header import is_retinome_output, parse_header
from retinome.images.io.dicom.scan_groups import is_same_scan
from retinome.inputs.correction_archive import CORRECTIONS_FILE_NAME
from retinome.inputs.parts import IMAGE_PART, Parts, validate_parts
from retinome.request_metadata import ImageMetadataOverrides

log = logging.getLogger(__name__)

# Status codes of the DICOM Storage Service Class.
STATUS_STORED = 0x0000
STATUS_OUT_OF_RESOURCES = 0xA700
STATUS_STUDY_MISMATCH = 0xA900
STATUS_CANNOT_UNDERSTAND = 0xC000
STATUS_UNSUPPORTED_IMAGE = 0xC001
STATUS_SKIPPED = 0xB006
"""A warning, and so not the default: a sender may delete its copy after one."""

_REQUIRED_UID_KEYWORDS = ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID")
_MAX_INSERT_ATTEMPTS = 100


@dataclass(frozen=True)
class StoreResult:
    """The result of ingesting one instance, which both STOW-RS and C-STORE report."""

    status: int
    """One of the STATUS_* codes."""
    reason: str | None
    """Why the instance was rejected."""
    class_uid: str | None
    instance_uid: str | None


class _IncomingInstance:
    """A received file, with the header fields that decide which analysis it belongs to."""

    def __init__(self, data: bytes, header: Dataset, actor: audit.Actor) -> None:
        slab = parse_header(header).slab
        uids = [get_uid(header, keyword) for keyword in _REQUIRED_UID_KEYWORDS]
        if not all(uids):
            missing_keyword = _REQUIRED_UID_KEYWORDS[uids.index(None)]
            raise InvalidInputError(f"The instance has no valid {missing_keyword}.")
        self.instance_uid, self.series_uid, self.study_uid = uids
        self.header = header
        self.actor = actor
        self.is_en_face = slab is not None
        self.part_name: str = slab.projection if slab else IMAGE_PART
        self.parts = {self.part_name: data}


def ingest_instance(
    store: Store,
    dispatcher: JobDispatcher,
    data: bytes,
    actor: audit.Actor,
    study_uid: str | None = None,
) -> StoreResult:
    """Store the DICOM file `data` for analysis, and return the status to send to its sender.

    STATUS_STORED means that the instance is durable, or is a duplicate or Retinome's own output.
    If `study_uid` is given, the instance must belong to that study. Errors that the instance did
    not cause, including a full queue, are raised so that the sender retries.
    """
    uids: tuple[str | None, str | None] = (None, None)
    try:
        header = _read_received_header(store, data)
        uids = get_uid(header, "SOPClassUID"), get_uid(header, "SOPInstanceUID")
        if study_uid and get_uid(header, "StudyInstanceUID") != study_uid:
            reason = "The instance's StudyInstanceUID differs from the one in the URL."
            return StoreResult(STATUS_STUDY_MISMATCH, reason, *uids)
        if not is_retinome_output(header):
            instance = _IncomingInstance(data, header, actor)
            # Checked after parsing: a higher limit would not help an unsupported volume.
            _check_size(store, data)
            _store_instance(store, dispatcher, instance)
    except RetinomeError as error:
        if not error.is_input_error or isinstance(error, QueueFullError):
            raise
        fields = {"event": "instance_rejected", "code": error.code, "key": actor.name}
        log.info("instance not analysed", extra=fields)
        return StoreResult(_get_error_status(store, error), str(error), *uids)
    return StoreResult(STATUS_STORED, None, *uids)


def _get_error_status(store: Store, error: RetinomeError) -> int:
    if not isinstance(error, UnsupportedImageError):
        return STATUS_CANNOT_UNDERSTAND
    is_warning = store.settings.dicom_unsupported_status == "warning"
    return STATUS_SKIPPED if is_warning else STATUS_UNSUPPORTED_IMAGE


def _read_received_header(store: Store, data: bytes) -> Dataset:
    """Return the header of `data`, which the transports truncate just above the size limit."""
    try:
        return read_header(data)
    except UnreadableImageError:
        _check_size(store, data)
        raise


def _check_size(store: Store, data: bytes) -> None:
    if len(data) > (max_size_mb := store.settings.max_upload_mb) * 1e6:
        raise TooLargeError(f"The instance exceeds RETINOME_MAX_UPLOAD_MB, {max_size_mb:g} MB.")


def _store_instance(store: Store, dispatcher: JobDispatcher, instance: _IncomingInstance) -> None:
    for _ in range(_MAX_INSERT_ATTEMPTS):
        # Retry if another instance takes `arrival`, or an analysis is deleted or superseded.
        with suppress(IntegrityError, NotFoundError, ConflictError):
            return _insert_instance(store, dispatcher, instance)
    raise UnavailableError(
        f"The instance conflicted with concurrent instances of its study {_MAX_INSERT_ATTEMPTS} "
        "times. Send it again."
    )


def _insert_instance(store: Store, dispatcher: JobDispatcher, instance: _IncomingInstance) -> None:
    """Add `instance` to the analysis of its scan, or to a new one, unless it is a duplicate."""
    arrival, rows = _read_current_rows(store, instance)
    corrected_ids = []
    for row in rows:
        if row.instance_uid != instance.instance_uid:
            continue
        stored_data = store.storage.read(row.analysis_id, row.part)
        relation = compare_instances(instance.parts[instance.part_name], stored_data)
        if relation == "duplicate":
            with store.transaction() as session:
                audit.record_event(session, instance.actor, "resubmit_analysis", row.analysis_id)
            return
        if relation == "correction":
            corrected_ids.append(row.analysis_id)
    scan_rows = _find_scan_rows(store, instance, rows) if instance.is_en_face else []
    scan_ids = [row.analysis_id for row in scan_rows[:1]]
    is_extensible = scan_ids and scan_ids[0] not in corrected_ids
    if is_extensible and _extend_analysis(store, scan_ids[0], instance, arrival, corrected_ids):
        return
    parts = {row.part: store.storage.read(row.analysis_id, row.part) for row in scan_rows}
    superseded_ids = list(dict.fromkeys([*scan_ids, *corrected_ids]))
    _create_analysis(store, dispatcher, instance, parts | instance.parts, arrival, superseded_ids)


def _read_current_rows(store: Store, instance: _IncomingInstance) -> tuple[int, list[InstanceRow]]:
    """Return the next `arrival` of the study, and the received instances of its study or its UID.

    The instances are newest first, and exclude those of superseded analyses.
    """
    is_same_study = InstanceRow.study_uid == instance.study_uid
    query = (
        select(InstanceRow)
        .join(AnalysisRow)
        .where(or_(is_same_study, InstanceRow.instance_uid == instance.instance_uid))
        .where(InstanceRow.arrival.is_not(None), AnalysisRow.superseded_by.is_(None))
        .order_by(InstanceRow.arrival.desc())
    )
    with store.transaction() as session:
        # `arrival` is read first, so an instance that commits between the reads causes a retry.
        last_arrival = session.scalar(select(func.max(InstanceRow.arrival)).where(is_same_study))
        return (last_arrival or 0) + 1, list(session.scalars(query))


def _find_scan_rows(
    store: Store, instance: _IncomingInstance, rows: list[InstanceRow]
) -> list[InstanceRow]:
    """Return the other projections of the scan of `instance`, which are all of one analysis.

    A repeated projection matches no analysis, and so starts a new one instead of being lost.
    """
    rows_by_id: dict[str, list[InstanceRow]] = {}
    for row in rows:
        if row.study_uid == instance.study_uid and row.instance_uid != instance.instance_uid:
            rows_by_id.setdefault(row.analysis_id, []).append(row)
    same_scan_rows = []
    for scan_rows in rows_by_id.values():
        if any(row.part in (IMAGE_PART, instance.part_name) for row in scan_rows):
            continue
        header = read_instance_header(store, scan_rows[-1])
        if is_same_scan(instance.header, header) and is_same_identity(instance.header, header):
            if header.SeriesInstanceUID == instance.series_uid:
                return scan_rows
            same_scan_rows.append(scan_rows)
    return next(iter(same_scan_rows), [])


def _create_analysis(
    store: Store,
    dispatcher: JobDispatcher,
    instance: _IncomingInstance,
    parts: Parts,
    arrival: int,
    superseded_ids: list[str],
) -> None:
    """Submit a new analysis. An en face image waits `scan_wait_s` for further projections."""
    scan_wait = timedelta(seconds=store.settings.scan_wait_s)
    submission = Submission(
        parts,
        ImageMetadataOverrides(),
        priority=PRIORITY_PACS,
        arrival=arrival,
        not_before=get_utc_now() + scan_wait if instance.is_en_face else None,
        superseded_ids=superseded_ids,
    )
    if superseded_ids:
        with store.transaction() as session:
            old_analysis = get_analysis(session, superseded_ids[0])
        is_corrected = CORRECTIONS_FILE_NAME in old_analysis.parts
        if is_corrected and has_same_pixels(parts, read_parts(store, old_analysis)):
            submission = inherit_corrections(store, old_analysis, submission)
    job = submit_analysis(store, submission, instance.actor).job
    log.info("job accepted", extra={"event": "job_accepted", "job_id": job.id})
    if not instance.is_en_face:
        dispatcher.send(job)


def _extend_analysis(
    store: Store,
    analysis_id: str,
    instance: _IncomingInstance,
    arrival: int,
    superseded_ids: list[str],
) -> bool:
    """Add `instance` to `analysis_id` and restart it. Return False if it already has a result."""
    validate_parts(instance.parts, ImageMetadataOverrides())
    settings = store.settings
    with store.transaction() as session:
        # This locks the job's row, so a concurrent deletion waits and removes the new file too.
        if not restart_job(session, analysis_id, settings.scan_wait_s, settings.max_attempts):
            return False
        analysis = get_analysis(session, analysis_id)
        check_not_superseded(analysis)
        analysis.instances.extend(build_instance_rows(instance.parts, arrival))
        analysis.parts = [*analysis.parts, instance.part_name]
        for old_id in superseded_ids:
            supersede_analysis(session, old_id, analysis, instance.actor)
            move_memberships(session, old_id, analysis_id)
        session.flush()
        audit.record_event(session, instance.actor, "extend_analysis", analysis_id)
        store.storage.write(analysis_id, instance.parts)
    return True
