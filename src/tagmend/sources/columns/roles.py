"""Gives each column of a table its role, in one pass.

An option comes first, then what the format itself marks, and then a guess. A guess goes by the
column's name (`column_names`) and by what it holds (`survey`).
"""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from tagmend.data import limits
from tagmend.data.labels import Untagged
from tagmend.data.numbers import number_in
from tagmend.errors import InputError
from tagmend.sources import column_names as names
from tagmend.sources.column_names import Selection, column_and_key, matching, named
from tagmend.sources.columns.numbers import (
    NumberStyle,
    are_counts_with_gaps,
    column_of,
    looks_numeric,
)
from tagmend.sources.columns.survey import Survey
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.folders.tags import FolderTags
from tagmend.sources.formats.exports import with_plain_tags
from tagmend.sources.formats.table import CellTable, Table, cell_text
from tagmend.sources.tags.base import MatrixTags, Tags
from tagmend.sources.tags.flag_columns import FlagColumns, are_flags
from tagmend.sources.tags.list_columns import ListColumns
from tagmend.sources.tags.vector_column import VectorColumn, vectors_in
from tagmend.wording import listed

_MOST_SIDE_COLUMNS = 10  # More numeric columns than these are surely meant as features.


@dataclass(frozen=True, kw_only=True)
class Choices:
    """As for `read`. None leaves a choice to the guesses."""

    text: Selection = None
    images: str | None = None
    image_encoder: str | os.PathLike[str] | None = None
    labels: Selection = None
    id: str | None = None
    group: str | None = None
    annotator: str | None = None
    ignore: Selection = None
    separator: str | None = None
    unassessed: str | None = None
    untagged: Untagged = "empty"
    numbers: Sequence[str] | None = None  # The numeric features that a saved model needs.


@dataclass
class ColumnRoles:
    """The roles are settled once for all the pieces of a file. Tags need the file whole."""

    id: str | None = None
    group: str | None = None
    annotator: str | None = None
    ignored: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    images: str | None = None
    numbers: list[str] = field(default_factory=list)
    number_style: NumberStyle | None = None
    tags: Tags | None = None
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # What may have been misread.
    # Release 0.1 guessed other features for some files, and made the keys of their rows from those.
    first_release: "ColumnRoles | None" = None


def assign_roles(survey: Survey, choices: Choices) -> ColumnRoles:
    table = survey.table
    if not any(survey.sizes):
        raise _error(table, " ".join(["the file has no rows. Check the export.", *table.notes]))
    free, roles = FreeColumns(table), ColumnRoles(notes=table.notes)

    # 1. The columns that the options name.
    roles.ignored = free.take(matching(choices.ignore, table.names(), "--ignore", table.file.path))
    texts = free.take_chosen(choices.text, "--text")
    for column in named(names.REFERENCE_TAGS, texts or []):
        raise _error(table, f"{column!r} would leak the true tags. Leave it out of --text.")
    chosen, key = column_and_key(choices.labels, table.names())
    tags = free.take_chosen(chosen, "--labels") if isinstance(table, CellTable) else None
    roles.group = free.take_one(choices.group, "--group")
    roles.images = free.take_one(choices.images, "--images")
    if choices.image_encoder is not None and roles.images is None:
        raise InputError("--image-encoder needs --images, the column that names the pictures.")
    if roles.images and not isinstance(table, CellTable):
        raise _error(table, "a file of matrices can't name pictures. Leave --images out.")

    # 2. The annotator and the id.
    roles.annotator = free.take_one(choices.annotator, "--annotator")
    roles.annotator = roles.annotator or free.take_first(free.named(names.ANNOTATOR))
    roles.id = free.take_one(choices.id, "--id") or free.take_first(filter(None, [table.roles.id]))
    roles.id = roles.id or guess_id(survey, free, texts or [])

    # 3. A file of matrices knows its own labels and numbers, and may have a text beside them.
    if not isinstance(table, CellTable):
        if choices.separator is not None:
            raise InputError(f"{table.file.path} holds a matrix of labels. Leave --separator out.")
        if choices.labels is None or len(choices.labels):
            roles.tags = MatrixTags(table, choices.labels, "--labels", choices.unassessed)
            free.take(roles.tags.columns)
        roles.texts = free.take(_plain_texts(survey, free)) if texts is None else texts
        return roles

    # 4. The numbers that a saved model needs.
    if choices.numbers is not None:
        needed = [name if name in table.columns else column_of(name) for name in choices.numbers]
        texts, roles.numbers = [], free.take_chosen(needed, "the model's features") or []

    # 5. Tags in one column, then the text, then tags in a column a label, and last the numbers.
    if tags is None:
        tags = free.take(free.among(table.roles.labels) or _guess_tags(survey, free, roles)) or None
    if texts is None:
        marked, plain = free.among(table.roles.text), _plain_texts(survey, free)
        # A label may be called "question", and hold the words yes and no.
        flags = _flags(survey, free) if tags is None else []
        texts = marked or _guess_texts(survey, free, plain, flags if len(flags) > 1 else [])
        if not marked and texts != plain:
            numbers = [] if plain else guess_numbers(survey, free)
            roles.first_release = ColumnRoles(id=roles.id, texts=plain, numbers=numbers)
        free.take(texts)
    if tags is None:
        has_features = bool(texts or roles.numbers or roles.images)
        tags = free.take(_guess_flags(survey, free, beside_text=has_features))
    if not texts and not roles.images and choices.numbers is None:
        roles.numbers = _without_gaps(table, free.take(guess_numbers(survey, free)), roles)

    roles.texts = texts
    roles.tags = read_tags(table, tags, choices, key) if tags else None
    roles.number_style = NumberStyle.of(survey.tables, roles.numbers) if roles.numbers else None
    return roles


