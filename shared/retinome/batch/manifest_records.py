"""Applying a manifest's columns to the rows of an output directory."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count

from retinome.batch.journal import RowRecord
from retinome.batch.manifest import Manifest
from retinome.studies.cohort.labels import find_matching_files
from retinome.tabular.table import normalize_key

NO_IMAGE_ERROR = "The manifest lists this file, but it is not among the inputs."


def drop_outdated_records(records: Sequence[RowRecord], manifest: Manifest) -> list[RowRecord]:
    """Return `records` without the imageless rows that `manifest` now accounts for."""
    names = [*(item.name for item in manifest.items), *manifest.unmatched_rows]
    matches = find_matching_files([record.name for record in records], names)
    return [
        record
        for record, indices in zip(records, matches, strict=True)
        if record.error != NO_IMAGE_ERROR
        or not (indices or record.manifest_digest == manifest.location_digest)
    ]


def apply_manifest(
    records: Sequence[RowRecord], row_indices: Sequence[int], manifest: Manifest
) -> list[RowRecord]:
    """Return `records` with the labels of `manifest`, then a record for each row without an image.

    `row_indices` has the index in `records` of each item of `manifest`.
    """
    labels_by_index = {
        index: {
            name: cell or item.labels.get(name, "") for name, cell in item.manifest_labels.items()
        }
        for index, item in zip(row_indices, manifest.items, strict=True)
    }
    # A row of another manifest is another image, whatever its name.
    earlier_indices = [
        index
        for index, record in enumerate(records)
        if index not in labels_by_index
        and record.manifest_digest in (None, manifest.location_digest)
    ]
    earlier_names = [records[index].name for index in earlier_indices]
    matches = find_matching_files(list(manifest.unmatched_rows), earlier_names)
    all_records = list(records)
    used_names = {record.name for record in records}
    for (key, labels), indices in zip(manifest.unmatched_rows.items(), matches, strict=True):
        if len(indices) == 1 and earlier_indices[indices[0]] not in labels_by_index:
            labels_by_index[earlier_indices[indices[0]]] = labels
            continue
        names = chain([key], (f"{key}-{number}" for number in count(2)))
        name = next(name for name in names if name not in used_names)
        used_names.add(name)
        labels_by_index[len(all_records)] = labels
        all_records.append(RowRecord(name, "", NO_IMAGE_ERROR))
    earlier_columns = {name for record in records for name in record.manifest_columns}
    for index, labels in labels_by_index.items():
        all_records[index] = replace(
            all_records[index],
            labels=_merge_labels(all_records[index], labels, earlier_columns),
            manifest_digest=manifest.location_digest,
            manifest_columns=list(labels),
        )
    return all_records


def _merge_labels(
    record: RowRecord, labels: Mapping[str, str], earlier_columns: Collection[str]
) -> dict[str, str]:
    """Return `labels` in place of those that an earlier manifest gave to `record`."""
    keys = {normalize_key(name): name for name in labels}
    replaced_keys = set(map(normalize_key, record.manifest_columns))
    other_labels = {
        keys.get(key, name): cell
        for name, cell in record.labels.items()
        if (key := normalize_key(name)) not in replaced_keys
        and (cell or name not in earlier_columns)
    }
    return {**labels, **other_labels, **{name: cell for name, cell in labels.items() if cell}}
