"""The user's edits of the masks in a result directory, and the corrections that they become.

A run records the digest of each mask that it writes. A mask that differs from it was edited. The
next run moves the edit into the directory's archive of corrections, which every later run applies.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from retinome.batch.fingerprints import hash_content, hash_file
from retinome.batch.item import BatchItem
from retinome.batch.output_directory import RESULT_FILE_NAME, get_mask_path, read_result
from retinome.constants import STRUCTURES, Structure
from retinome.corrections import Correction
from retinome.errors import InvalidInputError, prefix_errors
from retinome.images.io.reader import read_file, read_mask
from retinome.inputs.correction_archive import CORRECTIONS_FILE_NAME, CorrectionArchive
from retinome.runtime.atomic_write import write_atomically

_DIGESTS_FILE_NAME = ".digests.json"
# Version 0.1.0 recorded no digests, but wrote `result.json` after the masks.
_MIN_EDIT_DELAY_S = 10


def find_edited_masks(directory: Path) -> dict[Structure, Path]:
    """Return the mask files in the result `directory` that changed after a run wrote them."""
    paths = _find_mask_files(directory)
    if digests := _read_digests(directory):
        recorded = digests["masks"]  # None while a run is replacing the masks.
        return {
            name: path
            for name, path in paths.items()
            if recorded is not None and hash_file(path) != recorded.get(name)
        }
    with suppress(FileNotFoundError):
        min_time = (directory / RESULT_FILE_NAME).stat().st_mtime + _MIN_EDIT_DELAY_S
        return {name: path for name, path in paths.items() if path.stat().st_mtime > min_time}
    return {}


def has_unapplied_edits(directory: Path) -> bool:
    """Return True if a mask or the corrections in `directory` changed after its result."""
    archive_digest = hash_file(directory / CORRECTIONS_FILE_NAME)
    is_archive_changed = archive_digest != _read_digests(directory).get("corrections")
    return is_archive_changed or bool(find_edited_masks(directory))


def attach_result_masks(item: BatchItem, directory: Path) -> BatchItem:
    """Return `item` with the masks of `directory`, a result directory in another run's output."""
    paths, edited_paths = _find_mask_files(directory), find_edited_masks(directory)
    earlier_names = []
    with suppress(OSError, ValueError):
        earlier_names = read_result(directory).corrections
    if "disc" in edited_paths and "mask_cup" not in earlier_names:
        paths.pop("cup", None)  # It is found again, unless it was edited too.
    unedited_paths = {name: path for name, path in paths.items() if name not in edited_paths}
    return replace(
        item,
        masks={**item.masks, **unedited_paths},
        edited_masks=edited_paths,
        correction_names=tuple(earlier_names),
    )


def load_corrections(
    item: BatchItem, directory: Path, shape: tuple[int, int]
) -> tuple[list[Correction], CorrectionArchive]:
    """Return all corrections of `item`, and the archive of those made in its result `directory`.

    `shape` is the image's. Raises InvalidInputError if they were made for another image.
    """
    archive_path = directory / CORRECTIONS_FILE_NAME
    try:
        archive = CorrectionArchive(read_file(archive_path) if archive_path.exists() else b"")
    except BadZipFile:
        raise InvalidInputError(f"{archive_path} is corrupt. Restore or delete it.") from None
    if edited_paths := find_edited_masks(directory):
        archive = archive.append_step(_read_correction(edited_paths, shape))
    if archive and _read_digests(directory).get("image") not in (None, hash_content(item)):
        raise InvalidInputError(
            f"The image has changed since its masks were corrected in {directory}. "
            "Move or delete that directory."
        )
    corrections = list(archive)
    if item.edited_masks or item.correction_names:
        correction = _read_correction(item.edited_masks, shape)
        corrections.insert(0, replace(correction, field_names=item.correction_names))
    return corrections, archive


def save_corrections(item: BatchItem, directory: Path, archive: CorrectionArchive) -> None:
    """Store `archive` in the result `directory` of `item`, whose masks may then be replaced."""
    if archive:
        with write_atomically(directory / CORRECTIONS_FILE_NAME) as path:
            path.write_bytes(archive.data)
    if directory.is_dir():
        _write_digests(item, directory, masks=None)


def record_mask_digests(item: BatchItem, directory: Path) -> None:
    """Record the masks that a run has just written to the result `directory` of `item`."""
    masks = {name: hash_file(path) for name, path in _find_mask_files(directory).items()}
    _write_digests(item, directory, masks)


def _find_mask_files(directory: Path) -> dict[Structure, Path]:
    paths = {name: get_mask_path(directory, name) for name in STRUCTURES}
    return {name: path for name, path in paths.items() if path.is_file()}


def _read_correction(paths: Mapping[Structure, Path], shape: tuple[int, int]) -> Correction:
    masks = {}
    for name, path in paths.items():
        with prefix_errors(f"{path}: "):
            masks[name] = read_mask(read_file(path), shape)
    return Correction(masks)


def _read_digests(directory: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((directory / _DIGESTS_FILE_NAME).read_bytes()))
    except OSError, ValueError:
        return {}


def _write_digests(
    item: BatchItem, directory: Path, masks: Mapping[Structure, str | None] | None
) -> None:
    archive_digest = hash_file(directory / CORRECTIONS_FILE_NAME)
    digests = {"image": hash_content(item), "masks": masks, "corrections": archive_digest}
    with write_atomically(directory / _DIGESTS_FILE_NAME) as path:
        path.write_text(json.dumps(digests), "ascii")
