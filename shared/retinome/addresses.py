"""Parsing and validation of the addresses of other systems: webhook receivers and DICOM nodes.

The error messages never repeat an address, because it may contain a password or a token.
"""

from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from pydantic import AnyHttpUrl, AnyUrl, ValidationError

_MAX_AE_TITLE_LENGTH = 16
_DICOM_URL_MESSAGE = "expected dicom://TITLE@host:port, with a port of at most 65535"
_HTTP_URL_MESSAGE = "expected https://host/path, with no spaces and a port of at most 65535"


class DicomCaller(NamedTuple):
    """A permitted C-STORE sender. An AE title can be spoofed, so the network must match too."""

    title: str
    network: IPv4Network | IPv6Network

    def matches_address(self, address: str) -> bool:
        """Return True if the IP address `address` is in this caller's network."""
        return ip_address(address) in self.network


class DicomNode(NamedTuple):
    """The AE title and TCP address of a C-STORE destination."""

    title: str
    host: str
    port: int


def validate_ae_title(text: str) -> str:
    """Return `text` without surrounding whitespace. Raises ValueError unless it is an AE title."""
    title = text.strip()
    has_valid_characters = title.isascii() and title.isprintable() and "\\" not in title
    if not (has_valid_characters and 0 < len(title) <= _MAX_AE_TITLE_LENGTH):
        raise ValueError(
            f"an AE title must be 1 to {_MAX_AE_TITLE_LENGTH} ASCII characters, without a backslash"
        )
    return title


def parse_dicom_caller(text: str) -> DicomCaller:
    """Return the caller that `text` gives as TITLE@address or TITLE@network."""
    title, _, address = text.rpartition("@")
    try:
        network = ip_network(address.strip())
    except ValueError:
        raise ValueError("expected TITLE@10.0.0.5 or TITLE@10.0.0.0/24") from None
    return DicomCaller(validate_ae_title(title), network)


def parse_dicom_node(url: str) -> DicomNode:
    """Return the node that `url` gives as dicom://TITLE@host:port."""
    # The title is split off first, because it may contain URL delimiters such as ":" and "/".
    title, _, authority = url.removeprefix("dicom://").rpartition("@")
    try:
        address = AnyUrl(f"dicom://{authority}")
    except ValidationError:
        raise ValueError(_DICOM_URL_MESSAGE) from None
    host, port = address.host, address.port
    has_suffix = address.path not in (None, "/") or address.query or address.fragment
    if not (url.startswith("dicom://") and title and host) or port is None or has_suffix:
        raise ValueError(_DICOM_URL_MESSAGE)
    return DicomNode(validate_ae_title(unquote(title)), host.strip("[]"), port)


def validate_http_url(url: str) -> str:
    """Return `url` unchanged. Raises ValueError unless it is an HTTP or HTTPS URL."""
    try:
        AnyHttpUrl(url)
    except ValidationError:
        raise ValueError(_HTTP_URL_MESSAGE) from None
    # Pydantic repairs missing slashes and whitespace, but the URL is used as it was written.
    if not urlsplit(url).netloc or any(map(str.isspace, url)):
        raise ValueError(_HTTP_URL_MESSAGE)
    return url


def validate_pacs_url(url: str) -> str:
    """Return `url` unchanged. Raises ValueError unless it is a DICOMweb root or a DICOM node."""
    if url.startswith("dicom:"):
        parse_dicom_node(url)
        return url
    return validate_http_url(url)


def redact_url(url: str) -> str:
    """Return the scheme, host and port of `url`; the other parts may contain secrets."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
