"""A cafe where a model takes the order, and only what the customer approved reaches the kitchen."""
