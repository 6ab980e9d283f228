"""Submission, storage and export of analyses."""
