"""The rules file: a rule a line, such as `sourdough implies bread`."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tagmend.errors import error_at
from tagmend.sources.formats.text_file import read_text_file
from tagmend.wording import shortened

IMPLIES, EXCLUDES, BECOMES = "implies", "excludes", "becomes"

_VERB = f"(?:{IMPLIES}|{EXCLUDES}|{BECOMES})"
_WORD = rf'(?!{_VERB}(?:\s|$))[^\s"#][^\s"]*'
_BARE = rf"{_WORD}(?: +{_WORD})*"
_NAME = rf'"(?:[^"\\]|\\["\\nrt]|\\u[0-9a-f]{{4}})+"|{_BARE}'
_RULE = re.compile(rf"({_NAME})\s+({_VERB})\s+({_NAME})(?:\s+#.*)?")


class Rule(NamedTuple):
    tag: str
    verb: str
    other: str
    line: int = 0

    def __str__(self) -> str:
        return f"{_quoted(self.tag)} {self.verb} {_quoted(self.other)}"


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


def read_rules(path: Path | RulesText) -> list[Rule]:
    rules = []
    for number, line in enumerate(re.split(r"\r\n?|\n", RulesText.of(path).text), 1):
        text = line.strip()
        if not text or text.startswith("#"):
            continue
        if not (match := _RULE.fullmatch(text)):
            raise error_at(
                str(path),
                number,
                f"{shortened(text, 60)!r} is no rule. Write 'A {IMPLIES} B', 'A {EXCLUDES} B' or "
                f"'A {BECOMES} B', with double quotes around a tag that holds one of these words.",
            )
        rules.append(Rule(_unquoted(match[1]), match[2], _unquoted(match[3]), number))
    return rules


def _quoted(name: str) -> str:
    plain = re.fullmatch(_BARE, name) and name.isprintable()
    return name if plain else json.dumps(name, ensure_ascii=False)


def _unquoted(name: str) -> str:
    return json.loads(name, strict=False) if name.startswith('"') else name
