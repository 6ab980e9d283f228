"""Everything of one patient: the timeline, and deletion."""
