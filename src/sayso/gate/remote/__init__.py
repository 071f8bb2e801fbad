"""The clients of a server: the library's office, and the keeper of a hook's calls. Only `connection` speaks HTTP."""
