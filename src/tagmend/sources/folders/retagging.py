"""Writes one document again with other tags, and changes nothing else in it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, product

from tagmend.data.labels import UNKNOWN_TAG, tag_key
from tagmend.errors import InputError, error_at
from tagmend.sources.folders import keys
from tagmend.sources.folders.front_matter import AnySyntax, Parts
from tagmend.sources.folders.inline_tags import Body, InlineTag, can_stand_inline
from tagmend.sources.folders.neighbours import Neighbours
from tagmend.sources.folders.sites import HUGO, JEKYLL, OWN_CODE
from tagmend.sources.folders.strings import TagString
from tagmend.sources.folders.syntax.editing import Unchangeable, with_values
from tagmend.sources.folders.syntax.entries import newline_of
from tagmend.sources.folders.syntax.headers import Header
from tagmend.sources.folders.syntax.yaml_text import YAML
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.folders.tag_keys import Held, name_of
from tagmend.sources.formats.table import Cell

_MOST_PAIRS_COMPARED = 2_500


@dataclass
class _Change:
    """
    Attributes:
        gone: the keys of the tags that go.
        renamed: for some of those, the name that takes their place.
        unplaced: the new tags that stand nowhere yet, in their order.
    """

    gone: set[str]
    renamed: dict[str, str]
    unplaced: dict[str, None]


class Retagger:
    """
    Attributes:
        by_hand: the changes that were left undone, each with its place and its reason.
        undone: the same as cells, each a row and the key of a tag.
    """

    def __init__(
        self,
        table: FolderTable,
        held: list[dict[str, Held]],
        inline: list[list[str]],
        name: Callable[[Cell], str],
        renames: Mapping[str, str],
    ) -> None:
        self.by_hand: dict[str, None] = {}
        self.undone: set[tuple[int, str]] = set()
        self._table = table
        self._held = held
        self._inline = inline
        self._name = name
        self._renames = renames
        self._columns = list(held[0])
        counts = {column: [len(row[column].items) for row in held] for column in self._columns}
        self._neighbours = Neighbours(table, counts)

    def retagged(self, row: int, add: list[str], remove: list[str]) -> bytes:
        document = self._table.documents[row]
        change = self._change(row, add, remove)
        self._leave_inherited(row, change)
        lists = {column: self._renamed(held, change) for column, held in self._held[row].items()}
        parts = document.parts()
        newline = newline_of(parts.text)
        if self._inline[row]:
            parts = self._with_body_changed(row, parts, change)
        if parts.syntax is None and change.unplaced:
            syntax = YAML if document.is_note else self._neighbours.usual_syntax(row)
            parts = parts.with_front_matter(syntax, newline)

        added = defaultdict(list)
        for name in change.unplaced:
            added[self._column_for(row, parts, name)].append(name)
        try:
            for column, items in lists.items():
                held = self._held[row][column]
                new = self._new_items(held, items, added[column], change)
                if new is not None:
                    parts = self._with_key(row, parts, column, new, newline)
        except Unchangeable as error:
            steps = [*(f"add {tag!r}" for tag in add), *(f"remove {tag!r}" for tag in remove)]
            problem = (
                f"{'.'.join(map(str, error.route))!r} can't be changed here so that it gives these "
                "tags and all else stays, as when another key refers to it. Nothing was written. "
                f"Make this change by hand: {', '.join(steps)}."
            )
            raise error_at(document.path, document.line_of(error.route), problem) from None

        mended = document.with_text(parts.text)
        try:
            is_whole = mended.parts().fields == parts.fields
        except InputError:
            is_whole = False
        if not is_whole:
            problem = "the new tags would break the front matter. Make this change by hand."
            raise error_at(document.path, 1, problem)
        return mended.stored

    def _change(self, row: int, add: list[str], remove: list[str]) -> _Change:
        gone = set(map(tag_key, remove))
        if add:  # A ? stays until the file is given a tag.
            gone.add(UNKNOWN_TAG)
        own = chain(self._inline[row], *(held.items for held in self._held[row].values()))
        final = (set(map(self._key, own)) - gone) | set(map(tag_key, add))
        renamed = {
            key: self._renames[key]
            for key in gone
            if key in self._renames and tag_key(self._renames[key]) in final
        }
        return _Change(gone, renamed, dict.fromkeys(add))

    def _leave_inherited(self, row: int, change: _Change) -> None:
        """A tag that many pages get from one file is to be changed in that file."""
        for held in self._held[row].values():
            for item, path in held.inherited:
                key = self._key(item)
                if key in change.renamed:
                    change.unplaced.pop(change.renamed[key], None)
                    self.undone |= {(row, key), (row, tag_key(change.renamed[key]))}
                    step = f"rename {name_of(item)!r} to {change.renamed[key]!r}"
                    self.by_hand[f"{path}: {step}. Pages inherit it from there."] = None
                elif key in change.gone and not held.hides_inherited:
                    self.undone.add((row, key))
                    step = f"remove {name_of(item)!r}, which the page inherits from {path}"
                    self.by_hand[f"{self._table.place(row)}: {step}."] = None

    def _renamed(self, held: Held, change: _Change) -> list[Cell]:
        """A key's items, in which each new name stands where the first of its old ones did.

        Those that go are marked with `...`.
        """
        staying = {key for key in map(self._key, held.items) if key not in change.gone}
        inherited = {self._key(item) for item, _ in held.inherited}
        items = []
        for item in held.items:
            key = self._key(item)
            name = change.renamed.get(key)
            if key not in change.gone:
                items.append(item)
            elif name and (name in change.unplaced or (key in inherited and name not in staying)):
                change.unplaced.pop(name, None)
                has_hash = name_of(item) != self._name(item)
                items.append(f"#{name}" if has_hash else self._item(name, held))
            else:
                items.append(...)
        return items

    def _with_body_changed(self, row: int, parts: Parts, change: _Change) -> Parts:
        body = Body(parts.body)
        in_line = {(tag.line, tag.name) for tag in body.tags}
        names: dict[InlineTag, str | None] = {}
        for tag in body.tags:
            key = tag_key(tag.name)
            name = change.renamed.get(key)
            if key not in change.gone or name == tag.name:
                change.unplaced.pop(tag.name, None)
            elif name and can_stand_inline(name):
                is_repeated = tag.stands_apart and (tag.line, name) in in_line
                names[tag] = None if is_repeated else name
                in_line.add((tag.line, name))
                change.unplaced.pop(name, None)
            elif tag.stands_apart:
                names[tag] = None
            else:
                self.undone.add((row, key))
                place = f"{self._table.place(row)}, line {parts.line_in_body(tag.start)}"
                self.by_hand[f"{place}: remove #{tag.name}, which is part of a sentence."] = None
        return parts.with_body(body.changed(names))

    def _column_for(self, row: int, parts: Parts, name: str) -> str:
        """The key that has this tag elsewhere, in the spelling that the file has or would have."""
        assert parts.syntax is not None
        routes = self._table.routes
        home = keys.family(routes[self._homes.get(tag_key(name), self._columns[0])])
        options = [column for column in self._columns if keys.family(routes[column]) == home]
        held = self._held[row]
        filled = (
            column for column in options if held[column].items or held[column].hides_inherited
        )
        present = (column for column in options if routes[column] in self._table.records[row].cells)
        column = next(chain(filled, present), None)
        return column or self._neighbours.usual_column(row, parts.syntax, options)

    def _new_items(
        self, held: Held, items: list[Cell], added: list[str], change: _Change
    ) -> list[Cell] | None:
        """None if the key stays as it is.

        An added tag takes a removed one's place, since the order may have a meaning.
        """
        if held.hides_inherited:  # The page's own list must repeat those that it keeps.
            inherited = [item for item, _ in held.inherited]
            dropped = change.gone - change.renamed.keys()
            kept = [item for item in inherited if self._key(item) not in dropped]
            if added or kept != inherited:
                return [*kept, *(self._item(name, held) for name in added)]
        if added and not any(map(name_of, held.items)):  # A template leaves such blank items.
            items = []
        free = {k: self._name(held.items[k]) for k, item in enumerate(items) if item is ...}
        places = _places(free, added)
        placed = set(places.values())
        new = [self._item(places[k], held) if k in places else item for k, item in enumerate(items)]
        new += [self._item(name, held) for name in added if name not in placed]
        return None if new == held.items else [item for item in new if item is not ...]

    def _item(self, name: str, held: Held) -> Cell:
        """A tag in the form of the others: a name, a number, or an object that has a name."""
        model = next(filter(None, held.items), None) or self._usual_item
        key = keys.name_key(model)
        known = self._typed_items.get((name, key is not None))
        if known is not None or key is None:
            return name if known is None else known
        # Where an object says more, such as an address, a plain name is allowed beside it.
        return name if "permalink" in model else {key: name}

    def _with_key(
        self, row: int, parts: Parts, column: str, items: list[Cell], newline: str
    ) -> Parts:
        syntax = parts.syntax
        assert syntax is not None
        route = self._table.routes[column]
        habit = self._neighbours.habit(row, syntax, column)
        string = self._as_string(row, syntax, column, items)
        if not isinstance(syntax, Header):
            value = items if string is None else string
            fields = with_values(parts.fields, syntax, {route: value}, habit, newline)
        elif string is None or len(route) > 1:
            raise Unchangeable(route)
        else:
            fields = syntax.with_value(parts.fields, route[0], string, habit.follows, newline)
        return replace(parts, fields=fields)

    def _as_string(self, row: int, syntax: AnySyntax, column: str, items: list[Cell]) -> str | None:
        """The new value, if it is to be a string and no list.

        Hugo, Jekyll and Eleventy each read `a, b` and `a b` in another way, and all read lists
        alike. So a page gets such a string only if its own program is known to split it.
        """
        if isinstance(self._table.columns[column][row], list) or any(map(keys.name_key, items)):
            return None
        names = list(map(name_of, items))
        own = self._held[row][column].string
        own = own if own and own.items else None
        usual = self._usual_string(row, syntax, column)
        if isinstance(syntax, Header):
            return (own or usual or TagString.split("", syntax.separator, syntax)).holding(names)

        route = self._table.routes[column]
        generator = self._table.site.generator
        is_taxonomy = keys.family(route) in keys.TAXONOMIES or generator == HUGO
        if generator == OWN_CODE or not (self._table.documents[row].is_page and is_taxonomy):
            model = own if own and (own.separator or not usual) else usual
            return model.holding(names) if model and (names or usual) else None
        if generator == JEKYLL and own and own.separator == " " and names:
            return own.holding(names) if len(own.items) > 1 or usual or len(names) == 1 else None
        is_singular = not route[-1].lower().endswith("s")
        if len(names) == 1 and (own or (usual and is_singular)):
            return TagString.split("", "" if is_singular else " ").holding(names)
        return None

    def _usual_string(self, row: int, syntax: AnySyntax, column: str) -> TagString | None:
        """The nearest file's string, if most of the near files have strings and not lists."""
        models = self._neighbours.models(row, syntax, column)
        strings = [string for k in models if (string := self._held[k][column].string)]
        return strings[0] if 2 * len(strings) > len(models) else None

    def _key(self, item: Cell) -> str:
        return tag_key(self._name(item))

    @cached_property
    def _all_items(self) -> list[tuple[str, Cell]]:
        rows = (row.items() for row in self._held)
        return [(column, item) for row in rows for column, held in row for item in held.items]

    @cached_property
    def _homes(self) -> dict[str, str]:
        """For each tag, the key that has it most often, such as `tags` or `categories`."""
        uses = Counter((self._key(item), column) for column, item in self._all_items)
        return dict(pair for pair, _ in reversed(uses.most_common()))

    @cached_property
    def _typed_items(self) -> dict[tuple[str, bool], Cell]:
        """The tags that are more than a string, by their name and whether they are objects."""
        items = (item for _, item in self._all_items if isinstance(item, int | dict))
        return {(name_of(item), isinstance(item, dict)): item for item in items}

    @cached_property
    def _usual_item(self) -> Cell:
        """An object, if most tags are objects."""
        objects = [item for _, item in self._all_items if isinstance(item, dict)]
        return objects[0] if 2 * len(objects) > len(self._all_items) else None


def _places(free: dict[int, str], added: list[str]) -> dict[int, str]:
    """Which added tag takes the place of which removed one. The most alike are paired first."""
    if len(free) * len(added) > _MOST_PAIRS_COMPARED:
        return dict(zip(sorted(free, key=free.__getitem__), sorted(added), strict=False))

    def likeness(pair: tuple[int, str]) -> float:
        return SequenceMatcher(None, free[pair[0]], pair[1]).ratio()

    places: dict[int, str] = {}
    for index, name in sorted(product(free, added), key=likeness, reverse=True):
        if index not in places and name not in places.values():
            places[index] = name
    return places
