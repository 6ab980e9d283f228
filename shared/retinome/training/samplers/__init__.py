"""Generators of augmented training samples, one module per network."""
