"""Ingest, labels, export and deletion of cohorts."""
