"""The classes, datasets and biomarkers of each bundled classifier."""

from collections.abc import Mapping
from dataclasses import dataclass

from retinome.biomarkers.catalog import FEATURE_SETS


@dataclass(frozen=True)
class DatasetSpec:
    """The labeled photographs of one source, in `<data directory>/fundus/<directory_name>`."""

    title: str
    directory_name: str
    label_column: str
    """A column of `manifest.csv`. If the manifest lacks it, every value is the empty string."""
    class_by_value: Mapping[str, str]
    """The class of each value of `label_column`. Images with other values are excluded."""
    test_directory_name: str | None = None
    """Another directory, of which only the `test` rows are used."""

    def get_label(self, row: Mapping[str, str]) -> str | None:
        """Return the class of the manifest's `row`, or None if it is excluded."""
        return self.class_by_value.get(row.get(self.label_column, ""))


@dataclass(frozen=True)
class ClassifierSpec:
    """How to train and evaluate one bundled classifier."""

    name: str
    classes: tuple[str, str]
    """The control class, and the class to detect."""
    min_grade: int
    """The lowest retinopathy grade of the class to detect: 1 or 2."""
    lesion_scales: Mapping[str, float]
    """The lesion biomarkers, each with the value above which its effect is logarithmic."""
    vessel_biomarkers: tuple[str, ...]
    training_datasets: tuple[DatasetSpec, ...]
    """The `test` rows of each are used for evaluation, and the other rows for training."""
    external_datasets: tuple[DatasetSpec, ...] = ()
    """Datasets from other cameras, used for evaluation only."""


GRADE_COLUMN = "dr_grade"
SEVERE_GRADES = ("3", "4")
# The photographs have no scale, so widths are in disc diameters.
PAPER_BIOMARKERS = tuple(name.replace("_um", "_dd") for name in FEATURE_SETS["fundus-npdr"])
# Areas, because a lesion that crosses the detection threshold starts at an area of zero, but
# changes a count by one. A microaneurysm covers about 0.00003 of the field of view.
_LESION_SCALES = {"red_lesions.whole.density": 3e-3, "bright_lesions.whole.density": 1.5e-3}


def _make_spec(name: str, classes: tuple[str, str], min_grade: int) -> ClassifierSpec:
    """Return the spec that detects retinopathy of `min_grade` (1 or 2) or worse."""
    class_by_grade = {str(grade): classes[grade >= min_grade] for grade in range(5)}
    # The external datasets give no grade, so their diseased eyes are known to be grade 1 or worse.
    class_by_diagnosis = {"normal": classes[0]} | ({"dr": classes[1]} if min_grade == 1 else {})
    return ClassifierSpec(
        name,
        classes,
        min_grade,
        _LESION_SCALES,
        PAPER_BIOMARKERS,
        training_datasets=(
            DatasetSpec("IDRiD", "idrid", GRADE_COLUMN, class_by_grade),
            DatasetSpec("DeepDRiD", "deepdrid_1024", GRADE_COLUMN, class_by_grade, "deepdrid"),
        ),
        external_datasets=(
            DatasetSpec("HRF", "hrf", "diagnosis", class_by_diagnosis),
            DatasetSpec("Fundus-AVSeg", "fundus_avseg", "diagnosis", class_by_diagnosis),
            DatasetSpec("CHASE_DB1", "chase_db1", "diagnosis", {"": classes[0]}),
        ),
    )


CLASSIFIER_SPECS = (
    _make_spec("fundus-dr", ("no_dr", "dr"), min_grade=1),
    _make_spec("fundus-referable-dr", ("no_referable_dr", "referable_dr"), min_grade=2),
)
