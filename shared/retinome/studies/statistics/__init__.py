"""Descriptive statistics, hypothesis tests, confounder screening and classifier metrics."""
