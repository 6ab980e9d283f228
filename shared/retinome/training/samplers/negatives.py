"""Synthetic images that are not en face images of a retina, for the modality network."""

from functools import cache

import cv2
import numpy as np
import skimage.data
from numpy.random import Generator
from skimage.util import img_as_ubyte

from retinome.images.conversion import to_rgb
from retinome.training.augmentations import sample_log_uniform, sample_smooth_noise
from retinome.types import FloatImage, Pixels

_SIZE_PX = 256
# The samples of scikit-image, except its cat, which the tests use as an unseen negative.
_PHOTOGRAPH_NAMES = (
    "astronaut brick camera cell clock coffee coins colorwheel grass gravel hubble_deep_field "
    "immunohistochemistry moon page rocket shepp_logan_phantom text"
)


def draw_negative_image(rng: Generator) -> Pixels:
    """Return a random RGB image of shape (256, 256, 3) that shows no retina."""
    generators = [_draw_photograph, _draw_collage, _draw_line_art, _draw_flat_image]
    return _to_pixels(generators[rng.choice(len(generators), p=[0.35, 0.4, 0.14, 0.11])](rng))


def draw_b_scan(rng: Generator) -> Pixels:
    """Return a synthetic OCT B-scan of shape (256, 256, 3): speckled layers with a foveal pit."""
    x = np.linspace(-1, 1, _SIZE_PX)
    baseline = rng.uniform(0.45, 0.75) + rng.normal(0, 0.08) * x + rng.normal(0, 0.08) * x * x
    pit = rng.uniform(0, 0.6) * np.exp(-(((x - rng.normal(0, 0.2)) / 0.12) ** 2))
    thickness = rng.uniform(0.1, 0.45) * (1 - pit)
    depth = (np.linspace(0, 1, _SIZE_PX)[:, None] - baseline) / thickness
    layer_depths = [-9, -1.02, -0.97, -0.8, -0.7, -0.55, -0.45, -0.3, -0.12, -0.02, 0.08, 0.4, 0.8]
    intensities = np.array([8, 8, 200, 90, 130, 60, 120, 40, 200, 230, 100, 50, 10])
    layers = np.interp(depth, layer_depths, intensities * rng.uniform(0.7, 1.2, len(intensities)))
    speckle = sample_smooth_noise(rng, _SIZE_PX, rng.integers(100, _SIZE_PX))[..., 0]
    scan = (layers + rng.uniform(0, 40)) * (1 + rng.uniform(0.05, 0.35) * speckle)
    return _to_pixels(255 - scan if rng.random() < 0.15 else scan)


def _to_pixels(image: FloatImage) -> Pixels:
    return to_rgb(np.clip(image.squeeze(), 0, 255).astype(np.uint8))


@cache
def _load_photographs() -> list[Pixels]:
    images = (getattr(skimage.data, name)() for name in _PHOTOGRAPH_NAMES.split())
    return [to_rgb(img_as_ubyte(image)) for image in images]


def _draw_photograph(rng: Generator) -> FloatImage:
    photographs = _load_photographs()
    source = photographs[rng.integers(len(photographs))]
    size_px = round(min(source.shape[:2]) * sample_log_uniform(rng, 0.2, 1))
    top, left = (rng.integers(extent - size_px + 1) for extent in source.shape[:2])
    crop = source[top : top + size_px, left : left + size_px]
    image = cv2.resize(crop, (_SIZE_PX, _SIZE_PX)).astype(np.float32)
    color_choice = rng.random()
    if color_choice < 0.6:
        tint = _sample_retina_color(rng) / 170 if color_choice < 0.25 else 1
        image = image.mean(2, keepdims=True) * tint
    return _apply_aperture(rng, image) if rng.random() < 0.2 else image


