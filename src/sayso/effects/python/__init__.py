"""Reads Python code for its effects, without running it."""
