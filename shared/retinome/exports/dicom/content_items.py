"""Numeric and text items of a Structured Report, encoded in Explicit VR Little Endian.

A report has about a thousand. As highdicom's objects they take 1 ms each to build and write.
"""

import struct
from collections.abc import Sequence
from functools import cache
from io import BytesIO

from pydicom import Dataset, dcmread
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.sr.coding import Code
from pydicom.tag import BaseTag, ItemTag, Tag
from pydicom.valuerep import DS, EXPLICIT_VR_LENGTH_32

_MAX_SHORT_CODE_LENGTH = 16
_ITEM_HEADER = struct.Struct("<HHI")

type MeasurementGroupItems = tuple[Sequence[bytes], Sequence[bytes]]
"""The encoded numeric items and text items of one measurement group."""


def encode_numeric_item(concept: Code, value: float, unit: Code) -> bytes:
    """Return the NUM item that highdicom's `sr.Measurement` represents."""
    exact_value = {"FloatingPointValue": struct.pack("<d", value)}
    measured_value = _encode_item(
        MeasurementUnitsCodeSequence=_encode_code(unit),
        NumericValue=str(DS(value, auto_format=True)),
        **(exact_value if isinstance(value, float) else {}),
    )
    return _encode_content_item("NUM", concept, MeasuredValueSequence=measured_value)


def encode_text_item(concept: Code, text: str) -> bytes:
    """Return the TEXT item of `concept`, in UTF-8."""
    return _encode_content_item("TEXT", concept, TextValue=text)


def insert_items(report: Dataset, group_items: Sequence[MeasurementGroupItems]) -> Dataset:
    """Return a copy of `report` in which each measurement group has its `group_items`.

    The groups are in the report's last container, and each ends with its source image. Numeric
    items go before that image, and text items after it.
    """
    buffer = BytesIO()
    report.save_as(buffer, enforce_file_format=True)
    # pydicom parses a sequence of a file only on access, and otherwise writes it back as it is.
    report = dcmread(BytesIO(buffer.getvalue()))
    groups = report.ContentSequence[-1].ContentSequence
    for group, (numeric_items, text_items) in zip(groups, group_items, strict=True):
        element = group.get_item("ContentSequence")
        assert isinstance(element, RawDataElement)
        assert element.value
        *header_items, image_item = _split_items(element.value)
        value = b"".join([*header_items, *numeric_items, image_item, *text_items])
        group[element.tag] = element._replace(value=value, length=len(value))
    return report


def _split_items(sequence: bytes) -> list[bytes]:
    """Return the items, each of defined length, of the encoded `sequence`."""
    items = []
    while sequence:
        size = _ITEM_HEADER.size + _ITEM_HEADER.unpack_from(sequence)[-1]
        items.append(sequence[:size])
        sequence = sequence[size:]
    return items


def _encode_content_item(value_type: str, concept: Code, **values: str | bytes) -> bytes:
    return _encode_item(
        RelationshipType="CONTAINS",
        ValueType=value_type,
        ConceptNameCodeSequence=_encode_code(concept),
        **values,
    )


def _encode_code(code: Code) -> bytes:
    keyword = "CodeValue" if len(code.value) <= _MAX_SHORT_CODE_LENGTH else "LongCodeValue"
    return _encode_item(
        CodingSchemeDesignator=code.scheme_designator,
        CodeMeaning=code.meaning,
        **{keyword: code.value},
    )


def _encode_item(**values: str | bytes) -> bytes:
    """Return a sequence item with `values` by keyword: text, or bytes that are already encoded."""
    parts = []
    for keyword in sorted(values, key=lambda keyword: int(_get_element_format(keyword)[0])):
        _, header, length_format = _get_element_format(keyword)
        value = values[keyword]
        data = value.encode(errors="replace") if isinstance(value, str) else value
        data += b" " * (len(data) % 2)
        parts += [header, struct.pack(length_format, len(data)), data]
    content = b"".join(parts)
    return _ITEM_HEADER.pack(ItemTag.group, ItemTag.element, len(content)) + content


@cache
def _get_element_format(keyword: str) -> tuple[BaseTag, bytes, str]:
    """Return the tag of `keyword`, its encoding with the VR, and the format of the length."""
    tag, vr = Tag(keyword), dictionary_VR(keyword)
    header = struct.pack("<HH2s", tag.group, tag.element, vr.encode())
    return tag, header, "<xxI" if vr in EXPLICIT_VR_LENGTH_32 else "<H"
