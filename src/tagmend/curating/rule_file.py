"""The rules file: a rule a line, such as `sourdough implies bread`."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tagmend.errors import InputError
from tagmend.sources.formats.text_file import read_text_file
from tagmend.wording import shortened

IMPLIES = "implies"
EXCLUDES = "excludes"
BECOMES = "becomes"
RETIRE = "retire"
DIFFERS = "differs from"
REVIEW_HEADING = "# The rules below were made in the review."

_MOST_PROBLEMS = 50
_VERB = f"(?:{IMPLIES}|{EXCLUDES}|{BECOMES})"
_WORD = rf'(?!{_VERB}(?:\s|$))[^\s"#][^\s"]*+'
_BARE = rf"{_WORD}(?: +{_WORD})*"
_NAME = rf'"(?:[^"\\]|\\["\\nrt]|\\u[0-9a-f]{{4}})+"|{_BARE}'
_COMMENT = r"(?:\s+#.*)?"
# The first form that fits counts, so `retire early becomes fire` renames "retire early".
_FORMS = [
    re.compile(rf"(?P<tag>{_NAME})\s+(?P<verb>{_VERB})\s+(?P<other>{_NAME}){_COMMENT}"),
    re.compile(rf"(?P<verb>{RETIRE})\s+(?P<tag>{_NAME})(?P<other>){_COMMENT}"),
    re.compile(rf"(?P<tag>{_NAME})\s+(?P<verb>{DIFFERS})\s+(?P<other>{_NAME}){_COMMENT}"),
]
_HOW_TO_WRITE = (
    f"Write 'A {BECOMES} B', '{RETIRE} A', 'A {IMPLIES} B', 'A {EXCLUDES} B' or 'A {DIFFERS} B', "
    "with double quotes around a tag that holds one of these words."
)


class Rule(NamedTuple):
    """`other` is empty in a rule that retires a tag. `line` is 0 in one that no file states."""

    tag: str
    verb: str
    other: str = ""
    line: int = 0

    def __str__(self) -> str:
        if self.verb == RETIRE:
            return f"{RETIRE} {_quoted(self.tag)}"
        return f"{_quoted(self.tag)} {self.verb} {_quoted(self.other)}"

    @property
    def names(self) -> list[str]:
        return [self.tag, self.other] if self.other else [self.tag]

    def cited(self) -> str:
        return f"line {self.line} ({self})" if self.line else f"'{self}'"


@dataclass(frozen=True)
class RulesText:
    """A rules file's contents, as a model keeps them. `origin` names them in messages."""

    text: str
    origin: str

    @classmethod
    def of(cls, source: "Path | RulesText") -> "RulesText":
        if isinstance(source, RulesText):
            return source
        return cls(read_text_file(source).text, str(source))

    def __str__(self) -> str:
        return self.origin


def read_rules(source: Path | RulesText) -> list[Rule]:
    rules = []
    problems = []
    for number, line in enumerate(lines_of(RulesText.of(source).text), 1):
        text = line.strip()
        if rule := parse_rule(text):
            rules.append(rule._replace(line=number))
        elif text and not text.startswith("#"):
            problems.append(f"{source}, line {number}: {shortened(text, 60)!r} is no rule.")
    if len(problems) == 1:
        raise InputError(f"{problems[0]} {_HOW_TO_WRITE}")
    if problems:
        raise error_listing(f"{len(problems):,} lines are no rules. {_HOW_TO_WRITE}", problems)
    return rules


def lines_of(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text)


def parse_rule(line: str) -> Rule | None:
    for form in _FORMS:
        if match := form.fullmatch(line.strip()):
            return Rule(_unquoted(match["tag"]), match["verb"], _unquoted(match["other"]))
    return None


def error_listing(heading: str, problems: list[str]) -> InputError:
    lines = [heading, *problems[:_MOST_PROBLEMS]]
    if len(problems) > _MOST_PROBLEMS:
        lines.append(f"and {len(problems) - _MOST_PROBLEMS:,} more")
    return InputError("\n  ".join(lines))


def _quoted(name: str) -> str:
    has_verb = name.partition(" ")[0] == RETIRE or "differs" in name.split()
    is_plain = re.fullmatch(_BARE, name) and name.isprintable() and not has_verb
    return name if is_plain else json.dumps(name, ensure_ascii=False)


def _unquoted(name: str) -> str:
    return json.loads(name, strict=False) if name.startswith('"') else name
