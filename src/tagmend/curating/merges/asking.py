"""Moved to synonyms/by_reader.py."""

from tagmend.curating.synonyms.by_reader import tags_prompts

__all__ = ["tags_prompts"]
