"""Export results as DICOM instances in the study of their source image."""
