"""Planning, health and supervision of worker processes, in embedded and in cluster mode."""
