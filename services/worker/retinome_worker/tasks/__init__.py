"""One task function for each job kind."""