class FreeColumns:
    """The columns that have no role yet."""

    def __init__(self, table: Table) -> None:
        self._table, self.names = table, list(table.columns)

    def among(self, columns: list[str] | None) -> list[str]:
        free = set(self.names)
        return [column for column in columns or [] if column in free]

    def named(self, pattern: re.Pattern[str]) -> list[str]:
        return [c for c in named(pattern, self.names) if not named(names.REFERENCE, [c])]

    def guessable(self) -> list[str]:
        """Those that may get a role for their contents alone."""
        barred = (names.REFERENCE, names.BOOKKEEPING, names.ID)
        return [c for c in self.names if not any(named(pattern, [c]) for pattern in barred)]

    def take(self, columns: list[str]) -> list[str]:
        taken = set(columns)
        self.names = [column for column in self.names if column not in taken]
        return columns

    def take_first(self, columns: Iterable[str]) -> str | None:
        return next(iter(self.take(list(islice(columns, 1)))), None)

    def take_chosen(self, selection: Selection, option: str) -> list[str] | None:
        if selection is None:
            return None
        chosen, free = self._matching(selection, option), set(self.names)
        for column in (column for column in chosen if column not in free):
            raise _error(self._table, f"column {column!r} is named for two roles. Name it once.")
        return self.take(chosen)

    def take_one(self, selection: str | None, option: str) -> str | None:
        """The one column that an option names. It may have another role too."""
        chosen = [] if selection is None else self._matching(selection, option)
        if len(chosen) > 1:
            raise _error(self._table, f"{option} matches {listed(chosen)}. Name one column.")
        return self.take_first(chosen)

    def _matching(self, selection: Selection, option: str) -> list[str]:
        try:
            return matching(selection, list(self._table.columns), option, self._table.file.path)
        except InputError as error:  # The notes tell of a header or a sheet that was guessed.
            raise InputError(" ".join([str(error), *self._table.notes])) from None


def guess_id(survey: Survey, free: FreeColumns, texts: Sequence[str] = ()) -> str | None:
    """A column that serves as text can be the id too."""
    ids = named(names.ID, texts) + free.named(names.ID)
    exact = (column for column in ids if names.plain(column) == "id")
    unique = filter(survey.has_no_value_twice, ids)
    return free.take_first(chain(exact, unique, named(names.SURE_ID, ids)))


def _guess_tags(survey: Survey, free: FreeColumns, roles: ColumnRoles) -> list[str]:
    """The columns that name each row's tags, or none if each label may have a column of its own.

    A column with a usual name comes first, unless it has one tag a row and another has lists.
    """
    table = survey.table
    if len(wrapped := list(filter(survey.holds_choices, free.guessable()))) == 1:
        return wrapped
    by_name, rank = _named_as_tags(survey, free)
    if by_name == free.named(names.TAG_SLOT) != []:
        return by_name
    if len(by_name) > 1:
        return _the_one(table, list(filter(survey.holds_several_tags, by_name)) or by_name)
    if by_name and rank == 0:
        return by_name

    # The other columns whose cells look like tags, and those of them that are named like tags.
    texts, flags = _plain_texts(survey, free), _flags(survey, free)
    taken = {*by_name, *flags, *named(names.NOT_TAGS, free.names), *free.named(names.TEXT)}
    others = [column for column in free.guessable() if column not in taken]
    tag_like = set(named(names.TAG_LIKE, others))
    most = {column: survey.tags_a_row(column, is_named=column in tag_like) for column in others}
    lists = [column for column in others if most[column] > 1]
    named_lists = [column for column in lists if column in tag_like]

    if by_name or flags:
        first = by_name or flags
        # Against a weak name or a lone flag, any list counts, but not the text in disguise.
        is_weak = rank > 1 if by_name else len(flags) == 1
        rivals = named_lists or [column for column in lists if is_weak and column not in texts]
        if len(first) == len(rivals) == 1 and _hides(
            survey, first[0], rivals[0], bool(named_lists)
        ):
            by_name, rivals = rivals, first
        if rivals:
            roles.notes.append(
                f"There may also be tags in {listed(rivals)}. To use those, name the column with "
                "--labels."
            )
        return by_name
    singles = [column for column in others if most[column] and column not in texts]
    is_only_one = len(set(free.guessable()) - set(texts)) == 1
    singles = [column for column in singles if column in tag_like or is_only_one]
    found = _the_one(table, named_lists or lists or _vectors(survey, others) or singles)
    if found:
        roles.notes.append(
            f"{listed(found)} was taken as the tags because its cells look like tags. "
            "To use another column, name it with --labels."
        )
    return found


