"""One file that is one row: a page with keys at its top, or a YAML, TOML or JSON file."""

import codecs
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tagmend.errors import InputError, error_at
from tagmend.sources.folders.front_matter import SYNTAXES, Parts, page_parts
from tagmend.sources.folders.syntax.entries import LimitFault, Route, SyntaxFault
from tagmend.sources.folders.syntax.toml_json import JSON, TOML
from tagmend.sources.folders.syntax.yaml_text import YAML, Documents

MARKDOWN = "Markdown"
KIND_OF_SUFFIX = {
    **dict.fromkeys([".md", ".mdx", ".markdown", ".mdown", ".mdoc", ".qmd", ".rmd"], MARKDOWN),
    ".yaml": YAML.name,
    ".yml": YAML.name,
    ".toml": TOML.name,
    ".json": JSON.name,
}

_WIDE_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_MARK = "\ufeff"
_CONFLICT = b"\n<<<<<<< "


class PastLimitError(InputError):
    """Unlike a file that is merely broken, such a one stops the run."""


@dataclass(frozen=True, slots=True)
class Document:
    """Only the bytes are kept. The few files that change are taken apart again."""

    root: Path
    name: str  # Its path within the root, with forward slashes.
    kind: str
    stored: bytes
    named_encoding: str | None
    is_note: bool = False  # Whether it is in a vault, where its body can hold tags.

    @property
    def path(self) -> Path:
        return self.root / self.name

    @property
    def is_page(self) -> bool:
        return self.kind not in SYNTAXES

    @property
    def encoding(self) -> str:
        if self.stored.startswith(codecs.BOM_UTF8):
            return "utf-8"
        return _WIDE_ENCODINGS.get(self.stored[:2]) or self.named_encoding or "utf-8"

    def parts(self) -> Parts:
        text = self._text()
        start = int(text.startswith(_MARK))
        if not self.is_page:
            return Parts(text[:start], text[start:], "", SYNTAXES[self.kind])
        try:
            return page_parts(text, start, suffix_of(self.name), needs_tags=self.is_note)
        except SyntaxFault as fault:
            raise error_at(self.path, fault.line, fault.problem) from None

    def values(self, parts: Parts) -> Any:
        """What the fields hold: a dictionary, unless the file is no row."""
        if parts.syntax is None:
            return {}
        try:
            values = parts.syntax.load(parts.fields)
        except SyntaxFault as fault:
            raise self._invalid(parts, parts.syntax.name, fault) from None
        if isinstance(values, Documents):
            second = parts.syntax.entries(parts.fields)[1,]
            problem = "a second document starts, but a file is one row. Give each its own file."
            raise error_at(self.path, parts.line_at(second.start), problem)
        if self.is_page and not isinstance(values, dict | None):
            remedy = "Write each as `key: value`, with a space after the colon."
            raise error_at(self.path, parts.line_at(0), f"the front matter has no keys. {remedy}")
        return {} if values is None else values

    def line_of(self, route: Route, item: int | None = None) -> int:
        """The line of a key, or of an item in its list. It is 1 if the file lacks the key."""
        parts = self.parts()
        entry = parts.syntax.entries(parts.fields).get(route) if parts.syntax else None
        if entry is None:
            return 1
        if item is not None and item < len(entry.items):
            return parts.line_at(entry.items[item][0])
        return parts.line_at(entry.key[0])

    def with_text(self, text: str) -> "Document":
        try:
            if self._text().encode(self.encoding) == self.stored:
                return replace(self, stored=text.encode(self.encoding))
        except UnicodeEncodeError:
            pass
        raise InputError(
            f"{self.path} can't be written back as {self.encoding}. Save the files as UTF-8."
        )

    def _invalid(self, parts: Parts, language: str, fault: SyntaxFault) -> InputError:
        before, conflict, _ = (b"\n" + self.stored).partition(_CONFLICT)
        if conflict:
            problem = "a git conflict starts here. Resolve it."
            return error_at(self.path, before.count(b"\n") + 1, problem)
        line = parts.line_at(0) + fault.line - 1
        if isinstance(fault, LimitFault):
            remedy = "Simplify the file, or leave it out with a pattern."
            return PastLimitError(f"{self.path}, line {line}: {fault.problem}. {remedy}")
        return error_at(self.path, line, f"invalid {language} ({fault.problem}). Mend this line.")

    def _text(self) -> str:
        try:
            return self.stored.decode(self.encoding)
        except LookupError:
            problem = f"{self.encoding!r} is no known encoding. Try utf-8 or cp1252."
            raise InputError(problem) from None
        except UnicodeDecodeError as error:
            line = 1 + self.stored.count(b"\n", 0, error.start)
            remedy = "Save the file as UTF-8, or name the encoding of all files with --encoding."
            problem = f"these bytes aren't valid {self.encoding}. {remedy}"
            raise error_at(self.path, line, problem) from None


def suffix_of(name: str) -> str:
    own_name = name.rpartition("/")[2]
    return own_name[own_name.rfind(".") :].lower() if "." in own_name else ""


def kind_of(name: str) -> str:
    """A page in another language than Markdown is known by its suffix."""
    suffix = suffix_of(name)
    return KIND_OF_SUFFIX.get(suffix, suffix or "text")
