"""The lesions that are new, resolved or persistent between two registered photographs.

A lesion that only one mask has is often one that the network missed in the other image. So the
other image's pixels decide: they must show the same surroundings and vessels, and not the lesion.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from retinome.comparison.pixels import view_pixels
from retinome.comparison.registration.alignment import AlignedView, Alignment, has_pixels
from retinome.comparison.registration.grid_mapping import Window
from retinome.comparison.schemas import LesionChange, LesionStatus
from retinome.constants import LESION_STRUCTURES, Structure
from retinome.types import FloatImage, Mask, Point

# -1 if the lesion is darker than the retina around it.
_POLARITY_BY_STRUCTURE: dict[Structure, int] = {"red_lesions": -1, "bright_lesions": 1}
# The margin around a lesion that holds its ring of background.
_MARGIN_IN_TOLERANCES = 4
# Fractions of the field size. The larger is for the fovea, which has no vessels.
_VESSEL_SEARCH_RADIUS_FRACTIONS = (0.05, 0.15)
_MIN_SHARED_AREA_FRACTION = 0.25
# The mean of fewer pixels is dominated by noise.
_MIN_CONFIRMED_AREA_PX = 4
# Of one image's vessel contrast over the other's. Below it, that image is too hazy or dark.
_MIN_CONTRAST_GAIN = 0.5
# Of the contrast that the lesion would have in the other image.
_MAX_ABSENT_CONTRAST_FRACTION = 0.35
# Of the lesion's contrast over the standard deviation of the images' difference around it. Glare,
# the edge of a shadow and noise raise that deviation.
_MIN_CONTRAST_TO_NOISE_RATIO = 3
# Bounds the amplification of noise in dark images.
_INTENSITY_OFFSET = 10


class _Lesion(NamedTuple):
    """A connected component, in the grid of its image."""

    center: complex
    area: int
    window: Window
    mask: Mask
    """Of the shape of `window`."""


def list_lesion_structures(*mask_names: set[Structure]) -> list[Structure]:
    """Return the kinds of lesion that are in each of the sets `mask_names`."""
    return [name for name in LESION_STRUCTURES if all(name in names for names in mask_names)]


def iter_lesion_changes(alignment: Alignment, structure: Structure) -> Iterator[LesionChange]:
    """Yield each lesion of `structure` in the overlap once, in the baseline's pixels."""
    baseline, follow_up = alignment.baseline, alignment.follow_up
    grid = baseline.context.grid
    for view, other_view in ((baseline, follow_up), (follow_up, baseline)):
        is_baseline = view is baseline
        for lesion in _iter_lesions(view, structure):
            is_segmented = _is_segmented_in_other(lesion, structure, view, other_view)
            if is_segmented and not is_baseline:
                continue
            is_visible = is_segmented or _is_visible_in_other(lesion, structure, view, other_view)
            status: LesionStatus = "resolved" if is_baseline else "new"
            if is_visible is not False:
                status = "persistent" if is_visible else "indeterminate"
            center = lesion.center if is_baseline else view.mapping.map_point(lesion.center)
            x, y = grid.inverse_transform_point(Point(center.real, center.imag))
            scale_factor = 1 if is_baseline else abs(alignment.similarity_factor)
            area_px = lesion.area / (scale_factor * grid.scale_factor) ** 2
            yield LesionChange(structure=structure, status=status, x=x, y=y, area_px=area_px)


def _iter_lesions(view: AlignedView, structure: Structure) -> Iterator[_Lesion]:
    """Yield the components of `structure` within the overlap."""
    mask = view.context.get_mask(structure) & view.overlap_mask
    if not mask.any():
        return
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    margin_px = round(_MARGIN_IN_TOLERANCES * view.tolerance_px)
    for contour in contours:
        left, top, width, height = cv2.boundingRect(contour)
        x, y = max(0, left - margin_px), max(0, top - margin_px)
        window = slice(y, top + height + margin_px), slice(x, left + width + margin_px)
        filled = np.zeros(mask[window].shape, np.uint8)
        cv2.drawContours(filled, [contour], 0, 1, cv2.FILLED, offset=(-x, -y))
        component = filled.view(np.bool_) & mask[window]
        rows, columns = np.nonzero(component)
        yield _Lesion(complex(x + columns.mean(), y + rows.mean()), len(rows), window, component)


def _is_segmented_in_other(
    lesion: _Lesion, structure: Structure, view: AlignedView, other_view: AlignedView
) -> bool:
    other_mask = view.mapping.pull_mask(other_view.context.get_mask(structure), lesion.window)
    shared_area = np.count_nonzero(_dilate_mask(other_mask, view.tolerance_px) & lesion.mask)
    return bool(shared_area >= _MIN_SHARED_AREA_FRACTION * lesion.area)


