"""The Merkle log of everything the gate did, and its offline verification."""
