"""Load a table as a labeled cohort. This package imports no machine learning library."""
