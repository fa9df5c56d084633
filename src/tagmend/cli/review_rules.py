"""A review's answers are about the tags as it has merged them, so its rules come along."""

from dataclasses import replace
from pathlib import Path

from tagmend.cli.options.curating import Vocabulary
from tagmend.cli.terminal import show_notice


def with_rules_of(decisions: list[Path] | None, vocabulary: Vocabulary) -> Vocabulary:
    """`vocabulary`, with the rules beside a review's decisions unless the user has named some."""
    from tagmend.curating.steps import with_review_rules

    rules = None if vocabulary.rules else with_review_rules(None, decisions or [])
    if not isinstance(rules, Path):
        return vocabulary
    show_notice(f"Following the rules that the review made: --rules {rules}")
    return replace(vocabulary, rules=rules)
