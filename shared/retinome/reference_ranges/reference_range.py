"""The content of `reference_range.json`, its description, and loading it from a path."""

import os
from pathlib import Path
from typing import ClassVar, Literal

from retinome.base_schema import Schema
from retinome.classifiers.applicability import TrainingProvenance
from retinome.classifiers.serialization import VersionedFile
from retinome.constants import Modality, Sex
from retinome.errors import InvalidInputError, prefix_errors
from retinome.reference_ranges.curve import Curve

RANGE_FILE_NAME = "reference_range.json"


class Calibration(Schema):
    """How often held-out controls fall outside a biomarker's limits; ideally 0.025 on each side."""

    subject_count: int
    fraction_below: float
    fraction_above: float


class RangeDescription(Schema):
    """The metadata of a reference range, without its curves."""

    name: str
    version: str
    modality: Modality
    subject_count: int
    row_count: int
    age_spans: dict[Sex, tuple[float, float]]
    """The ages in years to which it applies, by sex."""
    cameras: list[str]
    """Empty if the files of the controls did not name them."""
    biomarkers: list[str]
    calibration: dict[str, Calibration]
    """By biomarker, from cross-validation over subjects."""


class ReferenceRange(VersionedFile):
    """The percentile curves of the key biomarkers, and the images that they describe."""

    file_type: ClassVar[str] = "reference range"
    file_origin: ClassVar[str] = f"the {RANGE_FILE_NAME} that `retinome reference-range` wrote"

    format: Literal["retinome-reference-range/1"]
    name: str
    origin: TrainingProvenance
    cameras: list[str]
    centerings: list[str]
    subject_count: int
    row_count: int
    age_spans: dict[Sex, tuple[float, float]]
    curves: dict[str, Curve]
    calibration: dict[str, Calibration]

    def describe(self) -> RangeDescription:
        """Return the range's metadata."""
        return RangeDescription(
            **self.model_dump(include=set(RangeDescription.model_fields)),
            version=self.version,
            modality=self.origin.modality,
            biomarkers=list(self.curves),
        )


def load_reference_range(path: str | os.PathLike[str]) -> ReferenceRange:
    """Return the range at `path`: a `reference_range.json`, or the directory that holds it."""
    file_path = Path(path, RANGE_FILE_NAME) if Path(path).is_dir() else Path(path)
    if not file_path.is_file():
        raise InvalidInputError(
            f"There is no reference range '{path}'. Give {ReferenceRange.file_origin}."
        )
    with prefix_errors(f"{file_path}: "):
        return ReferenceRange.from_bytes(file_path.read_bytes())