def _draw_collage(rng: Generator) -> FloatImage:
    """Return a hard negative: blurred shapes, streaks and dark circles."""
    blend_noise = sample_smooth_noise(rng, _SIZE_PX, rng.integers(2, 6))
    alpha = np.clip(0.5 + rng.uniform(0.3, 2) * blend_noise, 0, 1)
    image: FloatImage = alpha * _draw_photograph(rng) + (1 - alpha) * _draw_photograph(rng)
    image = cv2.GaussianBlur(image, (0, 0), sample_log_uniform(rng, 0.3, 8)).reshape(image.shape)
    for _ in range(rng.integers(3)):
        center, radius = rng.integers(_SIZE_PX, size=2).tolist(), int(rng.integers(10, 35))
        for radius_fraction in (1.0, rng.uniform(0.7, 0.9), rng.uniform(0.2, 0.6)):
            color = (rng.uniform(0, 200),) * 3
            cv2.circle(image, center, round(radius * radius_fraction), color, cv2.FILLED)
    noise = sample_smooth_noise(rng, _SIZE_PX, rng.integers(60, _SIZE_PX))
    streaks = cv2.blur(noise, (1, int(rng.integers(3, 30))))
    image = image * (1 + rng.uniform(0, 0.8) * streaks[..., None])
    displacement = np.dstack([sample_smooth_noise(rng, _SIZE_PX, 4) for _ in range(2)])
    grid = np.indices((_SIZE_PX, _SIZE_PX), np.float32)[::-1].transpose(1, 2, 0)
    x, y = cv2.split(grid + rng.uniform(3, 25) * displacement)
    image = cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    gray = image.reshape(_SIZE_PX, _SIZE_PX, -1).mean(2)
    return np.asarray([image, gray, 255 - gray][rng.choice(3, p=[0.4, 0.45, 0.15])])


def _draw_line_art(rng: Generator) -> FloatImage:
    is_gray = rng.random() < 0.4

    def sample_color() -> list[int]:
        color = rng.choice([0, 255, int(rng.integers(256))], 3)
        return [int(value) for value in (color[[0, 0, 0]] if is_gray else color)]

    image = np.full((_SIZE_PX, _SIZE_PX, 3), sample_color(), np.uint8)
    for _ in range(rng.integers(1, 25)):
        start, end = rng.integers(_SIZE_PX, size=(2, 2)).tolist()
        line_width = int(rng.integers(1, 6))
        thickness = int(rng.choice([cv2.FILLED, line_width]))
        match rng.choice(["line", "circle", "rectangle", "text"]):
            case "line":
                cv2.line(image, start, end, sample_color(), line_width)
            case "circle":
                cv2.circle(image, start, end[0] // 3, sample_color(), thickness)
            case "rectangle":
                cv2.rectangle(image, start, end, sample_color(), thickness)
            case _:
                text = "".join(map(chr, rng.integers(48, 122, 14)))
                cv2.putText(image, text, start, 0, rng.uniform(0.3, 1), sample_color())
    return image.astype(np.float32)


def _draw_flat_image(rng: Generator) -> FloatImage:
    """Return a flat color, a gradient or noise, sometimes in a circular aperture."""
    colors = (_sample_retina_color(rng), rng.uniform(0, 255, 3), np.full(3, rng.uniform(0, 255)))
    color = colors[rng.integers(len(colors))] * (rng.random() > 0.2)
    shading = 1 + rng.choice([0, 0.2]) * sample_smooth_noise(rng, _SIZE_PX, rng.integers(2, 6))
    noise = sample_smooth_noise(rng, _SIZE_PX, rng.integers(40, _SIZE_PX))
    image = np.asarray(color * shading + rng.choice([0, 2, 15, 60]) * noise, np.float32)
    return _apply_aperture(rng, image) if rng.random() < 0.3 else image


def _sample_retina_color(rng: Generator) -> FloatImage:
    return rng.uniform([150, 50, 10], [240, 130, 70]).astype(np.float32)


def _apply_aperture(rng: Generator, image: FloatImage) -> FloatImage:
    rows, columns = np.ogrid[:_SIZE_PX, :_SIZE_PX]
    distance = np.hypot(rows - _SIZE_PX / 2, columns - _SIZE_PX / 2)
    return np.asarray(
        image * (distance < _SIZE_PX * rng.uniform(0.48, 0.55))[..., None], np.float32
    )
