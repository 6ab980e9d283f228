"""Regress an outcome on each biomarker, with covariates and errors clustered by subject."""
