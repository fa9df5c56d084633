"""The layouts in which a table holds its tags."""
