"""Every decision, as the ledger has it."""
