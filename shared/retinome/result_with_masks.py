"""The return value of `retinome.analyze`: a result that also gives masks, geometry and overlay."""

import zlib
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from pydantic import PrivateAttr

from retinome.analysis import Analysis
from retinome.annotations.feature_collection import build_geometry
from retinome.constants import Structure
from retinome.errors import InvalidInputError
from retinome.exports.jpeg import encode_jpeg
from retinome.exports.overlay import draw_overlay
from retinome.images.image import Image
from retinome.images.io.reader import read_array, read_path
from retinome.images.packed_mask import LazyMasks, PackedMask
from retinome.schemas import Result
from retinome.types import Mask, Pixels, Point, Segmentation

type ImageSource = str | PathLike[str] | NDArray[Any]

_CHECKSUM_STRIDE_PX = 8
_NO_PIXELS = np.zeros((0, 0), np.uint8)


@dataclass(frozen=True)
class _PackedAnalysis:
    """An analysis without its large arrays, since a program may keep thousands of results."""

    image: Image
    """Only the metadata; each array is empty."""
    source: Path | bytes
    """The image's file, or a JPEG of its array."""
    checksum: int
    masks: dict[Structure, PackedMask]
    fov_mask: PackedMask
    occlusion_mask: PackedMask | None
    fovea: Point | None


class ResultWithMasks(Result):
    """A `Result` with its masks. It has the same JSON, and equals a `Result` with equal fields."""

    _packed: _PackedAnalysis | None = PrivateAttr(None)

    @classmethod
    def from_analysis(cls, analysis: Analysis, source: ImageSource) -> Self:
        """Return the result of `analysis`, whose image was read from `source`."""
        image, segmentation = analysis.image, analysis.segmentation
        occlusion_mask = segmentation.occlusion_mask
        result = cls.model_construct(analysis.result.model_fields_set, **dict(analysis.result))
        result._packed = _PackedAnalysis(
            image=replace(
                image, pixels=_NO_PIXELS, projections=dict.fromkeys(image.projections, _NO_PIXELS)
            ),
            source=(
                encode_jpeg(image.pixels)
                if isinstance(source, np.ndarray)
                else Path(source).absolute()
            ),
            checksum=_compute_checksum(image.pixels),
            masks={name: PackedMask.from_mask(mask) for name, mask in segmentation.masks.items()},
            fov_mask=PackedMask.from_mask(segmentation.fov_mask),
            occlusion_mask=None if occlusion_mask is None else PackedMask.from_mask(occlusion_mask),
            fovea=segmentation.fovea,
        )
        return result

    def __eq__(self, other: object) -> bool:
        return dict(self) == dict(other) if isinstance(other, Result) else NotImplemented

    __hash__ = None  # type: ignore[assignment]

    def get_mask(self, structure: Structure) -> Mask:
        """Return the mask of `structure`, a key of `masks`, of shape (height, width)."""
        masks = self._get_packed().masks
        if structure not in masks:
            raise InvalidInputError(
                f"The result has no mask {structure!r}. Its masks are {', '.join(masks)}."
            )
        return masks[structure].unpack()

    def get_masks(self) -> dict[Structure, Mask]:
        """Return every mask by structure, as `analyze` takes them."""
        return dict(LazyMasks(self._get_packed().masks))

    def get_geometry(self) -> dict[str, Any]:
        """Return the GeoJSON FeatureCollection of geometry.json."""
        return build_geometry(self._unpack_analysis(self._get_packed().image))

    def draw_overlay(self, image: ImageSource | None = None, *, zones: bool = False) -> Pixels:
        """Return the image with its masks as RGB, of shape (height, width, 3).

        `image` is as for `load_analysis`. `zones` adds their rings.
        """
        return draw_overlay(self.load_analysis(image), zones=zones)

    def load_analysis(self, image: ImageSource | None = None) -> Analysis:
        """Return this result with its pixels and masks.

        By default the analyzed file is read again; of an array, a JPEG copy is used. Pass the
        `image` if the file has moved, or for an array's exact pixels.
        """
        packed = self._get_packed()
        source = packed.source if image is None else image
        if isinstance(source, bytes):
            decoded = Image(simplejpeg.decode_jpeg(source))
        else:
            decoded = read_source(source)
            if _compute_checksum(decoded.pixels) != packed.checksum:
                name = "The array" if isinstance(source, np.ndarray) else Path(source).name
                raise InvalidInputError(f"{name} is not the image that was analysed.")
        pixels = decoded.pixels
        projections = {
            name: decoded.projections.get(name, pixels) for name in packed.image.projections
        }
        return self._unpack_analysis(replace(packed.image, pixels=pixels, projections=projections))

    def _get_packed(self) -> _PackedAnalysis:
        if self._packed is None:
            raise InvalidInputError("The result was read from JSON, which has no masks.")
        return self._packed

    def _unpack_analysis(self, image: Image) -> Analysis:
        packed = self._get_packed()
        segmentation = Segmentation(
            packed.fov_mask.unpack(),
            LazyMasks(packed.masks),
            packed.fovea,
            occlusion_mask=packed.occlusion_mask.unpack() if packed.occlusion_mask else None,
        )
        return Analysis(image, segmentation, self)


def read_source(source: ImageSource) -> Image:
    """Return the image in the file or the array `source`."""
    return read_array(source) if isinstance(source, np.ndarray) else read_path(Path(source))


def _compute_checksum(pixels: Pixels) -> int:
    samples = pixels[::_CHECKSUM_STRIDE_PX, ::_CHECKSUM_STRIDE_PX]
    return zlib.crc32(samples.tobytes(), zlib.crc32(str(pixels.shape).encode()))
