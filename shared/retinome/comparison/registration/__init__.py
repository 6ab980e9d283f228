"""Registration of two images of one eye by their vessels."""
