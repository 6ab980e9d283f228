"""Readers of CSV and xlsx tables."""
