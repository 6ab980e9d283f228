"""Fit a reference range to the controls of a cohort, and check it on held-out controls."""
