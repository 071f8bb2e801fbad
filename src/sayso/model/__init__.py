"""The words every layer shares. Imports nothing else of Sayso."""
