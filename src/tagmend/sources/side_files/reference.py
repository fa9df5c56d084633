"""Reference tags, against which a data set's given tags are compared."""

import fnmatch
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tagmend.data.dataset import Reference
from tagmend.data.labels import UNKNOWN_TAG, Labels, tag_key
from tagmend.data.tag_cells import NO_TAGS
from tagmend.errors import InputError, warn
from tagmend.sources.column_names import REFERENCE, REFERENCE_AFFIX, matching, named
from tagmend.sources.columns.roles import Choices, assign_roles
from tagmend.sources.columns.survey import Survey
from tagmend.sources.folders.listing import is_pattern
from tagmend.sources.formats import AnyTable
from tagmend.sources.formats.exports import with_plain_tags
from tagmend.sources.formats.matrices.variables import VariableTable
from tagmend.sources.formats.matrix_table import MatrixTable
from tagmend.sources.formats.table import TRUE_LABELS, cell_text
from tagmend.sources.side_files.joining import ABSENT, Join
from tagmend.sources.tags.base import MatrixTags, Tags
from tagmend.sources.tags.flag_columns import FlagColumns, are_flags
from tagmend.sources.tags.list_columns import ListColumns
from tagmend.sources.tags.vector_column import VectorColumn, vectors_in
from tagmend.wording import counted, listed


def reference_tags(
    table: AnyTable,
    id_column: str | None,
    given: Tags | None,
    reference: Reference,
    label_names: list[str],
) -> Labels:
    """The tags in a column or columns of `table`, or in another file.

    A row without a reference (null, a missing key or id, `?`) is not assessed. An empty cell
    means "no tags", unless most cells are empty or some spell that out as `[]`.
    """
    if isinstance(reference, str | os.PathLike):
        reference = [os.fspath(reference)]
    if path := _file_meant(table, reference):
        return _in_file(Join(path, table, id_column, partial=True), label_names)
    names = matching(reference, table.names(), "--reference", table.file.path)
    if given and set(names) & set(given.columns):
        raise InputError(
            f"{table.file.path}: {listed(names)} holds the given tags. Name another reference."
        )
    return _in_columns(table, names, label_names)


def reference_beside(path: Path) -> Path:
    """Where the original tags are kept for a format that has no room for them."""
    path = path if path.name else path.absolute()  # The folder "." has none.
    return path.with_name(f"{path.name}.{TRUE_LABELS}.jsonl")


def _file_meant(table: AnyTable, reference: Sequence[str]) -> Path | None:
    if len(reference) != 1 or reference[0] in table.names():
        return None
    path = reference_beside(table.file.path) if reference[0] == TRUE_LABELS else Path(reference[0])
    # A pattern such as true_* means columns if it can, and files only if it has a path's signs.
    if is_pattern(path) and not fnmatch.filter(table.names(), reference[0]):
        return path if path.suffix or len(path.parts) > 1 else None
    return path if os.path.exists(path) else None  # noqa: PTH110 (a long pattern isn't an error)


def _in_file(join: Join, label_names: list[str]) -> Labels:
    other, rows = join.other, join.rows
    references = named(REFERENCE, other.names())
    if references and not set(references) <= set(label_names):  # A label may be called "clean".
        labels = _in_columns(other, references, label_names)
    else:
        tags = assign_roles(Survey([other]), Choices(text=[], numbers=[])).tags
        assert tags is not None  # Guessing finds tags, or says that there are none.
        labels = tags.labels
    numbered = labels.names == [str(column) for column in range(len(label_names))]
    if numbered and isinstance(other, VariableTable):  # A bare matrix has the labels' order.
        labels = replace(labels, names=label_names)
    moved = labels.in_rows(rows)
    moved = moved.in_columns([*label_names, *moved.outside(label_names)])
    return moved.without_rows(np.flatnonzero(rows == ABSENT).tolist())


def _in_columns(table: AnyTable, names: list[str], label_names: list[str]) -> Labels:
    if isinstance(table, MatrixTable):
        labels = MatrixTags(table, names, "--reference").labels
        # Attributes are single labels, with names of their own; a variable holds them all.
        return _by_name(table, labels, label_names) if labels.names == names else labels
    table = with_plain_tags(replace(table, roles=replace(table.roles, unassessed_rows=[])), names)
    if len(names) == 1 and (vectors := vectors_in(table.columns[names[0]])):
        labels = VectorColumn(table, names[0], vectors, None).labels
        # Like a bare matrix, a vector has the order of the labels.
        return replace(labels, names=label_names) if vectors.width == len(label_names) else labels
    if are_flags(table, names) and names != [TRUE_LABELS]:
        return _by_name(table, FlagColumns(table, names, None).labels, label_names)
    cells = list(zip(*(table.columns[name] for name in names), strict=True))
    texts = ["".join(map(cell_text, row)) for row in cells]
    unchecked = [
        row
        for row, text in enumerate(texts)
        if text == UNKNOWN_TAG or (table.holds_lists and all(c is None for c in cells[row]))
    ]
    if empty := sorted({row for row, text in enumerate(texts) if not text} - set(unchecked)):
        mostly_empty = 2 * texts.count("") > len(texts)
        spot_check = UNKNOWN_TAG not in texts and (NO_TAGS in texts or mostly_empty)
        unchecked += empty if spot_check else []
        warn(
            f"{table.file.path}: {counted(len(empty), 'empty cell')} in {listed(names)} "
            f"taken as {'not checked' if spot_check else 'having no tags'}. To be explicit, "
            f"write {NO_TAGS} for no tags and {UNKNOWN_TAG} for not checked."
        )
    skipped = set(unchecked)
    blanked = {
        name: [None if row in skipped else cell for row, cell in enumerate(table.columns[name])]
        for name in names
    }
    labels = ListColumns(replace(table, columns=blanked), names, None, label_names).labels
    return labels.without_rows(sorted({*unchecked, *table.roles.unassessed_rows}))


def _by_name(table: AnyTable, labels: Labels, label_names: list[str]) -> Labels:
    """Columns such as true_billing speak of the label billing, and of no other."""
    names = labels.names
    labels = replace(labels, names=[REFERENCE_AFFIX.sub("", name) for name in names])
    if len(labels.outside(label_names)) == len(names):
        raise InputError(
            f"{table.file.path}: {listed(names)} match none of the labels {listed(label_names)}. "
            f"Name each reference column after its label, as in true_{label_names[0]}."
        )
    covered = {tag_key(name) for name in labels.names}
    labels = labels.in_columns([*label_names, *labels.outside(label_names)])
    unassessed = labels.unassessed.tolil()
    unassessed[:, [j for j, name in enumerate(labels.names) if tag_key(name) not in covered]] = 1
    return replace(labels, unassessed=unassessed.tocsr())
