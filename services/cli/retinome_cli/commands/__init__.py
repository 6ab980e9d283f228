"""The subcommands of `retinome`."""
