"""Grouping and decoding of input files, shared by batch runs and the service."""
