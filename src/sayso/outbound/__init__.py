"""Calls to the outside services that a policy names."""
