"""The static files of the web UI. They contain no data; the UI calls the API with a user's key."""

import base64
import hashlib
import mimetypes
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

# Browsers run a module only with this type, which the system's table may lack or override.
for _suffix in (".js", ".mjs"):
    mimetypes.add_type("text/javascript", _suffix)

_STATIC_DIRECTORY = Path(__file__).parents[1] / "static"
_STATIC_FILES = StaticFiles(directory=_STATIC_DIRECTORY)
_DOCUMENT = (_STATIC_DIRECTORY / "index.html").read_text(encoding="utf-8")
_IMPORT_MAP = _DOCUMENT.partition('<script type="importmap">')[2].partition("</script>")[0]
_IMPORT_MAP_HASH = base64.b64encode(hashlib.sha256(_IMPORT_MAP.encode()).digest()).decode()
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self' 'sha256-{_IMPORT_MAP_HASH}'; style-src 'self'; "
        "img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types default"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


@router.get("/")
async def read_page() -> HTMLResponse:
    """Return the HTML document of the web UI."""
    return HTMLResponse(_DOCUMENT, headers=_HEADERS)


@router.get("/page/{path:path}")
async def read_page_file(path: str, request: Request) -> Response:
    """Return the static file at `path`, or 304 if the browser's copy is current."""
    response = await _STATIC_FILES.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    return response
