"""Stored classifiers: loading, prediction and explanation, without training code."""
