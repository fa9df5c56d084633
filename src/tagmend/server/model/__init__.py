"""The server of a saved model."""