def _hides(survey: Survey, single: str, lists: str, is_named: bool) -> bool:
    """Whether `single` has one tag a row, and `lists` is more likely meant.

    Its tags must recur. Without a name that suggests tags, it must also have more of them.
    """
    own, other = survey.uses_of_tags(single), survey.uses_of_tags(lists)
    is_likelier = 2 * len(other) <= other.total() and (is_named or len(other) >= len(own))
    return is_likelier and not survey.holds_several_tags(single)


def _named_as_tags(survey: Survey, free: FreeColumns) -> tuple[list[str], int]:
    """The columns with the most usual name for tags, and that name's place in `names.TAGS`."""
    slots, empty = free.named(names.TAG_SLOT), list[str]()
    for rank, pattern in enumerate(names.TAGS):
        found = free.named(pattern)
        filled = [column for column in found if column in survey.filled]
        # A 0/1 column named "class" among other such columns is one label of many.
        if filled and not (are_flags(survey.table, filled) and len(_flags(survey, free)) > 1):
            return filled, rank
        if len(slots) > 1 and rank == 1:
            return slots, rank
        empty = empty or ([] if filled else found[:1])
    return ([] if _flags(survey, free) else empty), 0


def _the_one(table: Table, columns: list[str]) -> list[str]:
    if len(columns) > 1:
        raise _error(table, f"{listed(columns)} could each hold the tags. Name one with --labels.")
    return columns


def _vectors(survey: Survey, columns: list[str]) -> list[str]:
    return [c for c in named(names.TAG_LIKE, columns) if vectors_in(survey.sample[c])]


def _plain_texts(survey: Survey, free: FreeColumns) -> list[str]:
    """The columns of strings with a usual name for a text, or else the longest column of prose.

    Stored decisions rest on this guess (see `first_release`), so it must never change.
    """
    if found := list(filter(survey.holds_strings, free.named(names.TEXT))):
        return found
    prose = filter(survey.holds_prose, filter(survey.holds_strings, free.guessable()))
    return sorted(prose, key=survey.length, reverse=True)[:1]


def _guess_texts(
    survey: Survey, free: FreeColumns, plain: list[str], flags: list[str]
) -> list[str]:
    """The `plain` guess, without what adds nothing, and with any prose that a title would hide."""
    texts = [column for column in plain if survey.holds_text(column) and column not in flags]
    # An inner key such as slots.day.text may only quote a part of the row's own text.
    outer = [column for column in texts if "." not in column]
    texts = [c for c in texts if c in outer or not any(survey.repeats(c, o) for o in outer)]
    bodies = [column for column in texts if not named(names.HEADING, [column])]
    if any(names.plain(column) == "text" for column in bodies):
        return texts

    others = [column for column in free.guessable() if column not in plain]
    # Beside a sentence, its tokens would only repeat it.
    in_parts = named(names.TEXT, others) + ([] if bodies else named(names.TEXT_IN_PARTS, others))
    longer = list(filter(survey.holds_text_in_parts, in_parts))
    n_sampled = len(next(iter(survey.sample.values())))
    if not any(2 * sum(map(bool, survey.texts(column))) >= n_sampled for column in bodies):
        barred = {*named(names.NOT_TAGS, others), *named(names.TAG_LIKE, others)}
        others = [column for column in others if column not in barred]
        longer += filter(survey.holds_passages, others)
        if not texts and not longer:  # A list of words under any name is better than no text.
            longer += filter(survey.holds_prose, filter(survey.holds_text_in_parts, others))
    longest = sorted(longer, key=survey.length, reverse=True)[:1]
    if sum(map(survey.length, longest)) > sum(map(survey.length, texts)):
        texts += longest
    # With nothing better, an empty text column leads to a message that names it.
    return [column for column in free.names if column in (texts or plain)]


