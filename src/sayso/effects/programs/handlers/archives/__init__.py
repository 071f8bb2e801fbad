"""Archivers and compressors."""
