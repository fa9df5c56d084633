"""The rules that a model was trained with, which it keeps as text."""

from tagmend.curating.rule_file import RulesText
from tagmend.curating.rules import RulesSource


def rules_in_force(kept: str | None, given: RulesSource = None) -> RulesSource:
    """Rules that are `given` take the place of those that the model has `kept`."""
    if given is None and kept is not None:
        return RulesText(kept, "the model's rules")
    return given
