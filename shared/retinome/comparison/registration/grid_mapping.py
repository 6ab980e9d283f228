"""The correspondence of two pixel grids, which resamples the arrays of one in the other."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from retinome.biomarkers.graph.vessel_graph import ComplexArray
from retinome.geometry import Box, get_bounding_box
from retinome.types import FloatArray, FloatImage, Mask

type Window = tuple[slice, slice]

WHOLE_WINDOW: Window = (slice(None), slice(None))
# The mapping is smooth, so it is evaluated at this interval and interpolated in between.
_CELL_SIZE_PX = 16
# Coordinates take 8 bytes per pixel, so they are interpolated for this many rows at a time.
_STRIP_HEIGHT_PX = 128


@dataclass(frozen=True)
class GridMapping:
    """`map_points` takes points x + iy of a grid of `shape` (height, width) to another grid."""

    map_points: Callable[[ComplexArray], ComplexArray]
    shape: tuple[int, int]

    def map_point(self, point: complex) -> complex:
        """Return the position of `point` in the other grid."""
        return complex(self.map_points(np.array([point]))[0])

    def compute_jacobian(self, point: complex) -> FloatArray:
        """Return the (2, 2) derivative of the mapping at `point`."""
        origin, *neighbors = self.map_points(point + np.array([0, 1, 1j]))
        columns = np.array(neighbors) - origin
        return np.array([columns.real, columns.imag])

    def map_pixels(self, x: FloatImage, y: FloatImage) -> list[FloatImage]:
        """Return the x and the y in the other grid of the pixels (`x`, `y`), two 2-D arrays."""
        x, y = ((values + 0.5) / _CELL_SIZE_PX + 0.5 for values in (x, y))
        return [cv2.remap(nodes, x, y, cv2.INTER_LINEAR) for nodes in self._nodes]

    def find_window(self, mask: Mask) -> Window:
        """Return a window of this grid outside which no pixel maps to the other grid's `mask`."""
        box = get_bounding_box(mask)
        is_near = np.full(self._nodes[0].shape, box.width > 0)
        for nodes, start, stop in zip(self._nodes, box[:2], box[2:], strict=True):
            # The pixels of a cell are interpolated from the 3 x 3 nodes around it.
            kernel = np.ones((3, 3), np.uint8)
            is_near &= (cv2.dilate(nodes, kernel) >= start - 1) & (cv2.erode(nodes, kernel) <= stop)
        cell_box = get_bounding_box(is_near[1:-1, 1:-1])
        return Box(*(_CELL_SIZE_PX * edge for edge in cell_box)).slices

    def pull_mask(self, mask: Mask, window: Window | None = None) -> Mask:
        """Return the other grid's `mask` in this grid or its `window`; False outside that grid."""
        if window is not None:
            return self.pull_image(mask.view(np.uint8), window, cv2.INTER_NEAREST).view(np.bool_)
        pulled_mask, window = np.zeros(self.shape, np.bool_), self.find_window(mask)
        pulled_mask[window] = self.pull_mask(mask, window)
        return pulled_mask

    def pull_image(
        self,
        image: NDArray[Any],
        window: Window = WHOLE_WINDOW,
        interpolation: int = cv2.INTER_LINEAR,
    ) -> NDArray[Any]:
        """Return the other grid's `image` in `window` of this grid; 0 where it has no pixel."""
        rows, columns = range(self.shape[0])[window[0]], range(self.shape[1])[window[1]]
        pulled_image = np.empty((len(rows), len(columns), *image.shape[2:]), image.dtype)
        for start in range(0, len(rows) if columns else 0, _STRIP_HEIGHT_PX):
            strip = slice(start, start + _STRIP_HEIGHT_PX)
            x, y = self._interpolate_nodes(rows[strip], columns)
            pulled_image[strip] = cv2.remap(image, x, y, interpolation)
        return pulled_image

    def _interpolate_nodes(self, rows: range, columns: range) -> list[FloatImage]:
        """Return the x and the y in the other grid of each pixel in `rows` and `columns`."""
        cells = tuple(
            slice(axis[0] // _CELL_SIZE_PX, axis[-1] // _CELL_SIZE_PX + 3)
            for axis in (rows, columns)
        )
        top, left = (_CELL_SIZE_PX + axis[0] % _CELL_SIZE_PX for axis in (rows, columns))
        crop = Box(left, top, left + len(columns), top + len(rows)).slices
        return [
            cv2.resize(nodes[cells], None, fx=_CELL_SIZE_PX, fy=_CELL_SIZE_PX)[crop]
            for nodes in self._nodes
        ]

    @cached_property
    def _nodes(self) -> list[FloatImage]:
        """The x and the y of each cell's center in the other grid."""
        # One more cell on each side, because `cv2.resize` does not extrapolate.
        y, x = (
            (np.arange(-1, ceil(size_px / _CELL_SIZE_PX) + 1) + 0.5) * _CELL_SIZE_PX - 0.5
            for size_px in self.shape
        )
        points = self.map_points(x + 1j * y[:, None])
        return [part.astype(np.float32) for part in (points.real, points.imag)]
