"""The Typed Security Context, version 2: its validation, its public evaluator, and outside assessors."""
