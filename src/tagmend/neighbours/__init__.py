"""Nearest rows: exact for small data, and above that at a cost in proportion to the rows."""

from tagmend.neighbours.groups import group_members
from tagmend.neighbours.index import Index

__all__ = ["Index", "group_members"]
