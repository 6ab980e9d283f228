"""The study report: one self-contained HTML page."""
