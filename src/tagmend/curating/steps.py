"""The rules that a review's steps add to those that it was given, and the file that has both."""

from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from tagmend import storage
from tagmend.curating.rule_file import (
    BECOMES,
    REVIEW_HEADING,
    Rule,
    RulesText,
    lines_of,
    parse_rule,
)
from tagmend.curating.rules import RulesSource, text_of
from tagmend.curating.seal import is_sealed, sealed
from tagmend.data.labels import tag_key
from tagmend.errors import warn
from tagmend.storage.files import failure_explained

RULES_FILE = "tag-rules.txt"
_WRITER = "review"


def rules_of_steps(steps: Iterable[Sequence[str]]) -> list[Rule]:
    """A step that gives a tag its old name back takes the place of the rule that renamed it."""
    rules: dict[Rule, None] = {}
    renamed_by: dict[str, Rule] = {}
    for lines in steps:
        for rule in filter(None, map(parse_rule, lines)):
            rules.pop(rule, None)
            rules[rule] = None
            if rule.verb == BECOMES and tag_key(rule.tag) != tag_key(rule.other):
                if (earlier := renamed_by.pop(tag_key(rule.other), None)) is not None:
                    rules.pop(earlier, None)
                renamed_by[tag_key(rule.tag)] = rule
    return list(rules)


class ReviewRules:
    """`given` are the rules that the review in `folder` was started with."""

    def __init__(self, given: RulesSource, folder: Path) -> None:
        self.path = folder / RULES_FILE
        text = text_of(given)
        self._given = "" if text is None else text.text
        # The file may be given to its own review, whose steps must still be free to be undone.
        if isinstance(given, str | Path) and Path(given).resolve() == self.path.resolve():
            self._given = _parts(self._given)[0]
        self._has_given = text is not None

    def text(self, steps: Sequence[Sequence[str]]) -> RulesText | None:
        return RulesText(self._joined(steps), str(self.path)) if steps or self._has_given else None

    def lines_to_take_in(self, is_new_journal: bool) -> list[str]:
        """The file's rules, if someone has edited it or its journal is lost."""
        content = self._stored()
        if content is None or (is_sealed(content, _WRITER) and not is_new_journal):
            return []
        given = set(map(parse_rule, lines_of(self._given)))
        stored = map(parse_rule, lines_of(RulesText.of(self.path).text))
        return [str(rule) for rule in stored if rule and rule not in given]

    def write(self, steps: Sequence[Sequence[str]], access: storage.Access) -> None:
        """A file that someone has edited is kept as a copy."""
        stored = self._stored()
        if stored is None and not steps:
            return
        files = {self.path: sealed(f"{self._joined(steps)}\n".encode(errors="replace"), _WRITER)}
        if stored is not None and not is_sealed(stored, _WRITER):
            names = (self.path.with_stem(f"{self.path.stem}-{number}") for number in count(1))
            copy = next(name for name in names if not name.exists())
            files = {copy: stored, **files}
            warn(f"{self.path} was changed outside the review, and is kept as {copy}.")
        if files[self.path] != stored:
            storage.write_files(files, access)

    def _joined(self, steps: Sequence[Sequence[str]]) -> str:
        lines = [self._given.rstrip(), "", REVIEW_HEADING, *map(str, rules_of_steps(steps)), ""]
        return "\n".join(lines).lstrip("\n")

    def _stored(self) -> bytes | None:
        with failure_explained(self.path):
            return self.path.read_bytes() if self.path.is_file() else None


def with_review_rules(given: RulesSource, decisions: Iterable[Path]) -> RulesSource:
    """The rules to apply with some decisions: a review's answers need its merges."""
    for path in decisions:
        beside = path.with_name(RULES_FILE)
        if not (path.stem.startswith("decisions") and beside.is_file()):
            continue
        if (text := text_of(given)) is None:
            return beside
        made = set(map(parse_rule, lines_of(_parts(RulesText.of(beside).text)[1])))
        if made - {None} - set(map(parse_rule, lines_of(text.text))):
            warn(f"{text} lacks rules that the review made. To apply them, give --rules {beside}.")
    return given


def _parts(text: str) -> tuple[str, str]:
    """What a review was given, and what it made."""
    given, head, made = text.rpartition(REVIEW_HEADING)
    return (given, made) if head else (text, "")
