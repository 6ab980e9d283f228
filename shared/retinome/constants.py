"""The enumerations that every layer shares."""

from typing import Literal, get_args

Modality = Literal["fundus", "slo", "octa"]
UnsupportedImageType = Literal[
    "widefield", "fluorescein", "autofluorescence", "neonatal", "smartphone", "bscan"
]
ImageType = Literal[Modality, UnsupportedImageType]
Eye = Literal["L", "R"]
Sex = Literal["F", "M", "O"]
"""Female, male or other, as in DICOM."""
Source = Literal["request", "file", "image"]
"""Where a metadata value came from, in order of precedence."""
Structure = Literal[
    "vessels",
    "artery",
    "vein",
    "disc",
    "cup",
    "capillaries",
    "large_vessels",
    "faz",
    "deep_vessels",
    "deep_faz",
    "red_lesions",
    "bright_lesions",
]
Projection = Literal[
    "octa_full", "octa_ilm_opl", "octa_opl_bm", "oct_full", "oct_ilm_opl", "oct_opl_bm", "octa_deep"
]
DicomOutput = Literal["segmentation", "measurements", "overlay", "report"]
ReportFormat = Literal["html", "pdf", "fhir"]
NetworkName = Literal["fundus_vessels", "slo_vessels", "locator", "disc", "octa", "modality"]

MODALITIES: tuple[Modality, ...] = get_args(Modality)
SEXES: tuple[Sex, ...] = get_args(Sex)
UNSUPPORTED_IMAGE_TYPES: tuple[UnsupportedImageType, ...] = get_args(UnsupportedImageType)
IMAGE_TYPES: tuple[ImageType, ...] = get_args(ImageType)
"""In the order of the modality network's outputs."""
STRUCTURES: tuple[Structure, ...] = get_args(Structure)
LESION_STRUCTURES: tuple[Structure, ...] = ("red_lesions", "bright_lesions")
"""Only a photograph in true color has these, and no result of version 0.1.0."""
STRUCTURES_BY_MODALITY: dict[Modality, tuple[Structure, ...]] = {
    "fundus": ("vessels", "artery", "vein", "disc", "cup", *LESION_STRUCTURES),
    "slo": ("vessels", "artery", "vein", "disc", "cup"),
    "octa": ("vessels", "capillaries", "large_vessels", "faz"),
}
DEEP_STRUCTURES: dict[Structure, Structure] = {"vessels": "deep_vessels", "faz": "deep_faz"}
"""The name that a structure has in the deep plexus. Only a scan with `octa_deep` has these."""
PROJECTIONS: tuple[Projection, ...] = get_args(Projection)
OCTA_500_PROJECTIONS = tuple(name for name in PROJECTIONS if name != "octa_deep")
"""The six projections that the OCTA paper uses."""
NETWORK_NAMES: tuple[NetworkName, ...] = get_args(NetworkName)

Lane = Literal["images", "studies", "deliveries"]
"""A job queue with its own worker processes, so that slow jobs never block another kind."""
LANES: tuple[Lane, ...] = get_args(Lane)

Scope = Literal["submit", "read", "write", "admin"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
"""The permissions of an API key. Each scope includes those before it."""

MODEL_COLUMN_PREFIXES = (
    "probability:",
    "decision:",
    "estimate:",
    "percentile:",
    "range_low:",
    "range_high:",
    "range_reason:",
)
"""The start of the name of a table's column that holds an output of a model."""
