from tagmend.decisions.tally import Cell, PlacedStep
from tagmend.decisions.tally import Tally as Answers

__all__ = ["Answers", "Cell", "PlacedStep"]
