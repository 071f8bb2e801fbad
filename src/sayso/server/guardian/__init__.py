"""The guardian endpoint: the gate, in the place of a model that is asked APPROVE, DENY or ESCALATE."""
