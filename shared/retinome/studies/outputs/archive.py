"""The set of a study's files, and their zip archive. The API imports this module."""

import io
import zipfile
from collections.abc import Mapping

from retinome.classifiers.loader import CLASSIFIER_FILE_NAME


def collect_study_files(
    study_json: str, report_html: str, model: bytes, other_files: Mapping[str, bytes]
) -> dict[str, bytes]:
    """Return the content of every file of a study, by its path in the output directory."""
    return {
        "study.json": study_json.encode(),
        "report.html": report_html.encode(),
        CLASSIFIER_FILE_NAME: model,
        **other_files,
    }


def pack_files(files: Mapping[str, bytes]) -> bytes:
    """Return a zip archive of `files`. Equal files give identical bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def unpack_files(data: bytes) -> dict[str, bytes]:
    """Return the files in `data`, which `pack_files` wrote."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
