"""Streaming parsers of multipart request bodies."""
