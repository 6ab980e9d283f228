"""Vector annotations of a segmentation: vessel segments, outlines and regions."""