def _guess_flags(survey: Survey, free: FreeColumns, *, beside_text: bool) -> list[str]:
    table, flags = survey.table, _flags(survey, free)
    if not flags or isinstance(table, FolderTable):  # There, `draft: true` is no label.
        raise _error(
            table,
            f"found no tags among the columns {listed(table.columns, 12)}. "
            "Name the tag column, or a file of tags beside a file of texts, with --labels.",
        )
    if not beside_text:
        is_flag = set(flags)
        in_order = [c for c in free.guessable() if c in is_flag or survey.holds_numbers(c)]
        if flags not in (in_order[: len(flags)], in_order[-len(flags) :]):
            raise _error(
                table,
                f"can't tell the labels from the features: {listed(flags)} all hold yes or "
                "no. Name the labels, as in --labels a,b or --labels first..last.",
            )
    return flags


def _flags(survey: Survey, free: FreeColumns) -> list[str]:
    """The yes/no columns. Among them, `clean` is a label and `true_billing` is a reference."""
    flags = set(filter(survey.holds_flags, free.guessable()))
    if len(flags) > 1:
        flags.update(c for c in names.labels_named_as_truth(free.names) if survey.holds_flags(c))
    return [column for column in free.names if column in flags]


def guess_numbers(survey: Survey, free: FreeColumns) -> list[str]:
    return list(filter(survey.holds_numbers, free.guessable()))


def _without_gaps(table: Table, columns: list[str], roles: ColumnRoles) -> list[str]:
    """A file of ids and tags may have counts beside them, which nobody meant as features."""
    if roles.id is None or len(columns) > _MOST_SIDE_COLUMNS:
        return columns
    if gapped := [column for column in columns if are_counts_with_gaps(table.columns[column])]:
        roles.notes.append(f"The counts in {listed(gapped)} have gaps, so they aren't features.")
    return [column for column in columns if column not in gapped]


def read_tags(
    table: CellTable,
    columns: list[str],
    choices: Choices,
    key: str | None,
    like: Tags | None = None,
) -> Tags:
    """The tags in their layout: 0/1 vectors, a column a label, or lists of names.

    With `like`, the table is a piece of some data, and is read as those tags of it were.
    """
    table = table if isinstance(table, FolderTable) else with_plain_tags(table, columns)
    path, roles = table.file.path, table.roles
    tags: Tags
    is_one = len(columns) == 1 and key is None
    if isinstance(like, ListColumns):
        tags = ListColumns(table, columns, None, roles.offered, like=like)
    elif isinstance(like, FlagColumns):
        tags = FlagColumns(table, columns, choices.unassessed, like)
    elif vectors := is_one and vectors_in(table.columns[columns[0]], choices.separator):
        tags = VectorColumn(table, columns[0], vectors, choices.unassessed)
    elif (are_flags(table, columns) and roles.separator is None) or _are_scores(table, columns):
        if choices.separator is not None:
            raise InputError(f"{path} has one column for each label. Leave --separator out.")
        tags = FlagColumns(table, columns, choices.unassessed)
    else:
        if choices.unassessed is not None:
            raise InputError(f"{path} has its tags in lists. Leave --unassessed out.")
        if isinstance(table, FolderTable):
            tags = FolderTags(table, columns, choices.separator)
        else:
            separator = choices.separator or roles.separator
            tags = ListColumns(table, columns, separator, roles.offered, key)
    if like is None and not tags.labels.given.nnz and not tags.labels.unassessed.nnz:
        for message in tags.unread.values():
            raise InputError(message)
        raise InputError(
            f"{path}: no row has a tag in {listed(columns)}. Name the right column with --labels."
        )
    if roles.assessed_labels is not None and columns == roles.labels:
        limits.check_expansion(path, table.file.size, 5 * len(table) * len(tags.labels.names))
        tags.labels = tags.labels.assessed_only(roles.assessed_labels)
    n_blank = len(roles.unassessed_rows) * len(tags.labels.names)
    limits.check_expansion(path, table.file.size, 5 * n_blank)
    if roles.unassessed_rows:
        tags.labels = tags.labels.without_rows(roles.unassessed_rows)
        tags.notes.insert(0, f"Left out as not assessed: {roles.unassessed_are}.")
    tags.labels = tags.labels.without_rows(list(tags.unread))
    return tags


def _are_scores(table: Table, columns: list[str]) -> bool:
    """Columns of vote counts or shares, which must be refused, and not read as names of tags."""
    if len(columns) < 2 or named(names.TAG_SLOT, columns):
        return False
    if not all(looks_numeric(table.columns[column]) for column in columns):
        return False
    rows = zip(*(map(cell_text, table.columns[column]) for column in columns), strict=True)
    filled = (list(filter(None, row)) for row in rows)
    return any(len(set(row)) < len(row) or any(0 < number_in(c) < 1 for c in row) for row in filled)


def _error(table: Table, problem: str) -> InputError:
    return InputError(f"{table.file.path}: {problem}")
