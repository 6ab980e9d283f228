"""The regressions. Each estimates the effect of one biomarker at a time, on arrays."""
