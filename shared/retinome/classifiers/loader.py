"""Load a bundled classifier by name, or a study's classifier by path."""

import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from retinome.classifiers.classifier import Classifier
from retinome.classifiers.regressor import Regressor
from retinome.classifiers.trained_model import NO_PROVENANCE_REASON, TrainedModel
from retinome.errors import InvalidInputError

BUNDLED_DIRECTORY = Path(__file__).parent / "bundled"
CLASSIFIER_FILE_NAME = "classifier.json"
_WITHDRAWAL_REASONS = {
    "fundus-mild-npdr": "it called severe retinopathy mild or absent. Use fundus-referable-dr",
    "octa-diabetes": "it followed the scan's sharpness. Train your own with `retinome study`",
}


@cache
def load_bundled_classifiers() -> tuple[Classifier, ...]:
    """Return the classifiers that ship with Retinome, sorted by file name."""
    paths = sorted(BUNDLED_DIRECTORY.glob("*.json"))
    return tuple(Classifier.from_bytes(path.read_bytes()) for path in paths)


def parse_trained_model(data: bytes) -> TrainedModel:
    """Return the classifier or regressor in `data`; raise InvalidInputError if it is invalid."""
    is_regressor = False
    # `Classifier.from_bytes` reports a file that is not a JSON object with a format.
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        is_regressor = json.loads(data)["format"] == "retinome-regressor/1"
    return (Regressor if is_regressor else Classifier).from_bytes(data)


def load_classifier(path: str | os.PathLike[str]) -> TrainedModel:
    """Return the classifier or regressor at `path`: a `classifier.json`, or a study's directory.

    A string that is the name of a bundled classifier, such as `"fundus-dr"`, selects that one.
    Raises InvalidInputError if the file is missing or invalid, or cannot be applied to images.
    """
    bundled_by_name = {classifier.name: classifier for classifier in load_bundled_classifiers()}
    if isinstance(path, str) and path in bundled_by_name:
        return bundled_by_name[path]
    file_path = Path(path, CLASSIFIER_FILE_NAME) if Path(path).is_dir() else Path(path)
    if not file_path.is_file():
        if reason := _WITHDRAWAL_REASONS.get(str(path)):
            raise InvalidInputError(f"The classifier {path} is no longer bundled: {reason}.")
        raise InvalidInputError(
            f"There is no classifier '{path}'. Give the {CLASSIFIER_FILE_NAME} that "
            f"`retinome study` wrote, or a bundled name: {', '.join(bundled_by_name)}."
        )
    classifier = parse_trained_model(file_path.read_bytes())
    if classifier.origin is None:
        raise InvalidInputError(f"{file_path} cannot be applied to images: {NO_PROVENANCE_REASON}.")
    return classifier
