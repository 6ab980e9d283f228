"""A patient's results over visits, as JSON and as a PDF."""
