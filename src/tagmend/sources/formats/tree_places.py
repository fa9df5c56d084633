"""The places among the values of a JSON, YAML or TOML file at which rows could stand.

A *place* is the path to a list or a mapping whose members are rows, such as `data.projects`. In
it, `*` stands for every member on the way, and `.` alone is the whole file. `**.children` is every
list under that key, at any depth, as in folders within folders.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from tagmend.data import limits
from tagmend.sources.column_names import SINGLE_TAG, TAGS, TEXT, named, plain

Route: TypeAlias = tuple[str | int, ...]  # The keys and positions that lead to a value.
Node: TypeAlias = tuple[Route, Any]
Record: TypeAlias = dict[str, Any]

WHOLE_FILE = "."
_OWN_TAGS = "tags"  # The column of rows that are nothing but a list.
NAMED_TAGS, LIKELY_TAGS, NO_TAGS = 2, 1, 0  # The signs that rows have tags.

EVERY = "*"
ANY_DEPTH = "**"
_USUAL_KEYS = ("data", "rows", "records", "items", "examples", "results")
_WEIGHTS = {NAMED_TAGS: 1.0, LIKELY_TAGS: 0.1, NO_TAGS: 0.01}
_MOSTLY = 0.8
_FEW_LISTS = 6
_MOST_DEPTH = 10
_SAMPLED_ROWS = 200
_MOST_CHARACTERS = 300  # Of one string, when the rows' texts are measured.


@dataclass(frozen=True)
class Place:
    steps: tuple[str, ...]
    members: list[Node]

    @property
    def path(self) -> str:
        return ".".join(self.steps) or WHOLE_FILE

    @cached_property
    def rows(self) -> list[tuple[Route, Record]]:
        if self.is_of_lists:
            return [(route, {_OWN_TAGS: value}) for route, value in self.members]
        return [(route, value) for route, value in self.members if type(value) is dict]

    @cached_property
    def is_of_lists(self) -> bool:
        """Whether each key is a row, and its value is the list of its tags."""
        keys = [route[-1] for route, _ in self.members if isinstance(route[-1], str)]
        lists = [value for _, value in self.members if type(value) is list]
        if not len(self.members) == len(keys) == len(lists) > 1:
            return False
        # Columns have usual names, are few, and are equally long.
        has_usual_name = any(named(pattern, keys) for pattern in (*TAGS, TEXT))
        are_even = len(set(map(len, lists))) == 1
        are_columns = sum([has_usual_name, len(keys) <= _FEW_LISTS, are_even]) > 1
        return not are_columns and all(type(tag) in (str, int) for tags in lists for tag in tags)

    @property
    def is_in_a_list(self) -> bool:
        """Whether the file as a whole is a list."""
        route, _ = self.members[0]
        return isinstance(route[0], int)

    @property
    def sample(self) -> list[Record]:
        return [record for _, record in self.rows[:: 1 + len(self.rows) // _SAMPLED_ROWS]]

    @cached_property
    def sign_of_tags(self) -> int:
        return max(map(sign_of_tags, self.sample), default=NO_TAGS)

    @cached_property
    def merit(self) -> float:
        """How much text the rows have. It counts for far less where they show no tags."""
        sample = self.sample
        size = sum(1 + _text_size(record) for record in sample) * len(self.rows) / len(sample)
        is_usual = len(self.steps) == 1 and self.steps[0] in _USUAL_KEYS
        return size * _WEIGHTS[max(self.sign_of_tags, LIKELY_TAGS if is_usual else NO_TAGS)]


def places_in(root: Any) -> list[Place]:
    """The likeliest first."""
    return sorted(_places([((), root)], ()), key=lambda place: -place.merit)


def place_at(root: Any, path: str) -> Place:
    steps = () if path.strip() in ("", WHOLE_FILE) else tuple(path.split("."))
    if len(steps) == 2 and steps[0] == ANY_DEPTH:
        return Place(steps, list(_leaves(((), root), steps[1])))
    return Place(steps, _members(list(_followed(((), root), steps))))


def _leaves(node: Node, key: str) -> Iterator[Node]:
    """The members of every list under `key`, but for the folders, which have such a list too."""
    for route, value in _members([node]) if len(node[0]) < limits.MOST_NESTING else ():
        is_folder = type(value) is dict and type(value.get(key)) is list and value[key]
        if type(node[1]) is list and node[0][-1:] == (key,) and not is_folder:
            yield route, value
        else:
            yield from _leaves((route, value), key)


def _followed(node: Node, steps: tuple[str, ...]) -> Iterator[Node]:
    if not steps:
        yield node
        return
    for route, value in _members([node]):
        own = tuple(str(route[-1]).split("."))  # A key may have dots itself.
        if steps[: len(own)] == own:
            yield from _followed((route, value), steps[len(own) :])
        elif steps[0] == EVERY:
            yield from _followed((route, value), steps[1:])


def sign_of_tags(record: Record, depth: int = 2) -> int:
    sign = NO_TAGS
    for key, value in record.items():
        is_named = value and any(pattern.fullmatch(plain(key)) for pattern in TAGS)
        if is_named and not _is_groups(value):
            is_one = type(value) is not list and SINGLE_TAG.fullmatch(plain(key))
            sign = max(sign, LIKELY_TAGS if is_one else NAMED_TAGS)
        elif type(value) is list and value and type(value[0]) is str:
            sign = max(sign, LIKELY_TAGS)
        elif type(value) is dict and depth > 1:
            sign = max(sign, sign_of_tags(value, depth - 1))
    return sign


def _is_groups(value: Any) -> bool:
    """As `categories` does where each category lists its entries."""
    first = value[0] if type(value) is list else None
    return type(first) is dict and any(
        type(inner) is list and inner and type(inner[0]) is dict for inner in first.values()
    )


def _places(nodes: list[Node], steps: tuple[str, ...]) -> Iterator[Place]:
    """`nodes` are all the values that `steps` lead to."""
    if len(steps) > _MOST_DEPTH:
        return
    lists = [node for node in nodes if type(node[1]) is list]
    mappings = [node for node in nodes if type(node[1]) is dict]
    collections = lists
    if _are_keyed_by_name([mapping for _, mapping in mappings]):
        collections = [node for node in nodes if type(node[1]) in (list, dict)]
    else:
        by_key: dict[str, list[Node]] = {}
        for route, value in _members(mappings):
            if type(value) in (list, dict):
                by_key.setdefault(str(route[-1]), []).append((route, value))
        for key, inner in by_key.items():
            yield from _places(inner, (*steps, key))

    if members := _members(collections):
        place = Place(steps, members)
        are_rows = (
            len(place.rows) >= _MOSTLY * len(members) or len(place.rows) == len(members) - 1 > 1
        )
        if are_rows and not _are_keyed_by_name(place.sample):
            yield place
        yield from _places(members, (*steps, EVERY))


def _members(nodes: Sequence[Node]) -> list[Node]:
    members: list[Node] = []
    for route, value in nodes:
        if type(value) in (list, dict):
            pairs = value.items() if type(value) is dict else enumerate(value)
            members += [((*route, step), member) for step, member in pairs]
    return members


def _are_keyed_by_name(mappings: list[Record], depth: int = 2) -> bool:
    """Whether the keys name things of one kind, and aren't the fields of a record."""
    values = [value for mapping in mappings for value in mapping.values()]
    shapes = list(filter(None, map(_keys_within, values)))
    if len(shapes) < 2 or (len(shapes) < _MOSTLY * len(values) and len(values) > len(shapes) + 1):
        return False
    names = {key for mapping in mappings for key, value in mapping.items() if _keys_within(value)}
    if len(names) < 2 or 2 * len(names) <= len(shapes) or _are_columns(names, shapes):
        return False
    # Things of one kind share their commonest key, and a good part of their others.
    uses = Counter(key for shape in shapes for key in shape)
    n_usual = sum(2 * sum(uses[key] > 1 for key in shape) >= len(shape) for shape in shapes)
    is_alike = min(max(uses.values()), n_usual) >= _MOSTLY * len(shapes)
    # An export's few other lists, such as its folders, may share an id and a title with the rows.
    if len(shapes) <= _FEW_LISTS and list in map(type, values):
        n_tagged = sum(any(named(pattern, list(shape)) for pattern in TAGS) for shape in shapes)
        is_alike &= n_tagged == 0 or 2 * n_tagged > len(shapes)
    if is_alike or not depth:
        return is_alike
    return all(type(value) is dict for value in values) and _are_keyed_by_name(values, depth - 1)


def _keys_within(value: Any) -> set[str]:
    """Those of a mapping, or of the first mappings of a list. A `-` tells the two apart."""
    if type(value) is list:
        return {f"-{key}" for item in value[:50] if type(item) is dict for key in item}
    return set(value) if type(value) is dict else set()


def _are_columns(names: set[str], shapes: list[set[str]]) -> bool:
    """pandas saves a frame as {column: {row: cell}}, unless it is told otherwise."""
    has_usual_name = any(named(pattern, list(names)) for pattern in (TAGS[0], TEXT))
    has_fields = any(named(pattern, list(shapes[0])) for pattern in (*TAGS, TEXT))
    return has_usual_name and not has_fields and all(shape == shapes[0] for shape in shapes)


def _text_size(record: Record, depth: int = 2) -> int:
    size = 0
    for value in record.values():
        if type(value) is str:
            size += min(len(value), _MOST_CHARACTERS)
        elif type(value) is dict and depth > 1 and not _are_keyed_by_name([value]):
            size += _text_size(value, depth - 1) // 2  # So that rows beat what only wraps them.
    return size
