"""Data that is read a piece at a time."""
