"""Embedded mode: jobs run in child processes of `retinome serve`, without a broker."""
