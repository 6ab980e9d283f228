"""Feature selection, which uses the training rows only."""
