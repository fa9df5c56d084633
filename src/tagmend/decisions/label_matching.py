"""Which label a line means, though a spreadsheet may have turned 1.10 into 1.1, or into a date."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from tagmend.data.labels import tag_key
from tagmend.decisions.lines import Line
from tagmend.decisions.table import label_checksum
from tagmend.storage.spreadsheets import unguarded
from tagmend.wording import listed

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,3})?")
_DATE = re.compile(r"(?=.*[0-9])([0-9]+|[^\W\d]{3})([-/.: ]+([0-9]+|[^\W\d]{3}))+")


class LabelMatch(NamedTuple):
    """`name` is spelled as in the data, if the data has it. `doubt` says why it can't be used."""

    name: str
    was_altered: bool = False
    doubt: str = ""


def match_labels(names: Sequence[str], lines: Sequence[Line]) -> list[LabelMatch]:
    """The label of each line of one file, among the data's `names`."""
    labels = _Labels(names)
    typed = {line.fact.label for line in lines}
    # A spreadsheet that had shortened one number would have shortened them all.
    keeps_numbers = any(as_number(label) is not None and not is_shortest(label) for label in typed)
    plain = {
        label: LabelMatch(labels.spelled(label))
        for label in typed
        if as_number(label) is None and not _DATE.fullmatch(label)
    }
    return [plain.get(line.fact.label) or labels.meant(line, keeps_numbers) for line in lines]


def as_number(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def is_shortest(number: str) -> bool:
    """Whether a spreadsheet, or pandas, may write the number in this way."""
    value = Decimal(number.replace(",", "."))
    forms = (f"{value.normalize():f}", repr(float(value)), f"{float(value):.2E}")
    return number.replace(",", ".") in forms


class _Labels:
    def __init__(self, names: Sequence[str]) -> None:
        self._known = {tag_key(name): name for name in names} | {name: name for name in names}
        self._with_digits: defaultdict[str, list[str]] = defaultdict(list)
        self._worth: defaultdict[Decimal | None, list[str]] = defaultdict(list)
        for name in filter(re.compile("[0-9]").search, names):
            self._with_digits[label_checksum(name)].append(name)
            self._worth[as_number(name)].append(name)

    def spelled(self, typed: str) -> str:
        """A leading apostrophe keeps a spreadsheet from altering a label, and is no part of it."""
        bare = typed.removeprefix("'")
        for spelling in (unguarded(typed), typed, tag_key(typed), bare, tag_key(bare)):
            if spelling in self._known:
                return self._known[spelling]
        return unguarded(typed) if as_number(bare) is None else bare

    def meant(self, line: Line, keeps_numbers: bool) -> LabelMatch:
        """For a label that looks like a number or a date."""
        fact = line.fact
        name = self.spelled(fact.label)
        number = as_number(fact.label)
        is_known = name in self._known
        rivals = [] if number is None else [n for n in self._worth[number] if n != name]
        if line.label_checksum:
            if line.label_checksum == label_checksum(fact.label):
                return LabelMatch(name)
            for written in self._with_digits[line.label_checksum]:
                if written in rivals or (number is None and not is_known):
                    return LabelMatch(written, was_altered=True)
        if not rivals or line.is_exact or keeps_numbers:
            return LabelMatch(name)
        if not is_known and fact.key and fact.version == 1:
            return LabelMatch(name)  # It is left out, with a warning.
        # A row's only tag would have been altered in the same way.
        if fact.tags is not None and as_number(fact.tags) != number:
            had = fact.tags.split("; ")
            possible = [one for one in (name, *rivals) if (one in had) == fact.had_tag]
            if len(possible) == 1:
                return LabelMatch(possible[0], was_altered=possible[0] != name)
        doubt = (
            f"the tag {fact.label!r} may be {listed(rivals)}, as a spreadsheet saves it. "
            f"Write the one that you mean with an apostrophe in front, as in '{rivals[0]}"
        )
        return LabelMatch(name, doubt=doubt)
