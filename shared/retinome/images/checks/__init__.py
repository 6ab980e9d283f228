"""Plausibility checks of an image, its metadata and its supplied masks."""
