"""One input of a batch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from retinome.constants import Projection, Structure
from retinome.request_metadata import SCALE_FIELDS, ImageMetadataOverrides


@dataclass(frozen=True)
class BatchItem:
    """The files and metadata behind one row of the output table."""

    path: Path
    """The image, or the projection that is segmented."""
    name: str
    """The value of the `file` column."""
    stem: str
    """Names the result directory, and selects the user's masks."""
    projections: Mapping[Projection, Path] = field(default_factory=dict)
    masks: Mapping[Structure, Path] = field(default_factory=dict)
    edited_masks: Mapping[Structure, Path] = field(default_factory=dict)
    """The masks that the user edited in another run's output, whose other masks are `masks`."""
    correction_names: tuple[str, ...] = ()
    """The `Result.corrections` of that run."""
    dataset_metadata: ImageMetadataOverrides = field(default_factory=ImageMetadataOverrides)
    """Metadata from the data set's layout. The caller's overrides take precedence."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Extra columns of the output table."""
    manifest_metadata: ImageMetadataOverrides = field(default_factory=ImageMetadataOverrides)
    """Metadata from the item's row of the manifest, which takes precedence over all other."""
    manifest_labels: Mapping[str, str] = field(default_factory=dict)
    """The cells of that row by their exported names; empty if the item has no row."""
    error: str | None = None
    """Set if the item was rejected during discovery."""

    def merge_metadata(self, overrides: ImageMetadataOverrides) -> ImageMetadataOverrides:
        """Return `dataset_metadata`, updated by the caller's `overrides` and by the manifest."""
        row_values = self.manifest_metadata.model_dump(exclude_none=True)
        if not row_values.keys().isdisjoint(SCALE_FIELDS):
            row_values = dict.fromkeys(SCALE_FIELDS) | row_values
        return self.dataset_metadata.apply_updates(overrides.model_copy(update=row_values))
