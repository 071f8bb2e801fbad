"""Effects and a policy in, a decision out."""
