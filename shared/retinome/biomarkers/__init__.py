"""Biomarker extraction from masks: the vessel graph, regions, measures and their catalog."""
