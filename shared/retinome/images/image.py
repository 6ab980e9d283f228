"""A decoded image with its metadata."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from retinome.constants import Eye, Modality, Projection, Sex
from retinome.types import Pixels

if TYPE_CHECKING:  # Segmentation and biomarkers must not need pydantic.
    from retinome.request_metadata import Visit

FileNameLayer = Literal["deep", "outer"]
"""`outer` is any layer below the deep plexus."""


class Spacing(NamedTuple):
    """Pixel width (`x`) and height (`y`) in micrometers."""

    x: float
    y: float


class Demographics(NamedTuple):
    """What a file's header says about the patient at the time of the acquisition."""

    age_years: float | None = None
    sex: Sex | None = None


class Optics(NamedTuple):
    """What a file's header says about the magnification of the eye and the device."""

    axial_length_mm: float | None = None
    """The length of the imaged eye."""
    reference_axial_length_mm: float | None = None
    """The length that the device assumes for a nominal scale."""
    is_spacing_calibrated: bool = False
    """True if the device has already adapted the pixel spacing to the imaged eye."""
    fov_degrees: float | None = None


CALIBRATED_OPTICS = Optics(is_spacing_calibrated=True)
"""The optics of an image whose pixel spacing must not be corrected again."""


@dataclass(frozen=True)
class Image:
    """Pixels and metadata. Unknown metadata is None.

    For OCTA, `projections` holds every projection and `pixels` is the one to segment.
    """

    pixels: Pixels
    modality: Modality | None = None
    eye: Eye | None = None
    spacing: Spacing | None = None
    projections: Mapping[Projection, Pixels] = field(default_factory=dict)
    slab: str | None = None
    """The slab name from the DICOM header of an en face image."""
    unscaled_aspect: float = 1.0
    """Pixel aspect ratio (height / width), used if `spacing` is None."""
    false_color_reason: str | None = None
    """Why the header rules out true color, as a clause: "the file declares infrared light"."""
    visit: "Visit | None" = None
    optics: Optics = field(default_factory=Optics)
    demographics: Demographics = field(default_factory=Demographics)
    camera: str | None = None
    file_name_layer: FileNameLayer | None = None
    """The layer that the file's name, and nothing else, would give this image on OCTA."""

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width) in pixels."""
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def aspect(self) -> float:
        """Pixel aspect ratio (height / width)."""
        return self.spacing.y / self.spacing.x if self.spacing else self.unscaled_aspect
