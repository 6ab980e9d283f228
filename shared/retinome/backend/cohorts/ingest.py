"""Ingest of uploaded files into a cohort. Every input gets an analysis, even a rejected one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from sqlalchemy.exc import IntegrityError

from retinome.backend import audit
from retinome.backend.analyses.revisions import inherit_corrections
from retinome.backend.analyses.submission import Submission, compute_fingerprint, submit_analysis
from retinome.backend.chains import list_chain_ids
from retinome.backend.cohorts.labels import load_sheet_overrides
from retinome.backend.cohorts.repository import (
    get_cohort,
    list_members_by_name,
    select_members,
    touch_cohort,
)
from retinome.backend.jobs.cleanup import delete_jobs
from retinome.backend.jobs.queue import check_queue_capacity
from retinome.backend.store import Store
from retinome.db.models.analyses import AnalysisRow
from retinome.db.models.base import get_utc_now
from retinome.db.models.cohorts import MemberRow
from retinome.db.models.jobs import PRIORITY_BULK, Job, JobStatus
from retinome.errors import (
    ConflictError,
    InvalidInputError,
    QueueFullError,
    RetinomeError,
    TooLargeError,
)
from retinome.images.metadata import validate_overrides
from retinome.inputs.file_groups import FileGroup, group_files
from retinome.inputs.uploads import Upload, expand_archives
from retinome.request_metadata import ImageMetadataOverrides

_REPLACEABLE_STATUSES: tuple[JobStatus, ...] = ("failed", "canceled")


class CohortIngestor:
    """Adds inputs to `cohort_id`, applying `overrides` to all of them.

    Each input has its own transaction, so that no long transaction delays an interactive request.
    """

    def __init__(
        self, store: Store, cohort_id: str, overrides: ImageMetadataOverrides, actor: audit.Actor
    ) -> None:
        self._store = store
        self._cohort_id = cohort_id
        self._overrides = overrides
        self._actor = actor

    def add_uploads(self, uploads: Sequence[Upload]) -> Iterator[tuple[AnalysisRow, bool]]:
        """Yield the analysis of each input in `uploads`, and True if it has a new job to dispatch.

        An upload can be repeated: a duplicate input is not stored again, the same files with other
        overrides supersede their analysis, and an input with the name of a failed or canceled one
        replaces it. The label of the earlier analysis passes to the new one.
        """
        validate_overrides(None, self._overrides)
        files = expand_archives(uploads, self._store.settings)
        groups = group_files({file: PurePosixPath(file.name) for file in files}, self._read_file)
        if not groups:
            raise InvalidInputError("The request has no files. Send images, or a zip, as `files`.")
        with self._store.transaction() as session:
            touch_cohort(session, self._cohort_id)
        names = [group.get_input_name(group.source.name) for group in groups]
        replaceable_ids = self._prepare_ingest(names)
        for name, group in zip(names, groups, strict=True):
            replaced_ids = replaceable_ids.pop(name, [])
            yield self._add_group(name, group, replaced_ids)
            if replaced_ids:
                with self._store.transaction() as session:
                    chain_ids = list_chain_ids(session, replaced_ids)
                delete_jobs(self._store, chain_ids, self._actor)

    def _prepare_ingest(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Check the queue's capacity, and return the failed and canceled analysis ids by name."""
        replaceable_ids = defaultdict(list)
        max_queued = self._store.settings.max_queued
        with self._store.transaction() as session:
            query = select_members(self._cohort_id, include_excluded=True).filter_by(
                is_uploaded=True
            )
            query = query.join(Job, Job.id == MemberRow.analysis_id)
            is_replaceable = Job.status.in_(_REPLACEABLE_STATUSES)
            # Each submission checks the capacity again, in case an input only shares the name.
            name_query = query.where(~is_replaceable).with_only_columns(
                MemberRow.name, MemberRow.facts
            )
            facts = self._overrides.model_dump(exclude_none=True)
            stored_names = {name for name, fields in session.execute(name_query) if fields == facts}
            if new_count := sum(name not in stored_names for name in names):
                check_queue_capacity(session, "images", PRIORITY_BULK, max_queued, new_count)
            for member in session.scalars(query.where(is_replaceable)):
                replaceable_ids[member.name].append(member.analysis_id)
                member.fingerprint = None  # The same file must not count as a duplicate.
        return replaceable_ids

    def _add_group(
        self, name: str, group: FileGroup[Upload], replaced_ids: Sequence[str]
    ) -> tuple[AnalysisRow, bool]:
        members = self._list_current_members(name)
        is_replacement = len(members) == 1 and members[0].analysis_id in replaced_ids
        label_index = members[0].label_index if is_replacement else None
        if group.error:
            return self._record_rejection(name, group.error, label_index), False
        files: Sequence[tuple[str, Upload]]
        files = list(group.projections.items()) or [("image", group.source)]
        try:
            parts = {part: self._read_file(file) for part, file in files}
            submission = Submission(
                parts, self._overrides, reference=name, file_name=name, priority=PRIORITY_BULK
            )
            return self._submit_member(submission, members, label_index)
        except RetinomeError as error:
            if not error.is_input_error or isinstance(error, QueueFullError):
                raise
            return self._record_rejection(name, error, label_index), False

    def _submit_member(
        self, submission: Submission, members: Sequence[MemberRow], label_index: int | None
    ) -> tuple[AnalysisRow, bool]:
        """Submit `submission`, unless one of the current `members` with its name duplicates it."""
        fingerprint = compute_fingerprint(submission)
        if duplicate := _find_duplicate(members, fingerprint):
            return duplicate, False
        predecessors = [member for member in members if _has_same_files(member, submission)]
        for predecessor in predecessors:
            if predecessor.label_index is not None:
                label_index = predecessor.label_index
        facts = submission.overrides.model_dump(exclude_none=True)
        submission = replace(submission, superseded_ids=[row.analysis_id for row in predecessors])
        if predecessors:
            submission = inherit_corrections(self._store, predecessors[0].analysis, submission)
        if label_index is not None and (sheet_row := self._sheet_rows.get(label_index)):
            overrides = sheet_row.apply_updates(submission.overrides)
            submission = replace(submission, overrides=overrides)
        member = MemberRow(
            analysis_id=submission.id,
            cohort_id=self._cohort_id,
            name=submission.file_name,
            facts=facts,
            fingerprint=fingerprint,
            is_excluded=any(predecessor.is_excluded for predecessor in predecessors),
            label_index=label_index,
        )
        try:
            return submit_analysis(self._store, submission, self._actor, [member]), True
        except IntegrityError, ConflictError:
            # A concurrent request added this input or deleted the cohort.
            members = self._list_current_members(submission.file_name or "")
            if duplicate := _find_duplicate(members, fingerprint):
                return duplicate, False
            raise

    @cached_property
    def _sheet_rows(self) -> dict[int, ImageMetadataOverrides]:
        return load_sheet_overrides(self._store, self._cohort_id)

    def _list_current_members(self, name: str) -> list[MemberRow]:
        """Return the members called `name` that are not superseded."""
        with self._store.transaction() as session:
            get_cohort(session, self._cohort_id)
            members = list_members_by_name(session, self._cohort_id, name)
            for member in members:
                if member.analysis.superseded_by:
                    member.fingerprint = None  # A correction can then be reverted.
        return [member for member in members if not member.analysis.superseded_by]

    def _record_rejection(
        self, name: str, error: RetinomeError, label_index: int | None
    ) -> AnalysisRow:
        """Insert and return a failed analysis without files for the input `name`."""
        job = Job(
            kind="analysis",
            lane="images",
            priority=PRIORITY_BULK,
            status="failed",
            max_attempts=0,
            time_limit_s=0,
            error_code=error.code,
            error_detail=str(error).replace("\0", ""),
            request_id=self._actor.request_id,
            finished_at=get_utc_now(),
        )
        analysis = AnalysisRow(
            job=job,
            sender=self._actor.name,
            reference=name,
            file_name=name,
            parts=[],
            facts={},
            instances=[],
        )
        with self._store.transaction() as session:
            touch_cohort(session, self._cohort_id)
            session.add(analysis)
            session.flush()
            session.add(
                MemberRow(
                    analysis_id=job.id,
                    cohort_id=self._cohort_id,
                    name=name,
                    label_index=label_index,
                )
            )
            audit.record_event(session, self._actor, "submit_analysis", job.id)
        return analysis

    def _read_file(self, file: Upload, byte_count: int = -1) -> bytes:
        max_size_mb = self._store.settings.max_upload_mb
        if file.size > max_size_mb * 1e6:
            raise TooLargeError(
                f"The file has {file.size / 1e6:.1f} MB, which exceeds the limit of "
                f"{max_size_mb:g} MB for an image (RETINOME_MAX_UPLOAD_MB)."
            )
        return file.read(byte_count)


def _find_duplicate(members: Sequence[MemberRow], fingerprint: str) -> AnalysisRow | None:
    return next((member.analysis for member in members if member.fingerprint == fingerprint), None)


def _has_same_files(member: MemberRow, submission: Submission) -> bool:
    """Return True if `member` was submitted with the files of `submission`, and any overrides."""
    overrides = ImageMetadataOverrides(**member.facts)
    return member.fingerprint == compute_fingerprint(replace(submission, overrides=overrides))
