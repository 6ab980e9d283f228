"""The thinning algorithm of Guo and Hall (1989), on 64 pixels of a row at a time.

A word is evaluated only in the two subiterations after it or a neighbor has changed.
"""

import numpy as np

from retinome.images.mask_words import WORD_SIZE_PX, Words, pack_rows
from retinome.runtime.jit import jit_cached, jit_inline
from retinome.types import Mask

_ONE = np.uint64(1)
_LAST_BIT = np.uint64(WORD_SIZE_PX - 1)
_SUBITERATION_COUNT = 2


def thin_mask(mask: Mask) -> Mask:
    """Return the 8-connected skeleton of `mask`, which has the shape (height, width)."""
    # Empty words surround the image, so that every other word has eight neighbors.
    words = np.roll(pack_rows(mask, 3, WORD_SIZE_PX), 2, axis=0)
    _thin_words(words.ravel(), words.shape[1])
    image_bytes = words.view(np.uint8)[2:-1]
    width = mask.shape[1]
    return np.unpackbits(image_bytes, axis=1, count=width, bitorder="little").view(np.bool_)


@jit_cached()
def _thin_words(words: Words, row_stride: int) -> None:
    """Thin the flattened `words` in place."""
    pending_counts = np.zeros(len(words), np.uint8)
    queue, changed = np.empty(len(words) + 1, np.intp), np.empty(len(words), np.intp)
    deletions = np.empty(len(words), np.uint64)
    queue_size, is_second = 0, False
    for index in range(len(words)):
        queue[queue_size], pending_counts[index] = index, _SUBITERATION_COUNT
        queue_size += words[index] != 0
    while queue_size:
        next_queue_size = changed_count = 0
        for position in range(queue_size):
            index = queue[position]
            changed[changed_count] = queue[next_queue_size] = index
            deletions[changed_count] = _find_deletions(words, index, row_stride, is_second)
            changed_count += deletions[changed_count] != 0
            pending_counts[index] -= 1
            next_queue_size += pending_counts[index] > 0
        for position in range(changed_count):
            index, deleted = changed[position], deletions[position]
            words[index] ^= deleted
            # An adjacent column of words is affected only by the pixel that touches it.
            for column in range(
                index - (deleted & _ONE > 0), index + (deleted >> _LAST_BIT > 0) + 1
            ):
                for neighbor in (column - row_stride, column, column + row_stride):
                    # An empty word that was never queued keeps its count, and so stays out.
                    queue[next_queue_size] = neighbor
                    next_queue_size += pending_counts[neighbor] == 0
                    pending_counts[neighbor] = _SUBITERATION_COUNT
        queue_size, is_second = next_queue_size, not is_second


@jit_inline
def _find_deletions(words: Words, index: int, row_stride: int, is_second: bool) -> np.uint64:
    """Return the bits of `words[index]` that the first or the second subiteration deletes."""
    nw, n, ne = _get_row_neighbors(words, index - row_stride)
    w, center, e = _get_row_neighbors(words, index)
    sw, s, se = _get_row_neighbors(words, index + row_stride)
    has_neighbors, has_two_groups, _ = _count_bits(
        ~n & (ne | e), ~e & (se | s), ~s & (sw | w), ~w & (nw | n)
    )
    # The smaller of these two counts of occupied pairs must be 2 or 3.
    _, has_two_first, has_four_first = _count_bits(n | ne, e | se, s | sw, w | nw)
    _, has_two_second, has_four_second = _count_bits(ne | e, se | s, sw | w, nw | n)
    is_removable = has_two_first & has_two_second & ~(has_four_first & has_four_second)
    is_protected = (n | ne | ~se) & e if is_second else (s | sw | ~nw) & w
    return center & has_neighbors & ~has_two_groups & is_removable & ~is_protected


@jit_inline
def _get_row_neighbors(words: Words, index: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Return the words of the pixels left of, at and right of those of `words[index]`."""
    word = words[np.uintp(index)]
    left = word << _ONE | words[np.uintp(index - 1)] >> _LAST_BIT
    return left, word, word >> _ONE | words[np.uintp(index + 1)] << _LAST_BIT


@jit_inline
def _count_bits(
    a: np.uint64, b: np.uint64, c: np.uint64, d: np.uint64
) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Return the bits that are set in at least one, at least two, and all of the four words."""
    return a | b | c | d, (a | b) & (c | d) | a & b | c & d, a & b & c & d
