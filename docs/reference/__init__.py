"""Writes the two reference pages, and the list of promised names, from the code."""
