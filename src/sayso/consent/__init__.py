"""Requests, permits and execution: what a person approved runs, exactly so and at most once."""
