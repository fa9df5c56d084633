"""A random sample of whole rows, for a person to give their true tags."""

import os
from collections import defaultdict
from collections.abc import Iterator
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tagmend.arrays import Array
from tagmend.data.dataset import Dataset, name_of
from tagmend.data.labels import Labels, from_tag_names, tag_key
from tagmend.data.tag_cells import NO_TAGS
from tagmend.decisions.keys import parse_key, row_keys
from tagmend.decisions.label_matching import as_number, is_shortest
from tagmend.decisions.table import present_tags, row_details
from tagmend.errors import InputError, warn
from tagmend.sources.formats import read_table
from tagmend.sources.formats.table import cell_text
from tagmend.sources.reading import read
from tagmend.sources.source import as_first_release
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
    rows_with = defaultdict(list)
    for version in (v for v in (data, as_first_release(data)) if v is not None):
        for row, key in enumerate(row_keys(version, range(len(data)))):
            rows_with[key].append(row)
    known = {tag_key(name) for name in data.label_names}
    name = str(checked) if isinstance(checked, str | os.PathLike) else "The checked table"
    rows, tags, waiting, skipped = [], [], 0, 0
    for place, key, given, answer in _lines(name, checked):
        if not answer:
            waiting += 1
            continue
        row_key = parse_key(key.casefold()).row_key
        if row_key not in rows_with:
            raise InputError(
                f"{place} is no row of {name_of(data)}. Use the file that the sample was drawn "
                "from, with the same --text, --images and --id."
            )
        skipped, waiting = skipped + waiting, 0
        rows.append(rows_with[row_key][0])
        is_same = answer.casefold() == SAME and SAME not in known
        if is_same and (number := as_number(given)) is not None:
            # A spreadsheet saves a row's only tag as 1.1 where the data has 1.10.
            own = present_tags(data, rows_with[row_key])
            if given not in own:
                given = next((tag for tag in own if as_number(tag) == number), given)
        elif not is_same and isinstance(checked, str | os.PathLike):
            _check_number(place, answer, data.label_names)
        tags.append(_split(given if is_same else answer, known))
    if not rows:
        raise InputError(
            f"{name} has no checked row. Under {ANSWER!r}, type each row's true tags as 'a; b', "
            f"{SAME} if its tags are right, or {NO_TAGS} if it has none."
        )
    if skipped:
        warn(f"{name} skips {counted(skipped, 'row')}. If those are the hard ones, scores flatter.")
    return np.array(rows), from_tag_names(tags)[0]


def _lines(name: str, checked: Any) -> Iterator[tuple[str, ...]]:
    if isinstance(checked, str | os.PathLike):
        table = read_table(Path(checked))
        columns, places = dict(table.columns), list(map(table.place, range(len(table))))
    else:
        columns = {str(c): checked[c].to_list() for c in getattr(checked, "columns", [])}
        places = [f"{name}, row {n}" for n in range(len(columns.get("key", [])))]
    needed = ("key", "tags", ANSWER)
    if not columns.keys() >= set(needed):
        raise InputError(
            f"{name} lacks the columns key, tags and {ANSWER}. Draw rows with 'compare --sample'. "
            "An audit's decisions can't be scored on, since tagmend chose those cells."
        )
    return zip(places, *(map(cell_text, columns[column]) for column in needed), strict=True)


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
