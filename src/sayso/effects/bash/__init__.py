"""Follows a command line as bash would run it, without running it."""
