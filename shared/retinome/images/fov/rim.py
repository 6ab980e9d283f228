"""Estimation of the pixel aspect ratio from the rim of the field of view, which is a circle."""

import cv2
import numpy as np

from retinome.images.fov.layout import ImageLayout

_RAY_COUNT = 120
# The radii, relative to the rim's, at which each ray is sampled: margin, edge and retina.
_RELATIVE_RADII = np.array([[1.02], [0.98], [0.9]])
_MIN_RETINA_CONTRAST = 8
# An aperture is a step edge. Vignetting fades out, and need not be circular.
_MIN_STEP_FRACTION = 0.5
_MIN_STEP_RAY_FRACTION = 0.6
_MIN_RAY_COUNT = 20
# The standard deviation of cos(2 x angle) over the rays. Arcs only in the corners fit any ellipse.
_MIN_DIRECTION_SPREAD = 0.25
_MAX_ROUND_AXIS_RATIO = 1.04


def estimate_pixel_aspect(layout: ImageLayout) -> float | None:
    """Return the pixel height over width that makes an elliptical rim in `layout` a circle.

    Returns None if the rim is round within 4%, or if too little of it is visible.
    """
    content, aperture = layout.content, layout.aperture
    if aperture is None:
        return None
    aspect = float(aperture.radius_x / aperture.radius_y)
    if max(aspect, 1 / aspect) <= _MAX_ROUND_AXIS_RATIO:
        return None
    angles = np.linspace(0, 2 * np.pi, _RAY_COUNT, endpoint=False)
    x = (aperture.center_x + _RELATIVE_RADII * aperture.radius_x * np.cos(angles)).astype("f4")
    y = (aperture.center_y + _RELATIVE_RADII * aperture.radius_y * np.sin(angles)).astype("f4")
    in_frame = ((x >= 0) & (x < content.shape[1] - 1) & (y >= 0) & (y < content.shape[0] - 1))[0]
    samples = np.atleast_3d(cv2.remap(content, x, y, cv2.INTER_LINEAR)).astype(np.int16)
    edge_contrast, retina_contrast = np.abs(samples[1:] - samples[0]).max(axis=2)
    is_step = in_frame & (edge_contrast > _MIN_STEP_FRACTION * retina_contrast)
    is_step &= retina_contrast > _MIN_RETINA_CONTRAST
    if is_step.sum() < max(_MIN_RAY_COUNT, _MIN_STEP_RAY_FRACTION * in_frame.sum()):
        return None
    return round(aspect, 3) if np.cos(2 * angles[is_step]).std() > _MIN_DIRECTION_SPREAD else None
