"""The files of a study: its held-out predictions, the tables of its report, and their archive."""
