"""A quadratic transform of the plane, which models two views of a curved retina."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from retinome.biomarkers.graph.vessel_graph import ComplexArray
from retinome.types import FloatArray

NO_PREIMAGE = -1e5 - 1e5j
"""A point outside every image."""
_NEWTON_ITERATION_COUNT = 4
# A point whose preimage has a larger relative error than this has none.
_MAX_INVERSE_ERROR_FRACTION = 1e-4


def compute_monomials(points: ComplexArray) -> FloatArray:
    """Return 1, x, y, x², xy and y² of each of `points`, along a new last axis."""
    x, y = points.real, points.imag
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)


@dataclass(frozen=True)
class QuadraticTransform:
    """Maps a point x + iy to the dot product of its monomials and the six `coefficients`."""

    coefficients: ComplexArray

    @classmethod
    def from_similarity(cls, factor: complex, offset: complex) -> Self:
        """Return the transform of z to `factor` * z + `offset`."""
        return cls(np.array([offset, factor, 1j * factor, 0, 0, 0], np.complex128))

    @classmethod
    def fit(cls, source: ComplexArray, target: ComplexArray) -> Self:
        """Return the least-squares transform of the points `source` to the points `target`."""
        return cls(np.linalg.lstsq(compute_monomials(source), target)[0].astype(np.complex128))

    def map_points(self, points: ComplexArray) -> ComplexArray:
        """Return the image of each of `points`."""
        constant, by_x, by_y, by_xx, by_xy, by_yy = self.coefficients
        x, y = points.real, points.imag
        return np.asarray(constant + x * (by_x + by_xx * x + by_xy * y) + y * (by_y + by_yy * y))

    def map_vectors(self, points: ComplexArray, vectors: ComplexArray | complex) -> ComplexArray:
        """Return the image of each of the infinitesimal `vectors`, which start at `points`."""
        _, by_x, by_y, by_xx, by_xy, by_yy = self.coefficients
        x, y = points.real, points.imag
        return np.asarray(
            vectors.real * (by_x + 2 * by_xx * x + by_xy * y)
            + vectors.imag * (by_y + by_xy * x + 2 * by_yy * y)
        )

    def compute_similarity_factors(self, points: ComplexArray) -> ComplexArray:
        """Return the local scale factor (modulus) and rotation (argument) at each of `points`."""
        return (self.map_vectors(points, 1) - 1j * self.map_vectors(points, 1j)) / 2

    def compute_anisotropies(self, points: ComplexArray) -> FloatArray:
        """Return the local distortion at `points`: 0 for a similarity, 1 or more at a fold."""
        shear = (self.map_vectors(points, 1) + 1j * self.map_vectors(points, 1j)) / 2
        return np.abs(shear) / (np.abs(self.compute_similarity_factors(points)) + 1e-12)

    def invert_points(self, points: ComplexArray, origin: complex) -> ComplexArray:
        """Return the preimages of `points` by Newton's method from `origin`, or NO_PREIMAGE."""
        preimages = np.full(points.shape, origin, np.complex128)
        with np.errstate(all="ignore"):
            for _ in range(_NEWTON_ITERATION_COUNT):
                errors = points - self.map_points(preimages)
                by_x, by_y = self.map_vectors(preimages, 1), self.map_vectors(preimages, 1j)
                cofactors = (errors.conj() * by_y).imag + 1j * (by_x.conj() * errors).imag
                preimages += cofactors / (by_x.conj() * by_y).imag
            max_error = _MAX_INVERSE_ERROR_FRACTION * np.abs(points).max(initial=0)
            has_converged = np.abs(points - self.map_points(preimages)) <= max_error
        return np.where(has_converged, preimages, NO_PREIMAGE)
