"""Tells people that a request waits, wherever they are."""
