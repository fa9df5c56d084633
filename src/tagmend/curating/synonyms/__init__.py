"""Finds the tags that are one by their meaning, which takes an encoder or a language model."""
