"""Gathers a reader's opinions: from a server, from files, or from a function."""
