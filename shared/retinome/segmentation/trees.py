"""Post-processing that turns the network's logits into unbroken vessels of one type.

All arrays have the shape (height, width) of the network's input, and lengths are in its pixels.
"""

import cv2
import numpy as np

from retinome.runtime.jit import jit_cached
from retinome.segmentation.bridges import find_bridges
from retinome.segmentation.components import Labels, find_components
from retinome.types import BoolArray, FloatImage, IntArray, Mask

# A gap in a vessel costs this, minus the logit, for each pixel of its length.
_GAP_COST_PER_PX = 0.5
_MAX_GAP_COST = 30.0
_MIN_GAP_LOGIT = -3.5
# The evidence, in summed logits, that each pixel of contact with the other type outweighs.
_TYPE_CHANGE_COST = 35.0
_RELABELING_PASS_COUNT = 2
# A crossing costs 1 for each pixel of its length, and this much more per logit against it.
_CROSSING_COST_PER_LOGIT = 0.15
_MAX_CROSSING_COST = 30.0
# The logits of a path and of its edges, which give it a width of about two pixels.
_PATH_LOGIT = 2.0
_PATH_EDGE_LOGIT = 0.2


def close_vessel_gaps(logits: FloatImage) -> FloatImage:
    """Return the vessel `logits` with faint gaps between components closed."""
    mask = _clear_border(logits > 0)
    candidates = np.flatnonzero(_clear_border(logits > _MIN_GAP_LOGIT) & ~mask)
    costs = _GAP_COST_PER_PX - logits.take(candidates)
    closed_logits = logits.copy()
    _draw_paths(closed_logits, find_bridges(mask, candidates, costs, _MAX_GAP_COST))
    return closed_logits


def assign_vessel_types(
    vessel_mask: Mask, artery: FloatImage, vein: FloatImage
) -> tuple[FloatImage, FloatImage]:
    """Return logits that are positive where `vessel_mask` is an artery, and where it is a vein.

    A pixel has the more probable of the types `artery` and `vein`, unless that would give a short
    piece another type than its vessel. A crossing has both, so that neither vessel is broken.
    """
    vessel_mask = _clear_border(vessel_mask.copy())
    margins = artery - vein
    masks = [
        vessel_mask & ((margins >= 0) | (artery > 0)),
        vessel_mask & ((margins <= 0) | (vein > 0)),
    ]
    width = vessel_mask.shape[1]
    for step, (own, other) in enumerate(((0, 1), (1, 0)) * _RELABELING_PASS_COUNT):
        contact_mask = (vessel_mask & ~masks[own]).ravel()
        weak_indices = _find_weak_fragments(
            *find_components(masks[own]), margins.ravel(), other - own, contact_mask, width
        )
        if step and not len(weak_indices):
            break  # The other type has not changed since its own step.
        masks[own].ravel()[weak_indices], masks[other].ravel()[weak_indices] = False, True
    for mask, logits in zip(masks, (artery, vein), strict=True):
        candidates = np.flatnonzero(vessel_mask & ~mask)
        costs = 1 + _CROSSING_COST_PER_LOGIT * np.maximum(-logits.take(candidates), 0)
        path_indices = find_bridges(mask, candidates, costs, _MAX_CROSSING_COST)
        mask.ravel()[_list_neighbors(path_indices, width)] = True
        mask.ravel()[path_indices] = True
    artery, vein = (_extend_to_background(mask & vessel_mask, vessel_mask) for mask in masks)
    return artery, vein


@jit_cached()
def _find_weak_fragments(
    indices: IntArray,
    labels: Labels,
    label_count: int,
    margins: FloatImage,
    sign: int,
    contact_mask: BoolArray,
    width: int,
) -> IntArray:
    """Return those `indices` whose component has little evidence for its sides on `contact_mask`.

    A pixel's evidence is `sign` times its margin. `margins` and `contact_mask` are flattened.
    """
    evidence, contact_counts = np.zeros(label_count), np.zeros(label_count, np.int64)
    for position, pixel in enumerate(indices):
        contact_count = 0
        for offset in (-width, -1, 1, width):
            contact_count += contact_mask[np.uintp(pixel + offset)]
        evidence[labels[position]] += margins[pixel]
        contact_counts[labels[position]] += contact_count
    weak_indices, weak_count = np.empty_like(indices), 0
    for position, label in enumerate(labels):
        if sign * evidence[label] < _TYPE_CHANGE_COST * contact_counts[label]:
            weak_indices[weak_count] = indices[position]
            weak_count += 1
    return weak_indices[:weak_count]


def _extend_to_background(type_mask: Mask, vessel_mask: Mask) -> FloatImage:
    """Return logits of `type_mask` that beside a vessel have its sign, as resampling needs."""
    signs = 2 * type_mask.view(np.int8) - vessel_mask.view(np.int8)
    # The sign plus half the mean of 5 x 5 signs, times 50, which fits in 8 bits.
    sums = cv2.boxFilter((signs + 1).view(np.uint8), -1, (5, 5), normalize=False).view(np.int8) - 25
    return np.asarray(50 * signs + sums, np.float32)


def _list_neighbors(indices: IntArray, width: int) -> IntArray:
    """Return the flat indices of the four neighbors of each of `indices`, with shape (4, n)."""
    return np.add.outer((-width, -1, 1, width), indices)


def _draw_paths(logits: FloatImage, path_indices: IntArray) -> None:
    """Raise `logits`, in place, along the pixels at the flat `path_indices`."""
    flat_logits, edge_indices = logits.ravel(), _list_neighbors(path_indices, logits.shape[1])
    flat_logits[edge_indices] = np.maximum(flat_logits[edge_indices], _PATH_EDGE_LOGIT)
    flat_logits[path_indices] = np.maximum(flat_logits[path_indices], _PATH_LOGIT)


def _clear_border(mask: Mask) -> Mask:
    """Clear the outermost pixels of `mask` in place, so that the others have eight neighbors."""
    mask[[0, -1]] = mask[:, [0, -1]] = False
    return mask
