"""The DICOM transfer syntaxes that can be decoded, and which of them lose information."""

from pydicom import uid

SUPPORTED_TRANSFER_SYNTAXES = (
    *uid.UncompressedTransferSyntaxes,
    *uid.RLETransferSyntaxes,
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    *uid.JPEG2000TransferSyntaxes,
)
_LOSSY_TRANSFER_SYNTAXES = (
    uid.JPEGBaseline8Bit,
    uid.JPEGExtended12Bit,
    uid.JPEGLSNearLossless,
    uid.JPEG2000,
    uid.JPEG2000MC,
    uid.HTJ2K,
)


def is_lossy(transfer_syntax: str) -> bool:
    """Return True if the supported `transfer_syntax` permits lossy compression."""
    return transfer_syntax in _LOSSY_TRANSFER_SYNTAXES
