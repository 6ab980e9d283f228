"""Benchmark inputs, from the test rows of public datasets or from generated images."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from retinome.constants import OCTA_500_PROJECTIONS, Modality
from retinome.exports.png import encode_png
from retinome.images.io.reader import read_path
from retinome.training.datasets import read_cases
from retinome.types import Pixels
from testkit.image_files import encode_image
from testkit.sample_images import make_fundus_image, make_octa_image, make_slo_image

_JPEG_QUALITY = 92
_MODALITY_LABELS = {"fundus": "Photograph", "slo": "IR-SLO", "octa": "OCTA"}
_DATASET_BY_MODALITY = {
    "fundus": "fundus/hrf",
    "slo": "slo/ravir",
    "octa": "octa/synthetic_vessels",
}
_IMAGE_FACTORIES = {
    "fundus": partial(make_fundus_image, 1024),
    "slo": make_slo_image,
    "octa": make_octa_image,
}

Upload = dict[str, bytes]
"""The files of one analysis request, by form part name."""


class InputSpec(NamedTuple):
    """An input's modality, and its size as either `size_px` (the longer side) or `megapixels`."""

    modality: Modality
    size_px: int = 0
    megapixels: int = 0
    has_projections: bool = False

    def __str__(self) -> str:
        size = f"{self.size_px} px" if self.size_px else f"{self.megapixels} megapixels"
        prefix = "six projections of " if self.has_projections else ""
        return f"{_MODALITY_LABELS[self.modality]}, {prefix}{size}"


FUNDUS = InputSpec("fundus", size_px=1024)
LARGE_FUNDUS = InputSpec("fundus", megapixels=12)
SLO = InputSpec("slo", size_px=768)
LARGE_SLO = InputSpec("slo", size_px=1536)
OCTA = InputSpec("octa", size_px=304)
OCTA_PROJECTIONS = InputSpec("octa", size_px=400, has_projections=True)


@dataclass(frozen=True)
class InputFactory:
    """Makes inputs from the datasets in `data_directory`, or generates them if it is None."""

    data_directory: Path | None

    def make_images(self, spec: InputSpec, count: int) -> list[Pixels]:
        """Return `count` images resized to `spec`, cycling through the source images."""
        sources = _load_source_images(self.data_directory, spec.modality)
        return [_resize_to_spec(sources[index % len(sources)], spec) for index in range(count)]

    def make_uploads(self, spec: InputSpec, count: int) -> list[Upload]:
        """Return `count` uploads for `spec`: JPEG for fundus images, and PNG for scans."""
        part_names = OCTA_500_PROJECTIONS if spec.has_projections else ["image"]
        encode = encode_jpeg if spec.modality == "fundus" else encode_png
        return [dict.fromkeys(part_names, encode(image)) for image in self.make_images(spec, count)]


def encode_jpeg(pixels: Pixels) -> bytes:
    """Return `pixels` as a JPEG file, at the quality that all sections use."""
    return encode_image(pixels, "JPEG", quality=_JPEG_QUALITY)


@cache
def _load_source_images(data_directory: Path | None, modality: Modality) -> list[Pixels]:
    if data_directory is None:
        return [_IMAGE_FACTORIES[modality]()]
    cases = read_cases([data_directory / _DATASET_BY_MODALITY[modality]], "test")
    return [read_path(case.path).pixels for case in cases]


def _resize_to_spec(pixels: Pixels, spec: InputSpec) -> Pixels:
    height, width = pixels.shape[:2]
    if spec.size_px:
        scale_factor = spec.size_px / max(height, width)
    else:
        scale_factor = (1e6 * spec.megapixels / (height * width)) ** 0.5
    size = (int(width * scale_factor + 1e-6), int(height * scale_factor + 1e-6))
    if scale_factor <= 1:
        return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    upscaled = cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)
    # Without noise, an upscaled image compresses better than a real image of its size.
    return cv2.add(upscaled, np.random.default_rng(0).integers(0, 4, upscaled.shape, np.uint8))
