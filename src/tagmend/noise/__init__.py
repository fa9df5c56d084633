"""Models of how tags go wrong."""
