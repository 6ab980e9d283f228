"""File names in uploaded zip archives. tests/api/test_cohorts.py covers the size limits."""

import io
import zipfile

import pytest

from retinome.errors import InvalidInputError
from retinome.inputs.uploads import Upload, expand_archives
from retinome.settings import Settings


def make_zip_upload(encoded_name):
    """Return an archive whose only member is named `encoded_name`, without the UTF-8 flag."""
    placeholder = "x" * len(encoded_name)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(placeholder, b"content")
    data = file.getvalue().replace(placeholder.encode(), encoded_name)
    return Upload("a.zip", len(data), lambda byte_count, offset: data[offset : offset + byte_count])


def test_expand_archives_decodes_unflagged_names_as_utf8():
    (member,) = expand_archives([make_zip_upload("Mu\u0308ller.png".encode())], Settings())
    assert (member.name, member.read()) == ("Müller.png", b"content")


def test_expand_archives_rejects_names_in_legacy_code_page():
    with pytest.raises(InvalidInputError, match=r"a\.zip .* encoding is not UTF-8"):
        expand_archives([make_zip_upload("Müller.png".encode("cp437"))], Settings())
