"""The stored form of a chain of corrections: a zip archive with a directory for each step.

A directory, named by the index of its step, has `step.json` and a PNG file for each mask.
"""

import io
import json
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any
from zipfile import ZipFile, ZipInfo

import cv2
import numpy as np

from retinome.corrections import Correction
from retinome.errors import TooLargeError
from retinome.types import Mask, Point

CORRECTIONS_FILE_NAME = "corrections.zip"
# A re-analysis applies every step again.
MAX_STEP_COUNT = 500

_STEP_FILE_NAME = "step.json"
_PNG_OPTIONS = (cv2.IMWRITE_PNG_BILEVEL, 1)


class CorrectionArchive:
    """An immutable sequence of corrections. Iteration decodes one step at a time."""

    def __init__(self, data: bytes = b"") -> None:
        """`data` is the `data` of an earlier archive, or empty."""
        self.data = data
        self._steps: list[dict[str, Any]] = []
        if data:
            with ZipFile(io.BytesIO(data)) as archive:
                names = (name for name in archive.namelist() if name.endswith(_STEP_FILE_NAME))
                self._steps = [json.loads(archive.read(name)) for name in names]

    def __len__(self) -> int:
        return len(self._steps)

    def __iter__(self) -> Iterator[Correction]:
        return map(self.read_step, range(len(self)))

    @property
    def field_names(self) -> set[str]:
        """The metadata fields that any step corrected."""
        return {name for step in self._steps for name in step["field_names"]}

    def read_step(self, index: int) -> Correction:
        """Return the correction at the zero-based `index`."""
        groups: dict[str, dict[Any, Mask]] = {"masks": {}, "relabeled": {}, "crossings": {}}
        with ZipFile(io.BytesIO(self.data)) as archive:
            for path in map(PurePosixPath, archive.namelist()):
                if path.parts[0] == str(index) and path.suffix == ".png":
                    data = np.frombuffer(archive.read(str(path)), np.uint8)
                    pixels = np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE))
                    groups[path.parent.name][path.stem] = pixels > 0
        step = self._steps[index]
        return Correction(
            groups["masks"],
            groups["relabeled"],
            groups["crossings"].get("vessels"),
            step["fovea"] and Point(*step["fovea"]),
            step["field_names"],
        )

    def append_step(self, correction: Correction) -> CorrectionArchive:
        """Return a copy of this archive that ends with `correction`, or raise TooLargeError."""
        if len(self) >= MAX_STEP_COUNT:
            raise TooLargeError(
                f"The image has {len(self)} corrections, and the limit is {MAX_STEP_COUNT}. "
                "Analyse it as a new image, with its corrected masks."
            )
        crossing_mask = correction.crossing_mask
        groups: dict[str, Mapping[Any, Mask]] = {
            "masks": correction.masks,
            "relabeled": correction.relabeled_regions,
            "crossings": {} if crossing_mask is None else {"vessels": crossing_mask},
        }
        step = {"fovea": correction.fovea, "field_names": list(correction.field_names)}
        buffer = io.BytesIO(self.data)
        # A `ZipInfo` has a fixed date, so that equal corrections give equal bytes.
        with ZipFile(buffer, "a") as archive:
            archive.writestr(ZipInfo(f"{len(self)}/{_STEP_FILE_NAME}"), json.dumps(step))
            for group, masks in groups.items():
                for name, mask in masks.items():
                    _, png = cv2.imencode(".png", mask.view(np.uint8), _PNG_OPTIONS)
                    archive.writestr(ZipInfo(f"{len(self)}/{group}/{name}.png"), png.tobytes())
        return CorrectionArchive(buffer.getvalue())
