"""A random sample of whole rows, for a person to give their true tags."""

import os
from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tagmend.arrays import Array
from tagmend.data.dataset import Dataset, name_of
from tagmend.data.labels import Labels, from_tag_names, tag_key
from tagmend.data.tag_cells import NO_TAGS
from tagmend.decisions.facts import Fact
from tagmend.decisions.label_matching import as_number, is_shortest
from tagmend.decisions.lines import Line
from tagmend.decisions.mistakes import check_meant_for
from tagmend.decisions.row_index import RowIndex
from tagmend.decisions.row_matching import match_rows
from tagmend.decisions.table import present_tags, row_details
from tagmend.errors import InputError, warn
from tagmend.sources.formats import read_table
from tagmend.sources.formats.table import cell_text
from tagmend.sources.reading import read
from tagmend.storage.spreadsheets import unguarded
from tagmend.wording import counted, listed

ANSWER = "true_tags"
SAME = "ok"


def sample_to_check(
    data: Dataset | str | os.PathLike[str], n: int = 200, *, random_state: int | None = 0
) -> pl.DataFrame:
    """Draw rows at random for a person to check, so that `compare` has true tags to score on.

    Fill in the column `true_tags`, and pass the table to `compare` as `checked`. Write a row's
    true tags as "a; b", or "ok" if its tags are right, or "[]" if it should have none.

    Args:
        data: a `Dataset`, or a file's path.
        n: the number of rows to draw. At least half of the data must be left to train on.
        random_state: the seed for the draw.
    """
    data = read(data) if isinstance(data, str | os.PathLike) else data
    if not isinstance(data, Dataset):
        raise InputError("The sample is drawn from a file. Pass its path, or what read returned.")
    if not isinstance(n, Integral) or not 0 < n <= len(data) // 2:
        raise InputError(
            f"{name_of(data)} has {counted(len(data), 'row')}, and half must be left to train on. "
            f"Ask for a sample of 1 to {len(data) // 2:,}, not {n!r}."
        )
    rows = np.random.default_rng(random_state).choice(len(data), n, replace=False).tolist()
    table = row_details(data, rows).with_columns(pl.lit("").alias(ANSWER), row=pl.Series(rows))
    return table.select("row", "id", "text", "tags", ANSWER, "key")


def read_checked(data: Dataset, checked: Any) -> tuple[Array, Labels]:
    """The positions of the checked rows, and their true tags."""
    is_file = isinstance(checked, str | os.PathLike)
    name = str(checked) if is_file else "The checked table"
    lines = _lines(name, checked)
    index = RowIndex(data, data)
    matches = match_rows(index, [Line(line.about) for line in lines])
    pairs = list(zip(lines, matches, strict=True))
    placed = [(match.rows[0], line.about) for line, match in pairs if match.rows]
    check_meant_for(index, name, [], placed, [], "")
    known = {tag_key(label) for label in data.label_names}
    rows = []
    tags = []
    for line, match in pairs:
        if not line.answer:
            continue
        place = line.about.place
        if match.doubt:
            raise InputError(f"{place}: {match.doubt}.")
        if not match.rows:
            raise InputError(
                f"{place} is no row of {name_of(data)}. Use the file that the sample was drawn "
                "from, with the same --text, --images and --id."
            )
        rows.append(match.rows[0])
        if line.answer.casefold() == SAME and SAME not in known:
            tags.append(_split(_as_drawn(data, line.about.tags or "", match.rows), known))
            continue
        if is_file:
            _check_number(place, line.answer, data.label_names)
        tags.append(_split(line.answer, known))
    if not rows:
        raise InputError(
            f"{name} has no checked row. Under {ANSWER!r}, type each row's true tags as 'a; b', "
            f"{SAME} if its tags are right, or {NO_TAGS} if it has none."
        )
    last_answered = max(number for number, line in enumerate(lines) if line.answer)
    if skipped := last_answered + 1 - len(rows):
        warn(f"{name} skips {counted(skipped, 'row')}. If those are the hard ones, scores flatter.")
    return np.array(rows), from_tag_names(tags)[0]


class _CheckedLine(NamedTuple):
    about: Fact  # It finds the row, and has no label.
    answer: str


def _lines(name: str, checked: Any) -> list[_CheckedLine]:
    if isinstance(checked, str | os.PathLike):
        table = read_table(Path(checked))
        columns = dict(table.columns)
        place_of = table.place
    else:
        columns = {str(c): checked[c].to_list() for c in getattr(checked, "columns", [])}
        place_of = f"{name}, row {{}}".format
    if not columns.keys() >= {"key", "tags", ANSWER}:
        raise InputError(
            f"{name} lacks the columns key, tags and {ANSWER}. Draw rows with 'compare --sample'. "
            "An audit's decisions can't be scored on, since tagmend chose those cells."
        )
    lines = []
    for number in range(len(columns["key"])):
        cells = defaultdict(str, {c: cell_text(column[number]) for c, column in columns.items()})
        about = Fact(
            key=cells["key"].casefold(),
            id=unguarded(cells["id"]),
            label="",
            has_tag=False,
            had_tag=False,
            row=int(cells["row"]) if cells["row"].isdecimal() else None,
            tags=cells["tags"],
            text=unguarded(cells["text"]),
            place=place_of(number),
        )
        lines.append(_CheckedLine(about, cells[ANSWER]))
    return lines


def _as_drawn(data: Dataset, tags: str, rows: Sequence[int]) -> str:
    """A spreadsheet saves a row's only tag as 1.1 where the data has 1.10."""
    number = as_number(tags)
    own = present_tags(data, rows)
    if number is None or tags in own:
        return tags
    return next((tag for tag in own if as_number(tag) == number), tags)


def _check_number(place: str, typed: str, names: list[str]) -> None:
    number = as_number(typed)
    if number is None or not is_shortest(typed):
        return
    if rivals := [name for name in names if name != typed and as_number(name) == number]:
        raise InputError(
            f"{place}: the tag {typed!r} may be {listed(rivals)}, as a spreadsheet saves it. Write "
            f"the one that you mean with an apostrophe in front, as in '{rivals[0]}."
        )


def _split(cell: str, known: set[str]) -> list[str]:
    """Tags are parted by semicolons, or by commas or spaces where that gives known tags."""
    if tag_key(cell) not in known:
        cell = cell.removeprefix("'")
    for separator in ("\n", "; ", ";", ",", None):
        parts = [part.strip() for part in cell.split(separator) if part.strip()]
        if all(tag_key(part) in known for part in parts):
            return parts
    return [] if cell == NO_TAGS else cell.split(";")
