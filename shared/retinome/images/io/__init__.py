"""Readers for raster, DICOM and vendor image files."""
