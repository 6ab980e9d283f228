"""Connected components of a sparse mask, in time proportional to its foreground."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from retinome.images.mask_words import WORD_SIZE_PX, Words, pack_rows
from retinome.runtime.jit import jit_cached
from retinome.types import IntArray, Mask

Labels = NDArray[np.uint32]


class Components(NamedTuple):
    """The flat `indices` of the foreground pixels in ascending order, and the label of each."""

    indices: IntArray
    labels: Labels
    """From 1 to `label_count - 1`; 0 is reserved for the background."""
    label_count: int


def find_components(mask: Mask) -> Components:
    """Return the 8-connected components of `mask`, which has the shape (height, width)."""
    # With an empty column after each row, no run spans two rows.
    words = pack_rows(mask, 0, 1)
    row_stride = WORD_SIZE_PX * words.shape[1]
    flat_words = words.ravel()
    transitions = np.asarray(flat_words ^ (flat_words << 1), np.uint64)
    transitions[1:] ^= flat_words[:-1] >> (WORD_SIZE_PX - 1)
    runs = _find_set_bits(transitions, int(np.bitwise_count(transitions).sum()))
    return Components(*_label_runs(runs.reshape(-1, 2), row_stride, mask.shape[1]))


@jit_cached()
def _find_set_bits(words: Words, bit_count: int) -> IntArray:
    """Return the ascending indices of the `bit_count` set bits of the flattened `words`."""
    indices, position = np.empty(bit_count, np.int64), 0
    for word_index, word in enumerate(words):
        while word:
            higher_bits = word & (word - np.uint64(1))
            indices[position] = WORD_SIZE_PX * word_index + round(np.log2(word ^ higher_bits))
            word = higher_bits
            position += 1
    return indices


@jit_cached()
def _label_runs(runs: IntArray, row_stride: int, width: int) -> tuple[IntArray, Labels, int]:
    """Label `runs` by union-find. Each row is a run's (start, stop) in rows of `row_stride`.

    The returned indices are in rows of `width`.
    """
    parents = np.empty(len(runs), np.int64)
    first_above = pixel_count = 0
    for run in range(len(runs)):
        parents[run] = root = run
        pixel_count += runs[run, 1] - runs[run, 0]
        while runs[first_above, 1] < runs[run, 0] - row_stride:
            first_above += 1
        above = first_above
        while runs[above, 0] <= runs[run, 1] - row_stride:
            other_root = above
            while parents[other_root] != other_root:
                parents[other_root] = parents[parents[other_root]]
                other_root = parents[other_root]
            parents[max(root, other_root)] = min(root, other_root)
            root = min(root, other_root)
            above += 1
    indices, labels = np.empty(pixel_count, np.int64), np.empty(pixel_count, np.uint32)
    run_labels = np.empty(len(runs), np.uint32)
    position, label_count = 0, 1
    for run in range(len(runs)):
        # A parent precedes its children, so it already has its label.
        is_root = parents[run] == run
        run_labels[run] = label = label_count if is_root else run_labels[parents[run]]
        label_count += is_root
        padding = runs[run, 0] // row_stride * (row_stride - width)
        for index in range(runs[run, 0] - padding, runs[run, 1] - padding):
            indices[position], labels[position] = index, label
            position += 1
    return indices, labels, label_count
