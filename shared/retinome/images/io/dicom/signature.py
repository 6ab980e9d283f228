"""Recognition of a DICOM file, without the 0.1 s that importing pydicom takes."""

SIGNATURE_BYTES = 132
"""The number of leading bytes that `is_dicom` needs: the preamble and the prefix."""

_PREAMBLE_BYTES = 128
_PREFIX = b"DICM"
# A file without a preamble starts with the prefix, or with group 0002 or 0008 in either byte order.
_SIGNATURES_WITHOUT_PREAMBLE = (
    _PREFIX,
    b"\x02\x00\x00\x00",
    b"\x02\x00\x01\x00",
    b"\x08\x00",
    b"\x00\x08\x00",
)


def is_dicom(data: bytes) -> bool:
    """Return True if `data` starts like a DICOM file."""
    return _has_preamble(data) or data.startswith(_SIGNATURES_WITHOUT_PREAMBLE)


def remove_bare_prefix(data: bytes) -> bytes:
    """Return the file `data` without a `DICM` prefix that no preamble precedes."""
    return data if _has_preamble(data) else data.removeprefix(_PREFIX)


def _has_preamble(data: bytes) -> bool:
    return data[_PREAMBLE_BYTES:SIGNATURE_BYTES] == _PREFIX
