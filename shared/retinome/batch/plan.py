"""Matching of batch items with the rows that earlier runs left in the output directory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path

from retinome.batch.fingerprints import hash_content, hash_location, hash_options
from retinome.batch.item import BatchItem
from retinome.batch.journal import RowRecord, read_records
from retinome.batch.manifest import Manifest
from retinome.batch.manifest_records import apply_manifest, drop_outdated_records
from retinome.batch.mask_edits import has_unapplied_edits
from retinome.batch.output_directory import (
    COHORT_FILE_NAMES,
    is_analysis_complete,
    is_overlay_of_other_image,
)
from retinome.request_metadata import ImageMetadataOverrides, Visit

PENDING_ERROR = "The run ended before this input."


@dataclass(frozen=True)
class BatchPlan:
    """The rows of the table before any item is analyzed."""

    records: list[RowRecord]
    """Earlier rows, then new ones. One that is yet to be analyzed has PENDING_ERROR."""
    row_indices: list[int]
    """The index in `records` of each item."""


def plan_batch(
    items: Sequence[BatchItem],
    output_directory: Path,
    overrides: ImageMetadataOverrides,
    pipeline_digest: str,
    manifest: Manifest | None = None,
) -> BatchPlan:
    """Return a row for each of `items`, and the rows of earlier runs.

    An item keeps its earlier result only if its files, `overrides` and `pipeline_digest` are equal.
    The items of `manifest` are `items`.
    """
    records = read_records(output_directory)
    if manifest:
        records = drop_outdated_records(records, manifest)
    new_records = [
        RowRecord(
            item.name,
            directory_name="",
            error=PENDING_ERROR,
            labels=item.labels,
            location_digest=hash_location(item),
            content_digest=hash_content(item),
            options_digest=hash_options(item, item.merge_metadata(overrides), pipeline_digest),
        )
        for item in items
    ]
    row_indices = _match_rows(items, new_records, records, output_directory)
    used_names = {record.name for record in records}
    for item_index, (item, record) in enumerate(zip(items, new_records, strict=True)):
        if (row_index := row_indices.get(item_index)) is not None:
            earlier = _drop_overridden_labels(records[row_index], overrides)
            records[row_index] = _merge_records(earlier, record, item, output_directory)
            continue
        path = item.path.absolute().as_posix()
        names = chain([item.name, path], (f"{path}-{number}" for number in count(2)))
        name = next(name for name in names if name not in used_names)
        used_names.add(name)
        row_indices[item_index] = len(records)
        records.append(replace(record, name=name))
    plan = BatchPlan(records, [row_indices[index] for index in range(len(items))])
    _assign_directories(plan, items, output_directory)
    if manifest:
        return replace(plan, records=apply_manifest(records, plan.row_indices, manifest))
    return plan


def _match_rows(
    items: Sequence[BatchItem],
    new_records: Sequence[RowRecord],
    records: Sequence[RowRecord],
    output_directory: Path,
) -> dict[int, int]:
    """Return the index in `records` by item index: the same path, or else the same moved file."""
    indices_by_location = {record.location_digest: index for index, record in enumerate(records)}
    row_indices = {
        item_index: indices_by_location[record.location_digest]
        for item_index, record in enumerate(new_records)
        if record.location_digest in indices_by_location
    }
    matched_indices = set(row_indices.values())
    unmatched_indices = {
        (record.name, record.content_digest): index
        for index, record in enumerate(records)
        if index not in matched_indices
    }
    for item_index, (item, record) in enumerate(zip(items, new_records, strict=True)):
        if item_index in row_indices:
            continue
        # A row that only the table records has no digest, so its overlay identifies the image.
        keys = [(item.name, record.content_digest), *((name, None) for name in _list_names(item))]
        for name, digest in filter(unmatched_indices.__contains__, keys):
            directory = output_directory / records[unmatched_indices[name, digest]].directory_name
            if digest or not is_overlay_of_other_image(directory, item.path):
                row_indices[item_index] = unmatched_indices.pop((name, digest))
                break
    return row_indices


def _list_names(item: BatchItem) -> Iterator[str]:
    """Yield the names that a run on `item` or on a directory above it has in its `file` column."""
    path = item.path.absolute().with_name(Path(item.name).name)
    yield item.name
    for parent in list(path.parents)[len(Path(item.name).parts) :]:
        yield path.relative_to(parent).as_posix()


def _drop_overridden_labels(record: RowRecord, overrides: ImageMetadataOverrides) -> RowRecord:
    """Return `record` without a label such as `patient_id` that would hide one of `overrides`."""
    names = overrides.model_dump(include=set(Visit.model_fields), exclude_none=True)
    labels = {name: cell for name, cell in record.labels.items() if name not in names}
    return replace(record, labels=labels)


def _merge_records(
    earlier: RowRecord, record: RowRecord, item: BatchItem, output_directory: Path
) -> RowRecord:
    is_current = (
        not (earlier.error or item.error)
        and earlier.content_digest == record.content_digest
        and earlier.options_digest == record.options_digest
        and is_analysis_complete(output_directory / earlier.directory_name)
        and not has_unapplied_edits(output_directory / earlier.directory_name)
    )
    return replace(
        record,
        name=earlier.name,
        directory_name=earlier.directory_name,
        manifest_digest=earlier.manifest_digest,
        manifest_columns=earlier.manifest_columns,
        error=None if is_current else record.error,
        # The user may have filled in a label that the data set lacks.
        labels={
            name: record.labels.get(name) or earlier.labels.get(name, "")
            for name in {**earlier.labels, **record.labels}
        },
    )


def _assign_directories(
    plan: BatchPlan, items: Sequence[BatchItem], output_directory: Path
) -> None:
    """Name new directories `<stem>` or `<stem>-<n>`, unique on case-insensitive file systems."""
    used_names = {*COHORT_FILE_NAMES, ".", ".."}
    used_names.update(record.directory_name.casefold() for record in plan.records)
    # An input without an extension may lie in `output_directory`.
    used_names.update(path.name.casefold() for path in output_directory.iterdir() if path.is_file())
    stems = {item.stem.casefold() for item in items}
    for item, row_index in zip(items, plan.row_indices, strict=True):
        if plan.records[row_index].directory_name:
            continue
        name = item.stem
        if name.casefold() in used_names:
            candidates = (f"{item.stem}-{number}" for number in count(2))
            reserved_names = used_names | stems
            name = next(name for name in candidates if name.casefold() not in reserved_names)
        used_names.add(name.casefold())
        plan.records[row_index] = replace(plan.records[row_index], directory_name=name)
