"""Change between two images of one eye: registration, shared measurement and significance."""
