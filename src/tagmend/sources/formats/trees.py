"""Chooses the rows of a JSON, YAML or TOML file, and tells what that leaves out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from tagmend.errors import InputError
from tagmend.sources.column_names import plain
from tagmend.sources.formats.tree_places import (
    ANY_DEPTH,
    EVERY,
    NAMED_TAGS,
    WHOLE_FILE,
    Place,
    Record,
    Route,
    place_at,
    places_in,
    sign_of_tags,
)
from tagmend.wording import counted, listed

_MOST_NOTES = 4
_TAG_ID = re.compile(r"(tag|label|category|topic|term|keyword)_ids?")


@dataclass(frozen=True)
class FoundRows:
    place: Place
    places: list[Place]  # All that could hold rows, the likeliest first.

    @cached_property
    def key_column(self) -> str | None:
        """The name for the rows' keys, where they are the values of a mapping."""
        if not all(isinstance(route[-1], str) for route, _ in self.place.rows):
            return None
        taken = {key for _, record in self.place.rows for key in record}
        name = "key"
        while name in taken:
            name = f"_{name}"
        return name

    def records(self) -> Iterator[tuple[Route, Record]]:
        for route, record in self.place.rows:
            yield route, {self.key_column: route[-1], **record} if self.key_column else record

    def notes(self) -> list[str]:
        place = self.place
        if place.is_of_lists:
            return ["Each key is taken for a row, and its list for that row's tags."]
        notes = []
        if strays := [route for route, value in place.members if type(value) is not dict]:
            paths = listed((".".join(map(str, route)) for route in strays), 3)
            notes.append(f"Left out {counted(len(strays), 'value')} without keys: {paths}.")

        taken = {route for route, _ in place.rows}
        keys = {key for record in place.sample for key in record}
        for other in self.places:
            left = Place(other.steps, [row for row in other.rows if row[0] not in taken])
            rows = f"{counted(len(left.rows), 'row')} at {left.path!r}"
            is_beside = left.rows and left.steps[:-1] == place.steps[:-1]
            if left.sign_of_tags == NAMED_TAGS:
                notes.append(
                    f"There are also tags in {rows}. To read those, add --rows {left.path!r}."
                )
            elif is_beside and all(record.keys() <= keys for record in left.sample):
                notes.append(f"Left out {rows}, which look alike but have no tags.")
        return notes[:_MOST_NOTES]


def find_rows(
    path: Path, root: Any, chosen: str | None = None, usual: str | None = None
) -> FoundRows | None:
    """The rows at the `chosen` place, or at the `usual` one, or else at the likeliest, if any."""
    places = places_in(root)
    if (wanted := usual if chosen is None else chosen) is not None:
        place = place_at(root, wanted)
        if place.rows:
            return FoundRows(place, places)
    if chosen is not None:
        found = f" There are rows at {listed(place.path for place in places)}." if places else ""
        raise InputError(f"{path}: --rows {chosen!r} leads to no list or mapping of rows.{found}")
    if not places:
        whole = place_at(root, WHOLE_FILE)
        return FoundRows(whole, places) if whole.is_of_lists else None
    place = _likeliest(root, places)
    if place.sign_of_tags < NAMED_TAGS:
        _refuse_tags_in_another_table(path, places)
    return FoundRows(place, places)


def holds_rows(path: Path, root: Any) -> bool:
    """Whether a file that could be one row, such as a page, is rather a collection of them."""
    if type(root) is list:
        return True
    found = find_rows(path, root)
    if found is None:
        return False
    own = {key: value for key, value in root.items() if type(value) is not dict}
    return found.place.sign_of_tags == NAMED_TAGS or sign_of_tags(own) < NAMED_TAGS


def refuse_without_rows(path: Path, root: Any) -> NoReturn:
    values = list(root.values()) if type(root) is dict else []
    if values and all(type(value) in (list, dict) and value for value in values):
        raise InputError(
            f"{path}: this is a single object that holds whole columns, or other values than rows. "
            "Save one object for each row, as pandas does with orient='records'."
        )
    kinds: dict[type, str] = {dict: "a single object", list: "a list of plain values"}
    kind = kinds.get(type(root), "one value")
    raise InputError(
        f"{path}: this file holds {kind}, and no list or mapping of entries with a text and tags. "
        "If the rows are in it, say where with --rows. If each row is a file, name their folder."
    )


def _likeliest(root: Any, places: list[Place]) -> Place:
    best = places[0]
    whole = next((place for place in places if not place.steps), None)
    # The entries of a list are the rows, unless they are only groups of tagged entries.
    if (
        type(root) is list
        and whole
        and (whole.sign_of_tags == NAMED_TAGS or best.sign_of_tags < NAMED_TAGS)
    ):
        return whole
    # In folders within folders, tagged rows stand under one key at several depths.
    key = best.steps[-1] if best.steps else EVERY
    tagged = [p for p in places if p.steps[-1:] == (key,) and p.sign_of_tags == NAMED_TAGS]
    if key != EVERY and len(tagged) > 1 and any(place.steps.count(key) > 1 for place in tagged):
        return place_at(root, f"{ANY_DEPTH}.{key}")
    return best


def _refuse_tags_in_another_table(path: Path, places: list[Place]) -> None:
    """As in the exports of Ghost and of COCO, where a third list links the rows to their tags."""
    for links in places:
        ids = [key for key in map(plain, links.sample[0]) if key.endswith("_id")]
        lists = {p.steps[-1] for p in places if p.steps and p.steps[:-1] == links.steps[:-1]}
        if len(ids) < 2 or len(lists) < 3 or not any(map(_TAG_ID.fullmatch, ids)):
            continue
        kind = "an export of several tables"
        remedy = "Export one list of rows that each name their tags, as CSV or JSON."
        if "posts_tags" in lists:
            kind = "a Ghost export"
        elif lists >= {"images", "annotations", "categories"}:
            kind = "a COCO file"
            remedy = "Save a CSV file with a row for each picture, its path and its categories."
        raise InputError(
            f"{path}: this is {kind}, whose tags are in a separate table ({links.path!r}). "
            f"tagmend doesn't join tables. {remedy}"
        )
