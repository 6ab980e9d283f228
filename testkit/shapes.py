"""Synthetic shapes with known biomarker values.

A curve is an array of complex points x + iy, sampled at several points per pixel. Masks are square,
of side `size_px`, and a pixel is set if its center lies inside the shape.
"""

import cv2
import numpy as np
from scipy.spatial import KDTree

from retinome.biomarkers.extractor import extract_biomarkers
from retinome.images.image import Image
from retinome.types import Point, Segmentation


def rotate_points(points, degrees, center):
    """Return `points` rotated about the origin by `degrees`, then translated to `center`."""
    return points * np.exp(1j * np.radians(degrees)) + center


def make_line(length):
    """Return a horizontal line of `length` pixels, centered on the origin."""
    return np.linspace(-length / 2, length / 2, round(8 * length)) + 0j


def make_arc(radius, degrees):
    """Return a circular arc of `radius` pixels that spans `degrees`, centered on the origin."""
    angles = np.radians(np.linspace(-degrees / 2, degrees / 2, round(radius * degrees / 8)))
    return radius * (np.sin(angles) + 1j * (np.cos(angles) - (1 + np.cos(angles[0])) / 2))


def make_sine_wave(amplitude, wavelength, period_count):
    """Return a horizontal sine wave centered on the origin, with lengths in pixels."""
    x = np.linspace(0, wavelength * period_count, round(12 * wavelength * period_count))
    return x - x.mean() + 1j * amplitude * np.sin(2 * np.pi * x / wavelength)


def make_ray(origin, degrees, start, stop):
    """Return the line from `start` to `stop` pixels away from `origin`, at an angle `degrees`."""
    return rotate_points(make_line(stop - start) + (start + stop) / 2, degrees, origin)


def compute_arc_chord_ratio(points):
    """Return the length of the curve `points` over the distance between its ends."""
    return np.abs(np.diff(points)).sum() / abs(points[-1] - points[0])


def compute_mean_squared_curvature(points):
    """Return the length-weighted mean squared curvature of the curve `points`, in 1/px²."""
    steps = np.diff(points)
    lengths = (np.abs(steps[1:]) + np.abs(steps[:-1])) / 2
    return (np.angle(steps[1:] / steps[:-1]) ** 2 / lengths).sum() / lengths.sum()


def draw_vessel(size_px, points, width, square_ends=False):
    """Return the mask of a vessel of `width` pixels along `points`, by default with round ends."""
    xy = np.column_stack([points.real, points.imag])
    candidates = np.zeros((size_px, size_px), np.uint8)
    cv2.polylines(candidates, [np.rint(xy[::4]).astype(np.int32)], False, 1, round(width) + 6)
    y, x = np.nonzero(candidates)
    distances, nearest_indices = KDTree(xy).query(np.column_stack([x, y]))
    is_vessel = distances <= width / 2
    if square_ends:
        is_vessel &= (nearest_indices > 0) & (nearest_indices < len(xy) - 1)
    mask = np.zeros((size_px, size_px), bool)
    mask[y[is_vessel], x[is_vessel]] = True
    return mask


def draw_vessels(size_px, curves, widths):
    """Return the union of the vessels along `curves`; `widths` is one number or one per curve."""
    pairs = zip(curves, np.broadcast_to(widths, len(curves)).tolist(), strict=True)
    return np.any([draw_vessel(size_px, points, width) for points, width in pairs], axis=0)


def draw_ellipse(size_px, center, radius_x, radius_y=None, degrees=0):
    """Return the mask of an ellipse rotated counterclockwise; a circle if `radius_y` is None."""
    y, x = np.ogrid[:size_px, :size_px]
    offsets = (x + 1j * y - center) * np.exp(1j * np.radians(degrees))
    return (offsets.real / radius_x) ** 2 + (offsets.imag / (radius_y or radius_x)) ** 2 <= 1


def draw_sierpinski_triangle(size_px, depth=7):
    """Return the mask of a Sierpinski triangle, subdivided `depth` times."""
    triangles = np.array([[[0.05, 0.89], [0.95, 0.89], [0.5, 0.11]]]) * size_px
    for _ in range(depth):
        triangles = np.concatenate([(triangles + triangles[:, [k]]) / 2 for k in range(3)])
    mask = np.zeros((size_px, size_px), np.uint8)
    for triangle in np.rint(triangles).astype(np.int32):
        cv2.fillConvexPoly(mask, triangle, 1)
    return mask > 0


def draw_branching_tree(size_px, seed, root, trunk_count=5):
    """Return the mask of random tortuous vessels that start at `root`, bifurcate and narrow."""
    rng = np.random.default_rng(seed)
    mask = np.zeros((size_px, size_px), np.uint8)
    headings = np.linspace(0, 2 * np.pi, trunk_count, endpoint=False) + rng.uniform(0, 2 * np.pi)
    pending_branches = [(root, heading, size_px / 70) for heading in headings]
    while pending_branches:
        start, heading, width = pending_branches.pop()
        angles = heading + rng.uniform(0.1, 0.5) * np.sin(np.linspace(0, rng.uniform(4, 9), 40))
        points = start + np.cumsum(np.exp(1j * angles)) * size_px / rng.uniform(180, 260)
        xy = np.rint(np.column_stack([points.real, points.imag]) * 16).astype(np.int32)
        cv2.polylines(mask, [xy], False, 1, max(2, round(width)), shift=4)
        if width > size_px / 160:
            pending_branches.append((points[-1], angles[-1] - 0.3, 0.75 * width))
            pending_branches.append((points[-1], angles[-1] + 0.7, 0.55 * width))
    return mask > 0


def paint_vessels(vessels, vessel_color=(120, 40, 20), background_color=(200, 100, 40)):
    """Return the (height, width, 3) RGB image of the mask `vessels`."""
    return np.where(vessels[..., None], vessel_color, background_color).astype(np.uint8)


def measure_masks(
    modality="fundus", pixels=None, fov_mask=None, fovea=None, metadata=None, **masks
):
    """Return the `Measurements` of `masks`, which are keyed by structure.

    `pixels` defaults to the first mask painted, and `fov_mask` to the whole image. `fovea` is a
    complex point, and `metadata` holds further fields of `Image`.
    """
    first_mask = next(iter(masks.values()))
    if pixels is None:
        pixels = paint_vessels(first_mask)
    if fov_mask is None:
        fov_mask = np.ones(first_mask.shape, bool)
    fovea_point = None if fovea is None else Point(fovea.real, fovea.imag)
    image = Image(pixels, modality, **(metadata or {}))
    return extract_biomarkers(image, Segmentation(fov_mask, masks, fovea_point))
