"""Comparison of a received DICOM instance with a stored one that has the same SOP Instance UID."""

import math
from typing import Literal

import cv2
from pydicom import Dataset

from retinome.errors import UnreadableImageError, UnsupportedImageError
from retinome.images.io.dicom.attributes import get_sanitized_value
from retinome.images.io.dicom.dataset import read_header
from retinome.images.io.dicom.header import parse_header
from retinome.images.io.dicom.transfer_syntaxes import is_lossy
from retinome.images.io.reader import read_image, read_stored_image
from retinome.images.validation import translate_decode_errors
from retinome.inputs.parts import DECODE_SEMAPHORE, Parts, decode_image
from retinome.types import Pixels

InstanceRelation = Literal["duplicate", "correction", "unrelated"]

# Mean absolute differences in 8-bit levels. Two JPEG decoders may round differently.
_MAX_DECODER_ERROR = 0.5
_MAX_LOSSY_ERROR = 1.5
"""Of block means. Per pixel, a lossy copy can differ more than an image of another eye does."""
_LOSSY_BLOCK_SIZE_PX = 16
_OWNER_KEYWORDS = ("StudyInstanceUID", "PatientID")
_IDENTITY_KEYWORDS = (
    *_OWNER_KEYWORDS,
    "IssuerOfPatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyDate",
)


def compare_instances(received: bytes, stored: bytes) -> InstanceRelation:
    """Return how the DICOM file `received` relates to the file `stored`.

    A copy that differs only in its encoding, or in attributes that affect neither the analysis
    nor the patient's identity, is a duplicate. Another image of another study or patient is
    unrelated: its device has reused the UID.
    """
    if received == stored:
        return "duplicate"
    with DECODE_SEMAPHORE:
        header, stored_header = read_header(received), read_header(stored)
        syntax = header.file_meta.TransferSyntaxUID
        is_lossy_copy = syntax != stored_header.file_meta.TransferSyntaxUID and (
            is_lossy(syntax) or get_sanitized_value(header, "LossyImageCompression") == "01"
        )
        is_same_image = _is_same_image(received, stored, allow_loss=is_lossy_copy)
    if not is_same_image:
        is_same_owner = _has_equal_values(header, stored_header, _OWNER_KEYWORDS)
        return "correction" if is_same_owner else "unrelated"
    try:
        is_same_metadata = parse_header(header) == parse_header(stored_header)
    except UnsupportedImageError:  # An earlier version accepted `stored`.
        return "correction"
    is_unchanged = is_same_metadata and is_same_identity(header, stored_header)
    return "duplicate" if is_unchanged else "correction"


def has_same_pixels(parts: Parts, stored_parts: Parts) -> bool:
    """Return True if `parts` and `stored_parts` have the same image to segment."""
    with DECODE_SEMAPHORE:
        pixels, stored_pixels = (
            decode_image(files, read_stored_image).pixels for files in (parts, stored_parts)
        )
    return _are_pixels_equal(pixels, stored_pixels, allow_loss=True)


def is_same_identity(header: Dataset, other_header: Dataset) -> bool:
    """Return True if `header` and `other_header` have the same patient, order and study."""
    return _has_equal_values(header, other_header, _IDENTITY_KEYWORDS)


def _has_equal_values(header: Dataset, other_header: Dataset, keywords: tuple[str, ...]) -> bool:
    def read_values(dataset: Dataset) -> list[str]:
        # Trailing separators of a person name are not significant.
        return [get_sanitized_value(dataset, keyword).rstrip("^= ") for keyword in keywords]

    with translate_decode_errors("DICOM"):
        return read_values(header) == read_values(other_header)


def _is_same_image(received: bytes, stored: bytes, *, allow_loss: bool) -> bool:
    pixels = read_image(received).pixels
    try:
        stored_pixels = read_stored_image(stored).pixels
    except UnreadableImageError:  # The submission decodes only a preview, so this can occur.
        return False
    return _are_pixels_equal(pixels, stored_pixels, allow_loss=allow_loss)


def _are_pixels_equal(pixels: Pixels, stored_pixels: Pixels, *, allow_loss: bool) -> bool:
    if pixels.shape != stored_pixels.shape:
        return False
    if not allow_loss:
        return cv2.norm(pixels, stored_pixels, cv2.NORM_L1) / pixels.size <= _MAX_DECODER_ERROR
    size = [math.ceil(length / _LOSSY_BLOCK_SIZE_PX) for length in pixels.shape[1::-1]]
    means = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    stored_means = cv2.resize(stored_pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.norm(means, stored_means, cv2.NORM_L1) / means.size <= _MAX_LOSSY_ERROR
