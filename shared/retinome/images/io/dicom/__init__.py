"""DICOM input: header parsing, pixel decoding and grouping of instances into scans."""
