"""The `retinome` command."""
