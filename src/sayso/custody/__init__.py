"""Chain of custody: work is finished only when someone independent says so."""
