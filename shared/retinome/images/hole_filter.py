"""Fill the small holes that noise and the central light reflex leave in a vessel mask.

Thinning would turn each hole into a loop: two false bifurcations and two half-width vessels.
"""

import numpy as np
from numpy.typing import NDArray

from retinome.runtime.jit import jit_cached
from retinome.types import IntArray, Mask

_VISITED = 2
# Expanding one pixel can add its four neighbors to the queue.
_QUEUE_SLACK = 4


def fill_small_holes(mask: Mask, max_area_px: int) -> None:
    """Fill, in place, each hole of at most `max_area_px` in `mask`, which is zero-padded."""
    if max_area_px:
        flat_mask, width = mask.view(np.uint8).ravel(), mask.shape[1]
        queue = np.empty(max_area_px + _QUEUE_SLACK, np.intp)
        # The first pixel of a hole has foreground to its left and above it.
        seeds = np.flatnonzero(flat_mask[width - 1 : -1] & flat_mask[:-width] > flat_mask[width:])
        _flood_fill_holes(flat_mask, seeds + width, width, queue)


@jit_cached()
def _flood_fill_holes(
    flat_mask: NDArray[np.uint8], seeds: IntArray, width: int, queue: IntArray
) -> None:
    """Flood-fill the background from each of `seeds`; undo a fill that outgrows `queue`."""
    max_area_px = len(queue) - _QUEUE_SLACK
    for seed in seeds:
        if flat_mask[seed]:
            continue
        queue[0], flat_mask[seed] = seed, _VISITED
        head, tail = 0, 1
        while head < tail <= max_area_px and seed <= queue[head] < len(flat_mask) - width:
            for offset in (-width, -1, 1, width):
                neighbor = queue[head] + offset
                if not flat_mask[neighbor]:
                    queue[tail], flat_mask[neighbor] = neighbor, _VISITED
                    tail += 1
            head += 1
        is_hole = head == tail
        for i in range(tail):
            flat_mask[queue[i]] = is_hole
