"""Tool calls: those of agent hosts, and the ones that users describe."""
