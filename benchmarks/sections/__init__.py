"""The sections of `benchmarks.speed`.

Each defines `run_section(harness)`, which yields a table's header and then its rows.
"""
