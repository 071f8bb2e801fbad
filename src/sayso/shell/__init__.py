"""Bash text to a typed syntax tree. Knows no program."""
