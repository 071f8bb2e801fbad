"""Language package managers, their builds and their runners."""
