"""Percentiles of biomarkers by age and sex, without the code that fits them."""
