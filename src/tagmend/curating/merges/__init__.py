"""Finds the tags that are really one."""
