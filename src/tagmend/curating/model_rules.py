"""The rules that a model was trained with, which it keeps as text."""

import warnings
from contextlib import AbstractContextManager

from tagmend.curating.rule_file import RulesText
from tagmend.curating.rules import RulesSource
from tagmend.errors import TagmendWarning


def rules_in_force(kept: str | None, given: RulesSource = None) -> RulesSource:
    """Rules that are `given` take the place of those that the model has `kept`."""
    if given is None and kept is not None:
        return RulesText(kept, "the model's rules")
    return given


def unused_rules_allowed() -> AbstractContextManager[object]:
    """After the training it is no fault that a rule names no tag in use. Every merge ends so."""
    return warnings.catch_warnings(action="ignore", category=TagmendWarning)
