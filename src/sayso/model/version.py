"""The engine version, which every receipt records."""

VERSION = "0.1.0"
