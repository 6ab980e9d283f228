"""Batch analysis of local files and directories, without a server."""
