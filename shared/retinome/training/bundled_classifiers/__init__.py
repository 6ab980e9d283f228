"""Rebuild the bundled classifiers from the public datasets."""
