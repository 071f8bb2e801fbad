"""Limits on what the gate will read. Past any of them the answer is `ask`."""

COMMAND_BYTES = 1_000_000
PATH_BYTES = 4096
NESTING = 100
TOKENS = 50_000
EXPANDED_WORDS = 10_000
COMMANDS = 5_000
LOOKUP_SECONDS = 0.2
