from tagmend.decisions.journal import Entry, Kind, Step

__all__ = ["Entry", "Kind", "Step"]
