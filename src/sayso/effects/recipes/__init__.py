"""Looks through task runners to the commands their recipes would run."""
