"""What SQL would do to a database."""
