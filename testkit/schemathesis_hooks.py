"""Schemathesis hooks that supply stored resources, and the boundary of a STOW-RS request."""

from pathlib import Path

import schemathesis

from testkit.pacs import make_stow_request

_STOW_MEDIA_TYPE = "multipart/related"


@schemathesis.serializer(_STOW_MEDIA_TYPE)
def serialize_stow_body(_context, value):
    """Return a multipart/related body whose only part is the generated `value`."""
    return make_stow_request(getattr(value, "data", None) or repr(value).encode())["content"]


def _select_resource(case):
    """Give `case` the id of a resource in resource_paths.txt, since a generated id is a 404.

    A DELETE gets none, so that the resources remain for the other requests.
    """
    if case.method == "DELETE" and "patient_id" in (case.query or {}):
        case.query["patient_id"] = "unknown"
    for resource_path in Path("resource_paths.txt").read_text().split():
        collection_path, _, resource_id = resource_path.rpartition("/")
        if case.path.startswith(f"{collection_path}/{{id}}"):
            case.path_parameters["id"] = "unknown" if case.method == "DELETE" else resource_id


@schemathesis.hook
def before_call(_context, case, kwargs):
    """Direct `case` to a stored resource, and add the boundary to a STOW-RS Content-Type."""
    _select_resource(case)
    if case.media_type == _STOW_MEDIA_TYPE:
        case.headers.update(make_stow_request()["headers"])
