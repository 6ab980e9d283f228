"""The JSON schema of a result."""

# Pydantic copies a mutable default. Unlike a factory, it also appears in the OpenAPI document.
# ruff: noqa: RUF012

from typing import Literal

from pydantic import ConfigDict, Field, computed_field

from retinome.base_schema import Schema
from retinome.biomarker_targets import find_target
from retinome.constants import Eye, Modality, Projection, Sex, Source, Structure
from retinome.request_metadata import Visit

Centering = Literal["disc", "macula", "other"]
ScaleBasis = Literal["um_per_px", "fov_mm", "fov_degrees", "pixel_spacing"]


class Sources(Schema):
    """Where each metadata value came from; null if the value is unknown."""

    modality: Source
    eye: Source | None
    um_per_px: Source | None


class ScaleDerivation(Schema):
    """How the scale was derived: `um_per_px` is `nominal_um_per_px` x `magnification_factor`."""

    basis: ScaleBasis
    """The value that the scale is computed from. `pixel_spacing` is the file's."""
    nominal_um_per_px: float
    axial_length_mm: float | None = None
    """The length of the eye; null if the scale was not corrected with one."""
    axial_length_source: Source | None = None
    reference_axial_length_mm: float | None = None
    """The length that `nominal_um_per_px` assumes; null if no length was needed."""
    magnification_factor: float = 1.0
    description: str


class ImageFacts(Visit):
    """The resolved metadata of the image. `width` and `height` are in pixels."""

    modality: Modality
    width: int
    height: int
    eye: Eye | None
    observed_eye: Eye | None = None
    """The eye that the positions of the disc and the fovea show; null unless both are in view.
    If it differs from `eye`, the tag is wrong or the image is mirrored."""
    centering: Centering | None = None
    """The landmark at the centre of the field of view; null in a result of version 0.1.0."""
    um_per_px: float | None
    """The width of a pixel in micrometres."""
    um_per_px_y: float | None = None
    """The height of a pixel in micrometres; it differs only if pixels are not square."""
    scale: ScaleDerivation | None = None
    """Null without a scale, and in a result of version 0.1.0."""
    pixel_aspect: float | None = None
    """The height of a pixel divided by its width, from the file or from the rim of the field of
    view; null in a result of version 0.1.0."""
    projections: list[Projection] = []
    """The OCTA projections that were analysed."""
    slab: str | None = None
    """The slab that was segmented, as the OCTA file names it."""
    age_years: float | None = None
    """The patient's age at the acquisition."""
    sex: Sex | None = None
    camera: str | None = None
    """The manufacturer and the model, from a DICOM header."""
    sources: Sources


class Quality(Schema):
    """An ungradable image has biomarkers, but no predictions."""

    gradable: bool
    reasons: list[str]
    """Why the image is ungradable."""
    score: float | None = None
    """From 0 to 1, higher is better; null if the image was not scored."""
    sharpness: float | None = None
    """The vessels' contrast at a fine scale over that at a coarse scale; blur lowers it. Null if
    there are too few vessels, and in a result of version 0.1.0."""


class Position(Schema):
    """In pixels of the file that was sent; the centre of the top left pixel is (0, 0)."""

    x: float
    y: float


class Disc(Position):
    """The center and the diameter of the optic disc, in pixels."""

    diameter_px: float


class Landmarks(Schema):
    """A landmark is null if it is not in view."""

    disc: Disc | None
    fovea: Position | None


class Contribution(Schema):
    """The value of one biomarker, and its SHAP value."""

    biomarker: str
    value: float | None
    shap: float

    # Computed, so that a result of version 0.1.0 has them too.
    @computed_field  # type: ignore[prop-decorator]
    @property
    def structure(self) -> str | None:
        """The structure that the biomarker was measured on; null if it is no image biomarker."""
        return find_target(self.biomarker).structure

    @computed_field  # type: ignore[prop-decorator]
    @property
    def region(self) -> str | None:
        """The region that it was measured in."""
        return find_target(self.biomarker).region

    @computed_field  # type: ignore[prop-decorator]
    @property
    def masks(self) -> tuple[str, ...]:
        """The masks that show `structure`."""
        return find_target(self.biomarker).masks

    @computed_field  # type: ignore[prop-decorator]
    @property
    def polygon(self) -> str | None:
        """The `region` of the feature in geometry.json that outlines where it was measured."""
        return find_target(self.biomarker).polygon


