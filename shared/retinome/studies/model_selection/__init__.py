"""Hyperparameter tuning, probability calibration and nested cross-validation."""
