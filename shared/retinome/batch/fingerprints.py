"""Digests that tell whether an earlier result of a batch item is still current."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from retinome import __version__
from retinome.batch.item import BatchItem
from retinome.biomarkers.catalog import DEFINITIONS_VERSION
from retinome.classifiers.loader import load_bundled_classifiers
from retinome.classifiers.trained_model import TrainedModel
from retinome.errors import RetinomeError
from retinome.images.io.heidelberg import list_referenced_images
from retinome.images.layer_names import find_file_name_layer
from retinome.reference_ranges.reference_range import ReferenceRange
from retinome.request_metadata import ImageMetadataOverrides
from retinome.segmentation.weight_files import BUNDLED_WEIGHTS_DIRECTORY
from retinome.settings import Settings


def hash_pipeline(
    classifiers: Sequence[TrainedModel] | None, reference_ranges: Sequence[ReferenceRange] = ()
) -> str:
    """Return a digest of the code version, the definitions, the weights and the models."""
    directories = [BUNDLED_WEIGHTS_DIRECTORY, Settings().weights_dir]
    weights = {
        path.name: hash_file(path)
        for directory in filter(None, directories)
        for path in sorted(directory.glob("*.safetensors"))
    }
    selected_classifiers = load_bundled_classifiers() if classifiers is None else classifiers
    versions = [model.version for model in (*selected_classifiers, *reference_ranges)]
    return _hash_values(__version__, DEFINITIONS_VERSION, weights, versions)


def hash_location(item: BatchItem) -> str:
    """Return a digest of the absolute path of `item`, which may contain a patient's name."""
    # Adding a projection to `<stem>.<projection>.<ext>` files can change which one is `item.path`.
    path = item.path if item.stem == item.path.stem else item.path.with_name(f"{item.stem}.*")
    return hash_path(path)


def hash_path(path: Path) -> str:
    """Return a digest of the absolute form of `path`, without following symbolic links."""
    return _hash_values(os.path.abspath(path))  # noqa: PTH100


def hash_content(item: BatchItem) -> str:
    """Return a digest of the image files of `item`."""
    paths = [item.path]
    if item.path.suffix.lower() == ".xml":
        with suppress(OSError, RetinomeError):
            paths += sorted(list_referenced_images(item.path))
    if item.projections:
        return _hash_values({name: hash_file(path) for name, path in item.projections.items()})
    return _hash_values(*map(hash_file, paths))


def hash_options(item: BatchItem, overrides: ImageMetadataOverrides, pipeline_digest: str) -> str:
    """Return a digest of everything but the image files that the result of `item` depends on."""
    masks = {structure: hash_file(path) for structure, path in item.masks.items()}
    edits = {structure: hash_file(path) for structure, path in item.edited_masks.items()}
    layer = find_file_name_layer(item.path.absolute())
    return _hash_values(
        pipeline_digest, overrides.model_dump(), masks, edits, item.correction_names, layer
    )


def hash_file(path: Path) -> str | None:
    """Return the digest of the file at `path`, or None if it cannot be read."""
    # An unreadable file gets its error when it is analyzed.
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _hash_values(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()
