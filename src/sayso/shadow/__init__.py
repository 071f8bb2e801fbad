"""Compares decisions: with the record, with another policy, and with what people decided."""
