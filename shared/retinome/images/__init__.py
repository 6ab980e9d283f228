"""Image decoding, validation, metadata and field-of-view detection."""
