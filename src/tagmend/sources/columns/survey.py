"""What each column of a file holds. The answers are the same however the file is cut up."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from itertools import chain

from tagmend.data.missing import is_missing
from tagmend.data.tag_cells import NO_TAGS, find_style, holds_choices
from tagmend.errors import InputError
from tagmend.sources.columns.numbers import looks_numeric
from tagmend.sources.formats import AnyTable
from tagmend.sources.formats.table import Cell, cell_text
from tagmend.sources.tags.flag_columns import MOSTLY, flag_share
from tagmend.sources.tags.objects import name_in, name_key

_MOST_SAMPLED_ROWS = 1500
_PROSE_WORDS = 3
_PROSE_CHARACTERS = 8  # For scripts that are written without spaces.
_MOST_TAG_WORDS = 4  # On average, as are the next two.
_MOST_TAG_CHARACTERS = 40
_MOST_TAGS_A_ROW = 8
_TELLING_CHARACTERS = 200
_LETTERS = re.compile(r"[^\W\d_]{2}")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2}")
_PICTURE = re.compile(r"\.(jpe?g|png|gif|webp|bmp|tiff?)\Z", re.IGNORECASE)
_FILE = re.compile(r"://|\.(jpe?g|png|gif|webp|bmp|tiff?|wav|mp[34]|flac|pdf|txt)\Z", re.IGNORECASE)
_STRUCTURES = ('{"', "{'", "[{", "[[")


class Survey:
    """Making one goes through the whole file, and so finds every broken line.

    Attributes:
        table: the last piece, whose notes are complete.
        sizes: the rows of each piece.
        filled: the columns that have a value in some row.
        sample: each column's cells in rows that are spread evenly over the file.
    """

    def __init__(self, tables: Iterable[AnyTable]) -> None:
        self.tables = tables
        self.sizes: list[int] = []
        self.sample: dict[str, list[Cell]] = {}
        self.filled: set[str] = set()
        self._flags: dict[str, bool] = {}
        n_rows, step = 0, 1
        for table in tables:
            while n_rows + len(table) > step * _MOST_SAMPLED_ROWS:
                step *= 3
                self.sample = {name: cells[::3] for name, cells in self.sample.items()}
            for name, cells in table.columns.items():
                self.sample.setdefault(name, []).extend(cells[-n_rows % step :: step])
                if name not in self.filled and any(
                    cell_text(c) not in ("", NO_TAGS) for c in cells
                ):
                    self.filled.add(name)
            self.sizes.append(len(table))
            self.table, n_rows = table, n_rows + len(table)

    def holds_numbers(self, column: str) -> bool:
        return looks_numeric(self.sample[column])

    def holds_strings(self, column: str) -> bool:
        nested = any(isinstance(cell, list | dict | bytes) for cell in self.sample[column])
        return not nested and not self.holds_numbers(column)

    def holds_choices(self, column: str) -> bool:
        return any(map(holds_choices, self.sample[column]))

    def holds_flags(self, column: str) -> bool:
        """Whether the cells say yes or no. A label may be rare, so this needs the whole file."""
        if column not in self._flags:
            cells = self.table.columns[column]
            # One stray cell must lead to a message, and not to a label that silently goes missing.
            share = min(MOSTLY, 1 - 1.5 / len(cells)) if len(cells) > 4 else 1
            self._flags[column] = flag_share(cells) >= share
        return self._flags[column]

    def holds_text_in_parts(self, column: str) -> bool:
        """Whether the cells are lists of words or of sentences."""
        cells = self.sample[column]
        return list in map(type, cells) and all(as_text(cell) is not None for cell in cells)

    def holds_text(self, column: str) -> bool:
        is_text = self.holds_strings(column) or self.holds_text_in_parts(column)
        return is_text and column in self.filled

    def texts(self, column: str) -> list[str]:
        return [(as_text(cell) or "").strip() for cell in self.sample[column]]

    def length(self, column: str) -> int:
        """The characters in the sample."""
        return sum(map(len, self.texts(column)))

    def content(self, column: str) -> int:
        """How much the column says. A few long cells count for little, and so do repeated ones."""
        return sum(min(len(text), _TELLING_CHARACTERS) for text in set(self.texts(column)))

    def holds_lists(self, column: str) -> bool:
        return list in map(type, self.sample[column])

    def holds_objects(self, column: str) -> bool:
        return any(type(cell) is list and dict in map(type, cell) for cell in self.sample[column])

    def holds_distinct_words(self, column: str) -> bool:
        """Whether most rows have a string of their own, as they have a title."""
        if not self.holds_strings(column):
            return False
        texts = self.texts(column)
        wordy = {text for text in texts if _LETTERS.search(text) and not _FILE.search(text)}
        return 2 * len(wordy) > len(texts)

    def says_little(self, column: str) -> bool:
        """Whether hardly any row has a text, or the texts are mostly signs and digits."""
        texts = list(filter(None, self.texts(column)))
        start = "".join(text[:_TELLING_CHARACTERS] for text in texts)
        is_sparse = len(texts) < (1 - MOSTLY) * len(self.sample[column])
        return is_sparse or 2 * sum(map(str.isalpha, start)) < len(start)

    def holds_names(self, column: str) -> bool:
        """Whether the cells are words, and not ids with a number in them."""
        texts = self.texts(column)
        n_numbered = sum(any(map(str.isdigit, text)) for text in texts)
        return self.holds_distinct_words(column) and 2 * n_numbered < len(texts)

    def holds_unspaced_script(self, column: str) -> bool:
        texts = self.texts(column)
        return 2 * sum(bool(_UNSPACED.search(text)) for text in texts) > len(texts)

    def holds_tokens(self, column: str) -> bool:
        """Whether the cells are lists of words, too long to be tags."""
        n_words = sum(len(text.split()) for text in self.texts(column))
        is_long = n_words > _MOST_TAGS_A_ROW * len(self.sample[column])
        return is_long and self.holds_text_in_parts(column)

    def names_pictures(self, column: str) -> bool:
        """Whether the cells are the paths of pictures. Addresses don't count."""
        cells = [cell for cell in self.sample[column] if cell]
        paths = [c for c in cells if type(c) is str and _PICTURE.search(c) and "://" not in c]
        return len(paths) >= MOSTLY * len(cells) > 0

    def shares_tags(self, column: str, other: str) -> bool:
        """Whether most of the tags of `column` occur in `other` too."""
        own = self.uses_of_tags(column)
        return 2 * len(own.keys() & self.uses_of_tags(other).keys()) > len(own)

    def complements(self, column: str, other: str) -> bool:
        """Whether two columns of lists hold parts of one set, such as its main and minor tags."""
        if not (self.holds_lists(column) and self.holds_lists(other)):
            return False
        rows = zip(_as_tags(self.sample[column]), _as_tags(self.sample[other]), strict=False)
        are_apart = [set(one).isdisjoint(two) for one, two in rows if one and two]
        return sum(are_apart) >= MOSTLY * len(are_apart) > 0 and self.shares_tags(column, other)

    def n_tagged(self, column: str) -> int:
        return sum(map(bool, _as_tags(self.sample[column])))

    def has_recurring_tags(self, column: str) -> bool:
        uses = self.uses_of_tags(column)
        return 2 * len(uses) <= uses.total()

    def holds_prose(self, column: str) -> bool:
        texts = list(filter(None, self.texts(column)))
        wordy = sum(
            len(text.split(maxsplit=_PROSE_WORDS)) >= _PROSE_WORDS
            or (len(text) >= _PROSE_CHARACTERS and not text.isascii())
            for text in texts
        )
        return 2 * wordy >= len(texts) > 0 and 2 * len(set(texts)) >= min(len(texts), 40)

    def holds_passages(self, column: str) -> bool:
        """Prose, but neither a list of names nor a structure that was saved as a string."""
        if not (self.holds_text(column) and self.holds_prose(column)):
            return False
        cells = list(filter(cell_text, self.sample[column]))
        if self.holds_strings(column):
            return 2 * sum(cell_text(cell)[:2] in _STRUCTURES for cell in cells) < len(cells)
        n_words = sum(len(text.split()) for text in self.texts(column))
        return n_words > _MOST_TAG_WORDS * sum(len(cell) for cell in cells if type(cell) is list)

    def repeats(self, column: str, other: str) -> bool:
        """Whether the texts of `column` are excerpts of those of `other`."""
        pairs = zip(self.texts(column), self.texts(other), strict=True)
        found = [part in whole for part, whole in pairs if part]
        return sum(found) >= MOSTLY * len(found)

    def holds_several_tags(self, column: str) -> bool:
        """Whether any row of the whole file has more than one tag."""
        cells = self.table.columns[column]
        distinct = [*{c for c in cells if type(c) is str}, *(c for c in cells if type(c) is list)]
        return any(len(row) > 1 for row in _as_tags(distinct))

    def uses_of_tags(self, column: str) -> Counter[str]:
        return Counter(chain.from_iterable(_as_tags(self.sample[column])))

    def tags_a_row(self, column: str, *, is_named: bool) -> int:
        """The most tags in a row of the sample, or 0 if the cells don't look like tags.

        Tags are short, and no row has one twice. Unless the column `is_named` like tags, they
        must also be words that recur, and text such as "London, UK" must not pass for a list.
        """
        cells = self.sample[column]
        if not is_named and (
            self.holds_numbers(column)
            or self.length(column) > len(cells) * _MOST_TAGS_A_ROW * _MOST_TAG_CHARACTERS
        ):
            return 0
        rows = list(filter(None, _as_tags(cells)))
        tags, sizes = list(chain.from_iterable(rows)), set(map(len, rows))
        recur = 2 * len(set(tags)) <= len(tags)
        are_tags = (
            len(set(tags)) > 1
            and sum(len(tag.split()) for tag in tags) <= _MOST_TAG_WORDS * len(tags)
            and sum(len(set(row)) == len(row) for row in rows) >= MOSTLY * len(rows)
            and not any(tag.startswith(("0.", "-0.")) for tag in tags)
            and (recur or (is_named and sizes != {1}))
        )
        if are_tags and not is_named:
            are_tags = (
                len(tags) <= _MOST_TAGS_A_ROW * len(rows)
                and sum(tag[0].isalpha() or tag[-1].isalpha() for tag in tags) >= MOSTLY * len(tags)
                and (1 in sizes or list in map(type, cells) or cell_text(cells[0]).endswith("]"))
            )
        return max(sizes) if are_tags else 0

    def has_no_value_twice(self, column: str) -> bool:
        if len(set(map(cell_text, self.table.columns[column]))) < len(self.table):
            return False
        if len(self.sizes) == 1:
            return True

        import sqlite3

        try:
            # A database without a name lives in a temporary file, and not in memory.
            with closing(sqlite3.connect("")) as seen:
                seen.execute("CREATE TABLE seen (value TEXT)")
                for table in self.tables:
                    values = zip(map(cell_text, table.columns[column]))
                    seen.executemany("INSERT INTO seen VALUES (?)", values)
                seen.execute("CREATE UNIQUE INDEX once ON seen (value)")
        except sqlite3.IntegrityError:
            return False
        except sqlite3.Error as error:
            raise InputError(
                f"{self.table.file.path}: can't check whether {column!r} holds ids ({error}). "
                "Name the column of ids with --id."
            ) from None
        return True


def as_text(cell: Cell) -> str | None:
    """A list of words or sentences as one text. None for a cell that can't be a text."""
    if not isinstance(cell, list):
        return None if isinstance(cell, dict | bytes) else "" if is_missing(cell) else str(cell)
    parts = [as_text(part) if isinstance(part, str | list | None) else None for part in cell]
    if None in parts:
        return None
    texts = list(filter(None, parts))
    are_sentences = 2 * sum(" " in text.strip() for text in texts) > len(texts)
    return ("\n" if are_sentences else " ").join(texts)


def _as_tags(cells: list[Cell]) -> list[list[str]]:
    """Each cell's tags, or no rows at all if many cells can't hold tags."""
    style = find_style(cells)
    rows = []
    n_unread = 0
    for cell in cells:
        try:
            rows.append(style.parse(cell))
        except ValueError:
            rows.append([])
            n_unread += 1
    objects = [tag for row in rows for tag in row if isinstance(tag, dict)]
    key = name_key(objects)
    if key is None or n_unread > (1 - MOSTLY) * (n_unread + sum(map(bool, rows))):
        return []
    names = ([name_in(tag, key) if isinstance(tag, dict) else tag for tag in row] for row in rows)
    return [list(filter(None, map(cell_text, row))) for row in names]
