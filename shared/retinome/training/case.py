"""One labelled image of a data set."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from retinome.constants import MODALITIES, Modality
from retinome.images.conversion import to_rgb
from retinome.images.io.reader import read_mask, read_path
from retinome.types import Mask, Pixels, Point

Split = Literal["train", "validation", "test"]

# A lesion mask is the union of these directories, which are named as in IDRiD.
_MASK_DIRECTORIES_BY_LESION = {
    "red_lesions": ("red_lesions", "microaneurysms", "haemorrhages"),
    "bright_lesions": ("bright_lesions", "hard_exudates", "soft_exudates"),
}
_LESION_FREE_DIAGNOSES = ("normal", "healthy")


@dataclass(frozen=True)
class Case:
    """The image at `path`, with its `row` of the manifest in the data set's `directory`."""

    directory: Path
    path: Path
    split: Split
    row: Mapping[str, str]

    @property
    def dataset(self) -> str:
        """The name of the data set."""
        return self.directory.name

    @property
    def modality(self) -> Modality | None:
        """From the column `modality`, or else the name of the data set's parent directory."""
        name = self.row.get("modality") or self.directory.parent.name
        return next((modality for modality in MODALITIES if modality == name), None)

    @property
    def is_coarse(self) -> bool:
        """Whether vessels were traced wider than they are: the column `tracing`, or ARIA."""
        return self.row.get("tracing") == "coarse" or self.dataset == "aria"

    @property
    def has_lesion_masks(self) -> bool:
        """Whether lesions are labelled. A missing mask of one kind then means that it is absent."""
        return any(map(self.has_label, _MASK_DIRECTORIES_BY_LESION))

    @property
    def is_lesion_free(self) -> bool:
        """Whether the column `diagnosis`, or IDRiD's two grades, rule out lesions.

        CHASE_DB1 has neither, but shows healthy children, whose bright reflexes are no exudates.
        """
        grades = (self.row.get("dr_grade"), self.row.get("dme_grade"))
        is_healthy = self.row.get("diagnosis") in _LESION_FREE_DIAGNOSES
        return is_healthy or grades == ("0", "0") or self.dataset == "chase_db1"

    @cached_property
    def shape(self) -> tuple[int, int]:
        """(height, width) of the image in pixels."""
        return read_path(self.path).shape

    def read_pixels(self) -> Pixels:
        """Return the image as RGB of shape (height, width, 3)."""
        return to_rgb(read_path(self.path).pixels)

    def has_label(self, structure: str) -> bool:
        """Return True if `structure` has a mask file, or an ellipse in the manifest."""
        return bool(self.list_mask_paths(structure) or self.row.get(f"{structure}_width"))

    def read_mask(self, structure: str) -> Mask:
        """Return the mask of `structure`, of shape (height, width).

        Without a file, it is the axis-aligned ellipse in the columns `<structure>_x`, `_y`,
        `_width` and `_height`.
        """
        if paths := self.list_mask_paths(structure):
            return np.any([read_mask(path.read_bytes(), self.shape) for path in paths], axis=0)
        x, y, width, height = (
            float(self.row[f"{structure}_{suffix}"]) for suffix in ("x", "y", "width", "height")
        )
        rows, columns = np.ogrid[: self.shape[0], : self.shape[1]]
        return np.asarray(np.hypot((columns - x) / width, (rows - y) / height) < 0.5)

    def get_point(self, landmark: Literal["disc", "fovea"]) -> Point | None:
        """Return the position of `landmark` in pixels, or None if it is not labelled."""
        x, y = self.row.get(f"{landmark}_x"), self.row.get(f"{landmark}_y")
        return Point(float(x), float(y)) if x and y else None

    def list_mask_paths(self, structure: str) -> list[Path]:
        """Return the existing mask files of `structure`."""
        names = _MASK_DIRECTORIES_BY_LESION.get(structure, (structure,))
        paths = (self.directory / name / f"{self.path.stem}.png" for name in names)
        return [path for path in paths if path.exists()]
