"""Storage of uploaded files, in a local directory or in S3."""
