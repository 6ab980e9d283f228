"""Edits that users and devices apply to an image: enhancement, graphics, tints and color maps."""

import cv2
import numpy as np

_LUMA_CHANNELS = {
    "lab": (cv2.COLOR_RGB2LAB, cv2.COLOR_LAB2RGB, 0),
    "yuv": (cv2.COLOR_RGB2YUV, cv2.COLOR_YUV2RGB, 0),
    "hsv": (cv2.COLOR_RGB2HSV, cv2.COLOR_HSV2RGB, 2),
}


def apply_clahe(pixels, channels="lab", clip_limit=2.0):
    """Equalize RGB `pixels`: the luma of "lab", "yuv" or "hsv", "green", or each of "rgb"."""
    clahe = cv2.createCLAHE(clip_limit, (8, 8))
    if channels == "rgb":
        return cv2.merge([clahe.apply(channel) for channel in cv2.split(pixels)])
    forward, inverse, index = _LUMA_CHANNELS.get(channels, (cv2.COLOR_RGB2BGR,) * 2 + (1,))
    converted = cv2.cvtColor(pixels, forward)
    converted[..., index] = clahe.apply(converted[..., index].copy())
    return cv2.cvtColor(converted, inverse)


def equalize_histogram(pixels):
    """Equalize each channel of RGB `pixels` globally."""
    return cv2.merge([cv2.equalizeHist(channel) for channel in cv2.split(pixels)])


def subtract_background(pixels):
    """Subtract the local mean color from `pixels`, amplify the rest, and center it on gray."""
    reduced = cv2.resize(pixels, (128, 128), interpolation=cv2.INTER_AREA)
    background = cv2.resize(cv2.GaussianBlur(reduced, (0, 0), 3), pixels.shape[1::-1])
    return cv2.addWeighted(pixels, 4, background, -4, 128)


def draw_marks(pixels, shape, color, thickness_px=1):
    """Return RGB `pixels` with a "cross", "rings", "raster" or "oblique" line in `color`."""
    marked = np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels.copy()
    height, width = marked.shape[:2]
    segments = {
        "cross": [((0, 0.5), (1, 0.5)), ((0.5, 0), (0.5, 1))],
        "raster": [((0.2, y), (0.8, y)) for y in np.linspace(0.2, 0.8, 25)],
        "oblique": [((0, 0.35), (1, 0.6))],
        "rings": [],
    }[shape]
    for segment in segments:
        start, end = ((round(x * width), round(y * height)) for x, y in segment)
        cv2.line(marked, start, end, color, thickness_px)
    for radius_fraction in (0.08, 0.24) if shape == "rings" else ():
        radius_px = round(radius_fraction * min(height, width))
        cv2.circle(marked, (width // 2, height // 2), radius_px, color, thickness_px)
    return marked


def apply_tint(gray, gains):
    """Return `gray` multiplied by the (red, green, blue) `gains`."""
    return cv2.convertScaleAbs(gray[..., None] * np.float32(gains))


def apply_color_map(gray, color_map):
    """Return `gray` as RGB through `color_map`, such as `cv2.COLORMAP_JET`."""
    return cv2.cvtColor(cv2.applyColorMap(gray, color_map), cv2.COLOR_BGR2RGB)


def compress_jpeg(pixels, quality=85):
    """Return RGB `pixels` after a JPEG round trip."""
    _, data = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)
