"""Training images for the network that classifies the image type and scores the quality."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from retinome.constants import IMAGE_TYPES, MODALITIES, ImageType
from retinome.errors import InvalidInputError
from retinome.geometry import Box, CropTransform, get_bounding_box
from retinome.images.fov.detector import detect_fov
from retinome.runtime.threads import map_images
from retinome.segmentation.modality import INPUT_SIZE_PX, normalize_exposure
from retinome.training import renderers
from retinome.training.augmentations import (
    sample_affine,
    sample_log_uniform,
    sample_smooth_noise,
    warp_image,
)
from retinome.training.case import Case
from retinome.training.samplers.base import Sample, Sampler, compute_sampling_weights
from retinome.training.samplers.negatives import draw_b_scan, draw_negative_image
from retinome.types import FloatImage, Pixels, Point

# DeepDRiD's grades from 0 to 10, which are auxiliary targets after the overall quality.
_GRADE_COLUMNS = ("clarity", "field_definition", "artifact")
OUTPUT_COUNT = len(IMAGE_TYPES) + 1 + len(_GRADE_COLUMNS)

_CACHED_SIZE_PX = 288
_TYPE_SAMPLE_COUNTS: dict[ImageType | None, int] = {
    **dict.fromkeys(IMAGE_TYPES, 1),
    "fundus": 6,
    "slo": 4,
    "octa": 2,
    "widefield": 2,
    "fluorescein": 2,
    None: 4,
}
_RENDERED_TYPES = ("slo", "fluorescein", "autofluorescence")
_GRADED_SAMPLE_COUNT = 10
_UNGRADED_SAMPLE_COUNT = 6
# The public sets without quality labels were curated, so nearly all their images are gradable.
_CURATED_QUALITY = 0.9
_Y_GRID, _X_GRID = np.mgrid[:INPUT_SIZE_PX, :INPUT_SIZE_PX] / np.float32(INPUT_SIZE_PX) - 0.5


class _ImagePool:
    """Cases with their cached pixels, drawn with the data sets balanced."""

    def __init__(self, entries: Sequence[tuple[Case, Pixels]]) -> None:
        self._entries = entries
        cases = [case for case, _ in entries]
        self._weights = compute_sampling_weights(cases, [1.0] * len(cases))

    def draw_image(self, rng: Generator) -> tuple[Case, Pixels]:
        return self._entries[rng.choice(len(self._entries), p=self._weights)]


def get_image_type(case: Case) -> ImageType | None:
    """Return the modality of `case`, or else the unsupported type in its column `kind`."""
    name = case.modality or case.row.get("kind")
    return next((image_type for image_type in IMAGE_TYPES if image_type == name), None)


def make_modality_sampler(cases: Sequence[Case]) -> Sampler:
    """Return a sampler of whole images. The targets are IMAGE_TYPES, the quality and its grades."""
    if missing := [name for name in MODALITIES if all(case.modality != name for case in cases)]:
        raise InvalidInputError(f"The modality network also needs {' and '.join(missing)} images.")
    images = map_images(_cache_image, cases, description="preparing")
    groups: dict[str | None, list[tuple[Case, Pixels]]] = defaultdict(list)
    for case, image in zip(cases, images, strict=True):
        groups[get_image_type(case)].append((case, image))
        if case.modality:
            groups["graded" if case.row.get("quality") else "ungraded"].append((case, image))
    pools = {name: _ImagePool(group) for name, group in groups.items()}
    landmark_cases = [
        case
        for case in cases
        if case.modality == "fundus" and case.get_point("disc") and case.get_point("fovea")
    ]
    macula_crops = map_images(_cache_macula_crop, landmark_cases, description="cropping")

    def draw_type_sample(rng: Generator, image_type: ImageType | None) -> Sample:
        is_synthetic = image_type not in pools or rng.random() < 0.35
        if is_synthetic and macula_crops and image_type in _RENDERED_TYPES:
            image = _render_crop(rng, macula_crops[rng.integers(len(macula_crops))], image_type)
        elif is_synthetic and image_type == "bscan":
            image = draw_b_scan(rng)
        elif image_type and image_type in pools:
            _, image = pools[image_type].draw_image(rng)
        else:
            image, image_type = draw_negative_image(rng), None
        return _make_sample(_augment_for_type(rng, image, image_type), image_type)

    def draw_quality_sample(rng: Generator, pool: _ImagePool) -> Sample:
        case, image = pool.draw_image(rng)
        intensities = _augment_for_quality(rng, image)
        if case.row.get("quality"):
            grades = [float(case.row.get(name) or np.nan) / 10 for name in _GRADE_COLUMNS]
            quality = [float(case.row["quality"] == "gradable"), *grades]
        elif rng.random() < 0.35:
            intensities, quality = _make_ungradable(rng, intensities), [0.0]
        else:
            quality = [_CURATED_QUALITY]
        return _make_sample(intensities, case.modality, quality)

    def draw_batch(rng: Generator) -> list[Sample]:
        types = [name for name, count in _TYPE_SAMPLE_COUNTS.items() for _ in range(count)]
        pool_names = ["graded"] * _GRADED_SAMPLE_COUNT + ["ungraded"] * _UNGRADED_SAMPLE_COUNT
        return [
            *(draw_type_sample(rng, image_type) for image_type in types),
            *(draw_quality_sample(rng, pools[name]) for name in pool_names if name in pools),
        ]

    return draw_batch


def _make_sample(
    intensities: FloatImage, image_type: ImageType | None, quality: Sequence[float] = ()
) -> Sample:
    """Return a sample of `intensities` from 0 to 1. Absent `quality` targets get no weight."""
    labels = [*(image_type == name for name in IMAGE_TYPES), *quality]
    targets = np.full((1, 1, OUTPUT_COUNT), np.nan, np.float32)
    targets[..., : len(labels)] = labels
    inputs = normalize_exposure(np.clip(255 * intensities + 0.5, 0, 255).astype(np.uint8))
    return Sample(inputs, np.nan_to_num(targets), np.isfinite(targets).astype(np.float32))


def _cache_image(case: Case) -> Pixels:
    pixels = case.read_pixels()
    fov_box = get_bounding_box(detect_fov(pixels))
    return CropTransform(fov_box, _CACHED_SIZE_PX, _CACHED_SIZE_PX).transform_image(pixels)


@dataclass(frozen=True)
class _MaculaCrop:
    pixels: Pixels
    disc: Point
    fovea: Point


def _cache_macula_crop(case: Case) -> _MaculaCrop:
    """Crop a photograph to about 30 degrees around the macula, which few real scans show."""
    disc, fovea = np.array([case.get_point("disc"), case.get_point("fovea")])
    radius_px = 1.05 * np.hypot(*(disc - fovea))
    x, y = fovea + 0.15 * (disc - fovea)
    box = Box(*map(round, (x - radius_px, y - radius_px, x + radius_px, y + radius_px)))
    transform = CropTransform(box, _CACHED_SIZE_PX, _CACHED_SIZE_PX)
    points = (transform.transform_point(Point(*point)) for point in (disc, fovea))
    return _MaculaCrop(transform.transform_image(case.read_pixels()), *points)


def _render_crop(rng: Generator, crop: _MaculaCrop, image_type: ImageType | None) -> Pixels:
    rows, columns = np.ogrid[:_CACHED_SIZE_PX, :_CACHED_SIZE_PX]
    disc_distance, fovea_distance = (
        np.hypot(columns - point.x, rows - point.y).astype(np.float32) / _CACHED_SIZE_PX
        for point in (crop.disc, crop.fovea)
    )
    disc, cup = ((disc_distance < radius).astype(np.float32) for radius in (0.09, 0.036))
    if image_type == "fluorescein":
        return renderers.render_fluorescein(rng, crop.pixels, disc)
    if image_type == "autofluorescence":
        return renderers.render_autofluorescence(rng, crop.pixels, disc, fovea_distance)
    return renderers.render_infrared(rng, crop.pixels, disc, cup)


def _resample_image(
    rng: Generator, image: Pixels, scale_factor: float, max_angle: float
) -> FloatImage:
    """Return a random crop of the square `image`, as intensities from 0 to 1."""
    size_px = round(INPUT_SIZE_PX * scale_factor)
    resized = cv2.resize(image, (size_px, size_px), interpolation=cv2.INTER_AREA)
    max_offset_px = (size_px - INPUT_SIZE_PX) / 2 + 2
    offset = np.round(rng.uniform(-max_offset_px, max_offset_px, 2))
    center = Point(*((size_px - 1) / 2 + offset))
    affine = sample_affine(rng, center, INPUT_SIZE_PX, 1.0, max_angle)
    return warp_image(resized, affine, INPUT_SIZE_PX, bicubic=True) / 255


def _augment_for_type(rng: Generator, image: Pixels, image_type: ImageType | None) -> FloatImage:
    """Vary frame, aperture, focus, exposure and tint alike for all types, so none is a shortcut."""
    scale_factor = sample_log_uniform(rng, 1, 1.8) if rng.random() < 0.55 else 1.0
    intensities = _resample_image(rng, image, scale_factor, float(rng.choice([0, 0.2])))
    intensities = np.rot90(intensities, rng.choice([0, 0, 0, 1, 2, 3])).copy()
    if rng.random() < 0.3:
        intensities = cv2.GaussianBlur(intensities, (0, 0), sample_log_uniform(rng, 0.4, 2))
    if image_type == "fundus" and rng.random() < 0.1:
        intensities = cv2.transform(intensities, np.tile(rng.dirichlet([0.5, 1.5, 0.2]), (3, 1)))
    elif image_type in ("fundus", "widefield", "neonatal", "smartphone"):
        intensities = intensities * np.exp(rng.normal(0, 0.17, 3), dtype=np.float32)
    elif rng.random() < 0.1:
        intensities = intensities * np.exp(rng.normal(0, 0.04, 3), dtype=np.float32)
    exposure = sample_log_uniform(rng, *((0.12, 3) if rng.random() < 0.2 else (0.7, 1.3)))
    intensities = exposure * intensities ** sample_log_uniform(rng, 0.65, 1.5)
    if rng.random() < 0.3:
        noise = sample_smooth_noise(rng, INPUT_SIZE_PX, INPUT_SIZE_PX)
        intensities += exposure * rng.uniform(0, 0.04) * noise
    if image_type != "bscan" and rng.random() < 0.3:
        aperture = np.hypot(_X_GRID, _Y_GRID * rng.choice([1, 0.8])) < rng.uniform(0.49, 0.56)
        intensities *= aperture[..., None]
    return intensities


def _augment_for_quality(rng: Generator, image: Pixels) -> FloatImage:
    """Apply only transforms that leave the quality label valid."""
    max_angle = float(rng.choice([0, 0.3]))
    intensities = _resample_image(rng, image, rng.uniform(1, 1.06), max_angle)
    is_gray = np.array_equal(image[::16, ::16, 0], image[::16, ::16, 1])
    gains = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.1, 1 if is_gray else 3), dtype=np.float32)
    intensities = gains * intensities ** sample_log_uniform(rng, 0.85, 1.18)
    return np.asarray(intensities[::-1] if rng.random() < 0.5 else intensities)


def _make_ungradable(rng: Generator, intensities: FloatImage) -> FloatImage:
    """Apply one severe defect inside the field of view."""
    fov_mask = intensities.max(axis=2, keepdims=True) > 0.04
    angle = rng.uniform(0, 2 * np.pi)
    position = (np.cos(angle) * _X_GRID + np.sin(angle) * _Y_GRID)[..., None]
    position += 0.08 * sample_smooth_noise(rng, INPUT_SIZE_PX, 4)
    region = np.clip(0.5 + (position - rng.uniform(-0.1, 0.1)) / rng.uniform(0.1, 0.4), 0, 1)
    match rng.choice(["defocus", "haze", "shadow", "glare"]):
        case "defocus":
            sigma_px = rng.uniform(1.4, 3.5)
            blurred, coverage = (
                cv2.GaussianBlur(array, (0, 0), sigma_px).reshape(array.shape)
                for array in (intensities * fov_mask, fov_mask.astype(np.float32))
            )
            degraded = blurred / (coverage + 1e-4)
        case "haze":
            haze_color = cv2.blur(intensities, (29, 29)) + rng.uniform(0, 0.2)
            degraded = intensities + rng.uniform(0.75, 0.92) * (haze_color - intensities)
        case "shadow":
            degraded = intensities * (1 - rng.uniform(0.88, 0.97) * region)
        case _:
            degraded = intensities + rng.uniform(0.8, 1) * region * (1.1 - intensities)
    return np.asarray(np.where(fov_mask, degraded, intensities), np.float32)
