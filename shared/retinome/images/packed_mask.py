"""A mask at one bit per pixel in row-major order, compressed with Zstandard."""

from collections.abc import Iterator, Mapping
from compression import zstd
from typing import NamedTuple, Self

import numpy as np

from retinome.constants import Structure
from retinome.types import Mask

_ZSTD_LEVEL = 1


class PackedMask(NamedTuple):
    """The form in which a mask is stored. `bits` is compressed."""

    height: int
    width: int
    bits: bytes

    @classmethod
    def from_mask(cls, mask: Mask) -> Self:
        """Return `mask`, of shape (height, width), packed."""
        height, width = mask.shape
        return cls(height, width, zstd.compress(np.packbits(mask).tobytes(), level=_ZSTD_LEVEL))

    def unpack(self) -> Mask:
        """Return a new boolean array of shape (height, width)."""
        packed_bits = np.frombuffer(zstd.decompress(self.bits), np.uint8)
        bits = np.unpackbits(packed_bits, count=self.height * self.width)
        return bits.view(np.bool_).reshape(self.height, self.width)


class LazyMasks(Mapping[Structure, Mask]):
    """Masks by structure that stay packed: each lookup returns a new array."""

    def __init__(self, packed_masks: Mapping[Structure, PackedMask]) -> None:
        self._packed_masks = packed_masks

    def __getitem__(self, structure: Structure) -> Mask:
        return self._packed_masks[structure].unpack()

    def __contains__(self, structure: object) -> bool:
        return structure in self._packed_masks

    def __iter__(self) -> Iterator[Structure]:
        return iter(self._packed_masks)

    def __len__(self) -> int:
        return len(self._packed_masks)
