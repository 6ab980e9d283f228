"""What the downloads of an analysis share: file names, ETags and limits on rendering."""

import hashlib
from collections.abc import AsyncIterator, Callable
from contextlib import nullcontext
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal

from fastapi import Depends, Header, Request, Response

from retinome import __version__
from retinome.backend.analyses.repository import get_analysis
from retinome_api.dependencies import AppContextDep
from retinome_api.responses import make_download_headers
from retinome_api.schemas.common import AnalysisId
from retinome_api.signed_urls import SIGNED_URL_PARAMETERS

NOT_MODIFIED_RESPONSE: dict[int | str, dict[str, Any]] = {
    304: {"description": "`If-None-Match` has the current ETag."}
}
_MAX_STEM_BYTES = 150
_ETAG_HEX_DIGITS = 32


@dataclass(frozen=True)
class Download:
    """A request for one file of an analysis."""

    stem: str
    """The image's file name without its extension, or else the analysis's id."""
    etag: str
    is_cached: bool
    """True if the client sent `etag` in If-None-Match."""

    def make_headers(
        self, name: str, disposition: Literal["attachment", "inline"] = "inline"
    ) -> dict[str, str]:
        """Return the header that names the download `<stem>-<name>`."""
        return make_download_headers(disposition, f"{self.stem}-{name}")

    def make_conditional_response(
        self, name: str, media_type: str, render: Callable[[], bytes]
    ) -> Response:
        """Return the file `name` with its ETag. If the client has it, `render` is not called."""
        # A browser revalidates every use, so a deleted analysis or a revoked key takes effect.
        headers = {"ETag": self.etag, "Cache-Control": "private, no-cache"}
        if self.is_cached:
            return Response(status_code=HTTPStatus.NOT_MODIFIED, headers=headers)
        return Response(render(), headers=headers | self.make_headers(name), media_type=media_type)


def _get_download(
    id: AnalysisId,
    context: AppContextDep,
    request: Request,
    if_none_match: Annotated[str, Header(include_in_schema=False)] = "",
) -> Download:
    with context.store.transaction() as session:
        row = get_analysis(session, id)
        status, file_name = row.job.status, row.file_name or ""
    # A stored result never changes, so only a new version can render the same URL differently.
    query = sorted(
        item for item in request.query_params.multi_items() if item[0] not in SIGNED_URL_PARAMETERS
    )
    digest = hashlib.sha256(ascii((__version__, status, request.scope["path"], query)).encode())
    etag = f'"{digest.hexdigest()[:_ETAG_HEX_DIGITS]}"'
    client_etags = {tag.strip().removeprefix("W/") for tag in if_none_match.split(",")}
    stem = PureWindowsPath(file_name).stem.strip(". ")
    stem = stem.encode(errors="replace")[:_MAX_STEM_BYTES].decode(errors="ignore")
    return Download(stem or id, etag, etag in client_etags)


DownloadDep = Annotated[Download, Depends(_get_download)]


async def _reserve_memory(
    id: AnalysisId, context: AppContextDep, download: DownloadDep
) -> AsyncIterator[None]:
    async with nullcontext() if download.is_cached else context.reserve_memory(id):
        yield


async def _acquire_image_slot(context: AppContextDep, download: DownloadDep) -> AsyncIterator[None]:
    async with nullcontext() if download.is_cached else context.image_render_limiter:
        yield


async def _acquire_mask_slot(context: AppContextDep, download: DownloadDep) -> AsyncIterator[None]:
    async with nullcontext() if download.is_cached else context.mask_render_limiter:
        yield


_MEMORY_RESERVATION = Depends(_reserve_memory, scope="function")
IMAGE_RENDER_LIMITS = (_MEMORY_RESERVATION, Depends(_acquire_image_slot, scope="function"))
"""The dependencies of a route that decodes the upload. While it waits, it holds no thread."""
MASK_RENDER_LIMITS = (Depends(_acquire_mask_slot, scope="function"),)
"""The same for a route that reads one mask, so that it never waits for memory or for a decoder."""
GEOMETRY_RENDER_LIMITS = (_MEMORY_RESERVATION, *MASK_RENDER_LIMITS)
"""The same for a route that measures the masks."""
