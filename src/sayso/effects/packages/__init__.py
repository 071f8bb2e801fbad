"""What a project declares that it depends on, and what an agent session adds to that."""
