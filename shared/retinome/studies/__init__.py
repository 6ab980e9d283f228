"""Studies: train, validate and explain a classifier on a labeled cohort."""
