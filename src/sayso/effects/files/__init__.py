"""Effects on files, whichever program or tool causes them."""
