"""Gives each column of a table its role, in one pass.

An option comes first, then what the format itself marks, and then a guess. A guess goes by the
column's name (`column_names`) and by what it holds (`survey`).
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from tagmend.data import limits
from tagmend.data.labels import Untagged
from tagmend.data.numbers import number_in
from tagmend.errors import InputError
from tagmend.sources import column_names as names
from tagmend.sources.column_names import Selection, column_and_key, matching, named
from tagmend.sources.columns import close_calls
from tagmend.sources.columns.free_columns import FreeColumns
from tagmend.sources.columns.numbers import (
    NumberStyle,
    are_counts_with_gaps,
    column_of,
    looks_numeric,
)
from tagmend.sources.columns.splits import guess_split
from tagmend.sources.columns.survey import Survey
from tagmend.sources.columns.tag_guess import flag_columns, guess_flags, guess_tags
from tagmend.sources.columns.texts import guess_texts, plain_texts, texts_with_passages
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
    split: str | None = None
    ignore: Selection = None
    separator: str | None = None
    unassessed: str | None = None
    untagged: Untagged = "empty"
    numbers: Sequence[str] | None = None  # The numeric features that a saved model needs.
    may_lack_tags: bool = False  # It may be that none of a few new rows has a tag yet.


@dataclass
class ColumnRoles:
    """The roles are settled once for all the pieces of a file. Tags need the file whole."""

    id: str | None = None
    group: str | None = None
    annotator: str | None = None
    split: str | None = None
    ignored: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    images: str | None = None
    numbers: list[str] = field(default_factory=list)
    number_style: NumberStyle | None = None
    tags: Tags | None = None
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # What may have been misread.
    # Earlier releases guessed other features for some files, and made the rows' keys from those.
    earlier: list["ColumnRoles"] = field(default_factory=list)


def assign_roles(survey: Survey, choices: Choices) -> ColumnRoles:
    table = survey.table
    if not any(survey.sizes):
        raise table.refusal(" ".join(["the file has no rows. Check the export.", *table.notes]))
    free, roles = FreeColumns(table), ColumnRoles(notes=table.notes)

    # 1. The columns that the options name.
    roles.ignored = free.take(matching(choices.ignore, table.names(), "--ignore", table.file.path))
    texts = free.take_chosen(choices.text, "--text")
    for column in named(names.REFERENCE_TAGS, texts or []):
        raise table.refusal(f"{column!r} would leak the true tags. Leave it out of --text.")
    chosen, key = column_and_key(choices.labels, table.names())
    tags = free.take_chosen(chosen, "--labels") if isinstance(table, CellTable) else None
    roles.group = free.take_one(choices.group, "--group")
    roles.split = free.take_one(choices.split, "--split")
    roles.images = free.take_one(choices.images, "--images")
    if choices.image_encoder is not None and roles.images is None:
        raise InputError("--image-encoder needs --images, the column that names the pictures.")
    if roles.images and not isinstance(table, CellTable):
        raise table.refusal("a file of matrices can't name pictures. Leave --images out.")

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
        roles.texts = free.take(plain_texts(survey, free)) if texts is None else texts
        return roles

    # 4. The numbers that a saved model needs.
    if choices.numbers is not None:
        needed = [name if name in table.columns else column_of(name) for name in choices.numbers]
        texts, roles.numbers = [], free.take_chosen(needed, "the model's features") or []

    # 5. Tags in one column, then the text, then tags in a column a label, and last the numbers.
    if tags is None:
        tags = (
            free.take(free.among(table.roles.labels) or guess_tags(survey, free, roles.notes))
            or None
        )
    if texts is None:
        texts = free.among(table.roles.text) or _guess_texts(survey, free, roles, tags is None)
        free.take(texts)
    if tags is None:
        has_features = bool(texts or roles.numbers or roles.images)
        tags = free.take(guess_flags(survey, free, beside_text=has_features))
        if (len(tags) == 1 or tags == named(names.STATUS, tags)) and texts and free.guessable():
            roles.doubts.append(
                f"Found no list of tags, so took the yes or no of {listed(tags)} for labels. If "
                "that is meant, or if the tags are elsewhere, name their column with --labels."
            )
    if not texts and not roles.images and choices.numbers is None:
        roles.numbers = _without_gaps(table, free.take(guess_numbers(survey, free)), roles)

    roles.texts = table.with_repeats(texts)
    roles.tags = read_tags(table, table.with_repeats(tags), choices, key) if tags else None
    roles.number_style = NumberStyle.of(survey.tables, roles.numbers) if roles.numbers else None
    roles.split = roles.split or free.take_first(filter(None, [guess_split(survey, free.names)]))
    if tags:
        roles.notes += _close_calls(survey, free, roles, choices)
    return roles


def _guess_texts(
    survey: Survey, free: FreeColumns, roles: ColumnRoles, may_have_flags: bool
) -> list[str]:
    """Also notes in `roles` where earlier releases guessed otherwise."""
    # A label may be called "question", and hold the words yes and no.
    flags = flag_columns(survey, free) if may_have_flags else []
    flags = flags if len(flags) > 1 else []
    texts = guess_texts(survey, free, flags)
    seen = [texts]
    for earlier in (
        texts_with_passages(survey, free, flags, survey.length),
        plain_texts(survey, free),
    ):
        if earlier not in seen:
            seen.append(earlier)
            numbers = [] if earlier else guess_numbers(survey, free)
            roles.earlier.append(ColumnRoles(id=roles.id, texts=earlier, numbers=numbers))
    return texts


def _close_calls(
    survey: Survey, free: FreeColumns, roles: ColumnRoles, choices: Choices
) -> list[str]:
    """Notes on the columns that came close to a role which the user left to a guess."""
    assert roles.tags is not None
    unused = [column for column in free.guessable() if column in survey.filled]
    others = close_calls.other_tags(survey, unused, roles.tags.columns)
    notes: list[str] = []
    if choices.labels is None and survey.table.roles.writable is None:
        notes += close_calls.notes_on_tags(survey, others, roles.tags.columns)
    if choices.text is None and not roles.images:
        unused = [column for column in unused if column not in others]
        notes += close_calls.notes_on_texts(survey, unused, roles.texts)
        # Beside a text, a picture is seldom more than a logo.
        if not roles.texts:
            notes += close_calls.notes_on_pictures(survey, [*filter(None, [roles.id]), *free.names])
    return notes


def guess_id(survey: Survey, free: FreeColumns, texts: Sequence[str] = ()) -> str | None:
    """A column that serves as text can be the id too."""
    ids = named(names.ID, texts) + free.named(names.ID)
    exact = (column for column in ids if names.plain(column) == "id")
    unique = filter(survey.has_no_value_twice, ids)
    return free.take_first(chain(exact, unique, named(names.SURE_ID, ids)))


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
    if choices.separator is None:
        table = table.with_tag_lists(columns)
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
        if repeated := roles.repeats.keys() & columns:
            problem = (
                f"the header repeats {listed(sorted(repeated))}. Give every label its own name."
            )
            raise table.refusal(problem)
        tags = FlagColumns(table, columns, choices.unassessed)
    else:
        if choices.unassessed is not None:
            raise InputError(f"{path} has its tags in lists. Leave --unassessed out.")
        if isinstance(table, FolderTable):
            tags = FolderTags(table, columns, choices.separator)
        else:
            separator = choices.separator or roles.separator
            tags = ListColumns(table, columns, separator, roles.offered, key)
    tags.unread = {**tags.unread, **roles.unread}
    is_empty = not tags.labels.given.nnz and not tags.labels.unassessed.nnz
    if is_empty and like is None and not choices.may_lack_tags:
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