def _is_visible_in_other(
    lesion: _Lesion, structure: Structure, view: AlignedView, other_view: AlignedView
) -> bool | None:
    """Return whether the other image's pixels show `lesion`; None if that is uncertain."""
    if not has_pixels(view, other_view):
        return False
    margin_mask = _dilate_mask(lesion.mask, view.tolerance_px)
    ring_mask = _dilate_mask(margin_mask, 2 * view.tolerance_px) & ~margin_mask
    # The rim of the aperture has fringes that resemble lesions.
    is_at_rim = (ring_mask & ~view.context.fov_mask[lesion.window]).any()
    ring_mask &= _find_background(view, lesion.window, ("vessels", structure))
    gain = _estimate_contrast_gain(lesion.center, view, other_view)
    if gain < _MIN_CONTRAST_GAIN or not ring_mask.any():
        return None
    own_image, other_image = _read_log_greens(view, other_view, lesion.window)
    own_contrast, other_contrast = (
        _compute_contrast(_POLARITY_BY_STRUCTURE[structure] * image, lesion.mask, ring_mask)
        for image in (own_image, other_image)
    )
    if own_contrast <= 0:
        return None
    if other_contrast > _MAX_ABSENT_CONTRAST_FRACTION * min(gain, 1) * own_contrast:
        return True
    if own_contrast < _MIN_CONTRAST_TO_NOISE_RATIO * (own_image - other_image)[ring_mask].std():
        return None
    is_doubtful = is_at_rim or lesion.area < _MIN_CONFIRMED_AREA_PX or 1 / gain < _MIN_CONTRAST_GAIN
    return None if is_doubtful else False


def _estimate_contrast_gain(center: complex, view: AlignedView, other_view: AlignedView) -> float:
    """Return the vessels' contrast near `center` in `other_view` over that in `view`; 0 if none."""
    for radius_fraction in _VESSEL_SEARCH_RADIUS_FRACTIONS:
        radius_px = radius_fraction * view.context.grid.fov_size_px
        rows, columns = (
            slice(max(0, round(value - radius_px)), round(value + radius_px))
            for value in (center.imag, center.real)
        )
        window = rows, columns
        vessel_mask = view.context.get_mask("vessels")[window] & view.overlap_mask[window]
        flank_mask = _dilate_mask(vessel_mask, 2 * view.tolerance_px)
        flank_mask &= _find_background(view, window, ("vessels",))
        if np.count_nonzero(vessel_mask) > radius_px and flank_mask.any():
            own_depth, other_depth = (
                image[flank_mask].mean() - image[vessel_mask].mean()
                for image in _read_log_greens(view, other_view, window)
            )
            if own_depth > 0:
                return float(other_depth / own_depth)
    return 0


def _find_background(view: AlignedView, window: Window, structures: tuple[Structure, ...]) -> Mask:
    """Return the overlap in `window` that none of `structures` touches."""
    masks = [view.context.get_mask(structure)[window] for structure in structures]
    return view.overlap_mask[window] & ~_dilate_mask(np.logical_or.reduce(masks), 1)


def _compute_contrast(image: FloatImage, mask: Mask, ring_mask: Mask) -> float:
    """Return the mean of `image` in `mask`, at its best shift by 1 px, less that in `ring_mask`."""
    rows, columns = np.nonzero(mask)
    padded = np.pad(image, 1, "edge")
    best_mean = max(padded[rows + dy, columns + dx].mean() for dy, dx in np.ndindex(3, 3))
    return float(best_mean - np.median(image[ring_mask]))


def _read_log_greens(
    view: AlignedView, other_view: AlignedView, window: Window
) -> Iterator[FloatImage]:
    """Yield the log of the green channel of each image, in `window` of the grid of `view`."""
    other_pixels = view.mapping.pull_image(view_pixels(other_view.context), window)
    for pixels in (view_pixels(view.context)[window], other_pixels):
        green = pixels[..., 1] if pixels.ndim == 3 else pixels
        yield np.log(green.astype(np.float32) + _INTENSITY_OFFSET)


def _dilate_mask(mask: Mask, radius_px: float) -> Mask:
    kernel = np.ones((2 * max(1, round(radius_px)) + 1,) * 2, np.uint8)
    return np.asarray(cv2.dilate(np.ascontiguousarray(mask).view(np.uint8), kernel) > 0)
