"""Model judges, which are asked only about what the gate could not understand."""
