"""Which column is what: as the user says, or else guessed from names and contents."""

import re

from tagmend.data.choices import Selection, matching
from tagmend.data.formats.delimited import UNNAMED
from tagmend.data.formats.table import Table, cell_text
from tagmend.data.numbers import looks_numeric
from tagmend.data.tag_columns import flag_share
from tagmend.errors import InputError
from tagmend.wording import listed

# Patterns match a column's name in lower case, with _ between its words.
_ID = re.compile(r"(.*_)?(id|uuid|guid|uid)|idx|key|fname|file_?name|image_name")
_TAG_NAMES = (  # In order of preference.
    re.compile(r"(given_|noisy_)?(labels|tags)"),
    re.compile(r"(given_|noisy_)?(label|tag)"),
    re.compile(r"categor(y|ies)|topics?|genres?|class(es)?|keywords|intents?|targets?"),
    re.compile(r".*_(labels|tags)|(label|tag)_(names|list|ids)"),
)
_TAG_SLOT = re.compile(r"(label|tag|category|topic|genre|class)_?\d+")
_TEXT = re.compile(
    r"(.*_)?text|title|subject|headline|body|content|message|description|abstract|sentence"
    r"|question|comment|review|document|tweet|utterance"
)
_REFERENCE = re.compile(r"(true|gold|clean|reference|ground_truth)(_.*)?|.*_(true|gold)")
_BOOKKEEPING = re.compile(rf"{UNNAMED.replace(' ', '_')}_\d+|unnamed_\d+|index|annotator|fold")
_ANNOTATOR = re.compile(r"annotator(_id)?")
_PROSE_WORDS = 3
_PROSE_CHARACTERS = 8  # For scripts that are written without spaces.
_MOSTLY = 0.9
_SAMPLE_CELLS = 500


class Columns:
    """Hands out a table's columns, each to one role at most."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.free = list(table.columns)

    def take(self, selection: Selection, option: str) -> list[str] | None:
        """The columns that the user named: names, `a,b`, `prefix_*` or `first..last`."""
        if selection is None:
            return None
        named = self._matching(selection, option)
        for column in named:
            if column not in self.free:
                raise self._error(f"column {column!r} is named for two roles. Name it once.")
        return self.claim(named)

    def one(self, selection: str | None, option: str) -> str | None:
        """The one column that the user named. It may have another role too."""
        if selection is None:
            return None
        named = self._matching(selection, option)
        if len(named) != 1:
            raise self._error(f"{option} matches {listed(named)}. Name one column.")
        return self.claim(named)[0]

    def guess_annotator(self) -> str | None:
        return next(iter(self.claim(self._named(_ANNOTATOR)[:1])), None)

    def references(self) -> list[str]:
        return [column for column in self.free if _REFERENCE.fullmatch(_plain(column))]

    def guess_id(self) -> list[str]:
        named = self._named(_ID)
        exact = [column for column in named if _plain(column) == "id"]
        unique = [c for c in named if len(set(map(cell_text, self._table.columns[c]))) == self._n]
        return self.claim((exact or unique)[:1])

    def guess_named_tags(self) -> list[str]:
        slots = self._named(_TAG_SLOT)
        for pattern in _TAG_NAMES:
            named = self._named(pattern)
            if len(named) > 1:
                raise self._error(
                    f"{listed(named)} could each hold the tags. Name one with --labels."
                )
            # A 0/1 column named "class" among other such columns is one label of many.
            if named and not (self.are_flags(named) and len(self._flags()) > 1):
                return self.claim(named)
            if len(slots) > 1 and pattern is _TAG_NAMES[1]:
                return self.claim(slots)
        return []

    def guess_flags(self, *, beside_text: bool) -> list[str]:
        flags = self._flags()
        if not flags:
            raise self._error(
                f"found no tags among the columns {listed(self._table.columns, 12)}. "
                "Name the tag column with --labels, and check that the file has a header."
            )
        if not beside_text:
            others = [c for c in self._candidates() if c not in flags and self.is_numeric(c)]
            in_order = [column for column in self.free if column in {*flags, *others}]
            at_one_end = flags in (in_order[: len(flags)], in_order[-len(flags) :])
            if others and not at_one_end:
                raise self._error(
                    f"can't tell the labels from the features: {listed(flags)} all hold yes or "
                    "no. Name the labels, as in --labels a,b or --labels first..last."
                )
        return self.claim(flags)

    def guess_text(self) -> list[str]:
        named = [column for column in self._named(_TEXT) if self._holds_strings(column)]
        return self.claim(named or self._prose()[:1])

    def guess_numbers(self) -> list[str]:
        return self.claim([column for column in self._candidates() if self.is_numeric(column)])

    def is_numeric(self, column: str) -> bool:
        return looks_numeric(self._table.columns[column])

    def are_flags(self, columns: list[str]) -> bool:
        shares = [flag_share(self._table.columns[column]) for column in columns]
        return 2 * sum(share >= _MOSTLY for share in shares) >= len(shares)

    @property
    def _n(self) -> int:
        return len(self._table)

    def _flags(self) -> list[str]:
        return [c for c in self._candidates() if self._is_flag(c)]

    def _is_flag(self, column: str) -> bool:
        cells = self._table.columns[column]
        # One stray cell must lead to a message, and not to a label that silently goes missing.
        share = min(_MOSTLY, 1 - 1.5 / len(cells)) if len(cells) > 4 else 1
        return flag_share(cells) >= share

    def _prose(self) -> list[str]:
        """Columns of running text, the longest first."""
        lengths = {}
        for column in filter(self._holds_strings, self._candidates()):
            texts = [text for text in map(cell_text, self._table.columns[column]) if text]
            sample = texts[:_SAMPLE_CELLS]
            wordy = sum(
                len(text.split()) >= _PROSE_WORDS
                or (len(text) >= _PROSE_CHARACTERS and not text.isascii())
                for text in sample
            )
            if 2 * wordy >= len(sample) > 0 and 2 * len(set(sample)) >= min(len(sample), 40):
                lengths[column] = sum(map(len, texts))
        return sorted(lengths, key=lambda column: -lengths[column])

    def _holds_strings(self, column: str) -> bool:
        cells = self._table.columns[column][:_SAMPLE_CELLS]
        return not any(isinstance(c, list | dict) for c in cells) and not self.is_numeric(column)

    def _candidates(self) -> list[str]:
        """Free columns that may be used without being named."""
        barred = (_REFERENCE, _BOOKKEEPING, _ID)
        return [c for c in self.free if not any(p.fullmatch(_plain(c)) for p in barred)]

    def _named(self, pattern: re.Pattern[str]) -> list[str]:
        usable = set(self.free) - set(self.references())
        return [c for c in self.free if c in usable and pattern.fullmatch(_plain(c))]

    def _matching(self, selection: Selection, option: str) -> list[str]:
        return matching(selection, list(self._table.columns), option, self._table.file.path)

    def claim(self, columns: list[str]) -> list[str]:
        taken = set(columns)
        self.free = [column for column in self.free if column not in taken]
        return columns

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self._table.file.path}: {problem}")


def _plain(column: str) -> str:
    """'ticket_id' for 'Ticket ID' and for 'ticketId'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column)
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")