class Explanation(Schema):
    """`base_value` plus every contribution's `shap` equals `output`."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    class_: str = Field(alias="class")
    against: str | None = None
    """The control class: `output` is the log of the probability of `class` over that of this."""
    space: Literal["log_odds", "probability"]
    base_value: float
    output: float
    contributions: list[Contribution]
    """Largest effect first."""


class Validation(Schema):
    """The performance of the classifier on subjects that it was not trained on."""

    cohort: str
    subjects: int
    auroc: float
    auroc_interval: tuple[float, float]
    """95% interval, by a bootstrap over subjects."""
    accuracy: float
    sensitivity: float
    specificity: float


class Decision(Schema):
    """The class that a classifier assigns at its operating point."""

    label: str
    rule: str
    """How the threshold was selected: `youden`, `sensitivity=0.9` or `specificity=0.9`."""
    threshold: float
    """`label` is the control class unless the other classes' probabilities sum to this or more."""
    sensitivity: float
    """For any class but the control, by nested cross-validation."""
    specificity: float


class Prediction(Schema):
    """The class probabilities of one classifier, with their explanation."""

    classifier: str
    probabilities: dict[str, float]
    explanation: Explanation
    validation: list[Validation]
    decision: Decision | None = None
    """Null if the classifier has no operating point."""
    prevalence: float | None = None
    """The prevalence of the non-control classes that `probabilities` were adjusted to, if any."""


class EstimateExplanation(Schema):
    """`base_value` plus every contribution's `shap` equals `output`, in the outcome's unit."""

    base_value: float
    output: float
    contributions: list[Contribution]
    """Largest effect first."""


class RegressionValidation(Schema):
    """The performance of a regressor on subjects that it was not trained on."""

    cohort: str
    subjects: int
    r2: float
    r2_interval: tuple[float, float]
    """95% interval, by a bootstrap over subjects."""
    mae: float
    """The mean absolute error, in the outcome's unit."""
    mae_interval: tuple[float, float]


class Estimate(Schema):
    """One regressor's estimate of a continuous outcome, with its explanation."""

    classifier: str
    """The regressor's name."""
    outcome: str
    value: float
    interval: tuple[float, float]
    """The 95% prediction interval, from the errors on held-out subjects."""
    explanation: EstimateExplanation
    validation: list[RegressionValidation]


class Abstention(Schema):
    """Why an active classifier made no prediction."""

    classifier: str
    reason: str


class Percentile(Schema):
    """The position of a biomarker among controls of the patient's age and sex."""

    percentile: float
    """No more extreme than the number of controls resolves, and at most from 0.5 to 99.5."""
    low: float
    """The 2.5th percentile, in the biomarker's unit."""
    high: float
    """The 97.5th percentile."""
    status: Literal["below", "within", "above"]


class RangeComparison(Schema):
    """The key biomarkers in one reference range."""

    name: str
    version: str
    reason: str | None
    """Why the range does not apply; null if it does."""
    percentiles: dict[str, Percentile] = {}
    unavailable: dict[str, str] = {}
    """Why a biomarker of the range has no percentile."""


class Provenance(Schema):
    """The versions of the code, weights, biomarker definitions and classifiers."""

    code: str
    weights: dict[str, str]
    definitions: str
    classifiers: dict[str, str]
    device: str | None = None
    """The device that ran the networks, such as `cpu` or `cuda:0`; null in a result of 0.1.0."""
    precision: str | None = None
    """The networks' number format, `fp32` or `bf16`; null in a result of 0.1.0."""


class Result(Schema):
    """The result of analysing one image."""

    image: ImageFacts
    quality: Quality
    landmarks: Landmarks
    masks: dict[Structure, Literal["network", "request"]]
    """The source of each mask."""
    corrections: list[str] = []
    """What this and earlier revisions corrected, such as `mask_disc`, `artery_segments`, `fovea`
    or `eye`."""
    biomarkers: dict[str, float | None]
    unavailable: dict[str, str]
    """The reason for each biomarker that is null."""
    predictions: list[Prediction]
    estimates: list[Estimate] = []
    """The outputs of the active regressors."""
    abstentions: list[Abstention]
    """The active classifiers and regressors that gave no output."""
    reference_ranges: list[RangeComparison] = []
    """One entry for each active reference range."""
    notes: list[str]
    provenance: Provenance

    def find_applied_range(self) -> RangeComparison | None:
        """Return the first of `reference_ranges` that applies, which reports show; else None."""
        return next((item for item in self.reference_ranges if not item.reason), None)
