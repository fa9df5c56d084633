"""The server of the live review."""
