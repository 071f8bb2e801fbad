"""Trying a policy on calls that never run."""
