"""Vessel graph construction: from a vessel mask to centerlines, widths and junctions."""
