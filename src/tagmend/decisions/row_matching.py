"""Which rows a line means, in data that may have been sorted, edited or mended since."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from tagmend.data.dataset import Dataset, positions_of, rows_at
from tagmend.decisions.facts import Fact
from tagmend.decisions.keys import has_ids, key_of, other_columns, parse_key, row_digests, row_keys
from tagmend.decisions.label_matching import as_number
from tagmend.decisions.lines import Line
from tagmend.decisions.row_index import RowIndex, tag_set
from tagmend.decisions.table import present_tags
from tagmend.sources.source import excerpt_of
from tagmend.wording import listed

_MAX_HASHES = 1_000_000
_MAX_EDITED_COPIES = 4
_LEAST_WITH_SAME_TAGS = 0.8  # Of the changed rows, where there is no text to know them by.


class RowMatch(NamedTuple):
    """No `rows` means that the data lacks the row, or else `doubt` says why none was chosen."""

    rows: Sequence[int] = ()
    has_changed: bool = False
    doubt: str = ""


def match_rows(index: RowIndex, lines: Sequence[Line]) -> list[RowMatch]:
    """The rows of each line of one file."""
    lines = _among_own_rows(index.data, lines)
    if not index.earlier:
        return _match_together(index, lines)
    versions = [index, *index.earlier]
    keys = (parse_key(line.fact.key).row_key for line in lines)
    homes = [next((one for one in versions if key in one.by_key), index) for key in keys]
    matches = {
        one: iter(_match_together(one, list(compress(lines, (home is one for home in homes)))))
        for one in versions
    }
    return [next(matches[home]) for home in homes]


def out_of_place(index: RowIndex, lines: Sequence[Line]) -> list[Line]:
    """The lines that only a look at other rows than their own can place."""
    own = _among_own_rows(index.data, lines)
    file = _File(index, own)
    return [line for line, its in zip(lines, own, strict=True) if not file.is_plain(its.fact)]


def n_tested_for_renumbering(n_rows: int) -> int:
    return max(_MAX_EDITED_COPIES + 1, _MAX_HASHES // n_rows)


def _among_own_rows(data: Dataset, lines: Sequence[Line]) -> Sequence[Line]:
    """With positions that count the rows of `data`, which may be an excerpt."""
    if excerpt_of(data) is None:
        return lines
    rows = rows_at(data, [line.fact.row or 0 for line in lines]).tolist()
    return [
        line if line.fact.row is None else line._replace(fact=line.fact._replace(row=row))
        for line, row in zip(lines, rows, strict=True)
    ]


def _match_together(index: RowIndex, lines: Sequence[Line]) -> list[RowMatch]:
    """The lines bear witness for each other."""
    file = _File(index, lines)
    found: dict[tuple[object, ...], RowMatch] = {}
    matches = []
    for fact in (line.fact for line in lines):
        target = fact.key, fact.id, fact.row, fact.tags
        if target not in found:
            found[target] = file.by_key(fact) if fact.key else _by_id(index, fact.id)
        matches.append(found[target])
    pairs = list(zip((line.fact for line in lines), matches, strict=True))
    changed = list({f.key: (f, m.rows[0]) for f, m in pairs if m.has_changed and m.rows}.values())
    if not changed:
        return matches
    if file.are_renumbered(changed):
        doubt = (
            "the row with this id has changed, and the ids seem to have been renumbered. Use the "
            "file that was audited, or empty the line's key if its id is right"
        )
        return [RowMatch(doubt=doubt) if m.has_changed and m.rows else m for m in matches]
    strangers = file.strangers(changed)
    return [RowMatch() if fact.key in strangers else match for fact, match in pairs]


class _File:
    def __init__(self, index: RowIndex, lines: Sequence[Line]) -> None:
        self._index = index
        self._data = index.data
        self._lines = lines
        positions = {line.fact.row for line in lines}
        rows = [row for row in positions if row is not None and row < len(self._data)]
        self._key_at: dict[int | None, str] = dict(
            zip(rows, row_keys(self._data, rows), strict=True)
        )
        self._as_listed = {
            row: (self._key_at[row], tags)
            for row, tags in zip(rows, present_tags(self._data, rows), strict=True)
        }
        self._fitting: dict[tuple[object, ...], list[int]] = {}
        self._alike: dict[str, list[int]] = {}

    def by_key(self, fact: Fact) -> RowMatch:
        if fact.row is not None and not self._has_shifted and self._is_in_place(fact):
            match = RowMatch([fact.row])  # The usual case, which needs no look at other rows.
        elif twins := self._index.by_key.get(parse_key(fact.key).row_key):
            match = self._among_twins(fact, twins)
        elif has_ids(self._data) and parse_key(fact.key).id_was_unique:
            return self._moved_or_changed(fact)
        else:
            return RowMatch()
        return self._checked_against_id(fact, match)

    def is_plain(self, fact: Fact) -> bool:
        """Whether its row is where it was, and has its id."""
        if not fact.key or fact.row is None or not self._is_in_place(fact):
            return False
        return not has_ids(self._data) or fact.id in ("", self._data.ids[fact.row])

    def strangers(self, changed: list[tuple[Fact, int]]) -> set[str]:
        """The keys of those changed rows that may be other rows, which only reuse an id.

        An edited text resembles the old one. Without a text, a row has only its tags to show,
        which may fit by chance, so those of most such rows must fit.
        """
        likeness = self._index.likeness
        strangers = set()
        has_its_tags = {}
        for fact, row in changed:
            if not likeness.can_tell(fact.text):
                has_its_tags[fact.key] = fact.tags is not None and bool(self._fit(fact, [row]))
            elif not likeness.is_edit(row, fact.text):
                strangers.add(fact.key)
        most_fit = sum(has_its_tags.values()) >= _LEAST_WITH_SAME_TAGS * len(has_its_tags)
        return strangers | {key for key, fits in has_its_tags.items() if not (fits and most_fit)}

    def are_renumbered(self, changed: list[tuple[Fact, int]]) -> bool:
        """Whether what these rows held is still in the data, but under other ids.

        That is also so after one of two copies of a text was edited, but then the row is still
        like its copy, and few rows are affected.
        """
        likeness = self._index.likeness
        holders = {
            digest: row
            for row, digest in enumerate(row_digests(self._data, range(len(self._data))))
        }
        excerpt = excerpt_of(self._data)
        n_rows = len(holders) if excerpt is None else excerpt.whole.n_rows
        tested = changed[: n_tested_for_renumbering(n_rows)]
        n_moved = 0
        for fact, row in tested:
            now = next((at for d, at in holders.items() if key_of(d, fact.id) == fact.key), None)
            if now is not None:
                n_moved += 1
                if not (likeness.are_near_copies(row, now) and self._fit(fact, [row])):
                    return True
        return n_moved > max(_MAX_EDITED_COPIES, len(tested) / 2)

    @cached_property
    def _has_shifted(self) -> bool:
        """Whether any line's row now stands elsewhere, so that no position can be trusted."""
        facts = (line.fact for line in self._lines)
        places = {(f.row, f.key) for f in facts if f.key and f.key != self._key_at.get(f.row)}
        keys = ((row, parse_key(key).row_key) for row, key in places if row is not None)
        return any(self._key_at.get(row) != key and key in self._index.by_key for row, key in keys)

    @cached_property
    def _accepted(self) -> dict[tuple[str, int | None], frozenset[str]]:
        """For each row, the labels that `fix` may have changed."""
        return _labels_by_row(x for x in self._lines if x.is_decided and x.fact.accepted)

    @cached_property
    def _mentioned(self) -> dict[tuple[str, int | None], frozenset[str]]:
        """For each row, the labels that `fix --auto` may have changed."""
        return _labels_by_row(self._lines)

    def _moved_or_changed(self, fact: Fact) -> RowMatch:
        by_id = _by_id(self._index, fact.id)._replace(has_changed=True)
        if by_id.rows and self._index.likeness.is_edit(by_id.rows[0], fact.text):
            return by_id
        moved = self._fit(fact, self._index.moved_pages.find(fact))
        return RowMatch(moved) if len(moved) == 1 else by_id

    def _is_in_place(self, fact: Fact) -> bool:
        row = fact.row
        if row is not None and self._as_listed.get(row) == (fact.key, fact.tags):
            return True
        key = parse_key(fact.key)
        return (
            row is not None
            and self._key_at.get(row) == key.row_key
            and (not key.other_columns or other_columns(self._data, [row]) == [key.other_columns])
            and self._index.has_tags(row, fact.tags, self._mentioned[fact.key, row])
        )

    def _among_twins(self, fact: Fact, twins: list[int]) -> RowMatch:
        """Rows with one key are told apart by their other columns, their tags and their places."""
        key = parse_key(fact.key)
        if key.other_columns and fact.key not in self._alike:
            others = zip(twins, other_columns(self._data, twins), strict=True)
            self._alike[fact.key] = [row for row, other in others if other == key.other_columns]
        rows = self._alike.get(fact.key, twins)
        if len(rows) == key.n_alike == 1:
            return RowMatch(rows)
        stayed = fact.row is not None and not self._has_shifted
        if not rows:
            # Its other columns have changed, or it is gone and only its duplicates are left.
            return RowMatch(self._fit(fact, [row for row in twins if stayed and row == fact.row]))

        if fitting := self._fit(fact, rows, remember=True):
            differ = not key.other_columns and fact.row in fitting and not self._are_alike(fitting)
            if not differ:
                return RowMatch(fitting)
        elif len(rows) < key.n_alike:
            return RowMatch()
        elif stayed and fact.row in rows:
            return RowMatch([row for row in rows if row == fact.row])
        return RowMatch(
            doubt=f"it may mean any of the duplicates {_positions(self._data, fitting or rows)}, "
            "which have moved. Use the file that was audited, or delete the line and decide it "
            "in a new audit"
        )

    def _fit(self, fact: Fact, rows: list[int], *, remember: bool = False) -> list[int]:
        """The rows that have the line's tags, or failing that, those tags as mended."""
        changes = self._accepted[fact.key, fact.row], self._mentioned[fact.key, fact.row]
        question = fact.key, fact.tags, changes
        if remember and question in self._fitting:  # A line may have thousands of copies.
            return self._fitting[question]
        for apart_from in (frozenset[str](), *changes):
            if fitting := [row for row in rows if self._index.has_tags(row, fact.tags, apart_from)]:
                break
        if remember:
            self._fitting[question] = fitting
        return fitting

    def _are_alike(self, rows: list[int]) -> bool:
        return len(set(other_columns(self._data, rows))) == 1

    def _checked_against_id(self, fact: Fact, match: RowMatch) -> RowMatch:
        """A person who copies a line to decide another row may change the id, but not the key."""
        if not (match.rows and fact.id and has_ids(self._data)):
            return match
        own = self._data.ids[match.rows[0]]
        if fact.id == own or fact.id not in self._index.by_id:
            return match
        if as_number(own) is not None and as_number(own) == as_number(fact.id):
            return match
        return RowMatch(
            doubt=f"its id is {fact.id!r}, but its key is that of the row {own!r}. "
            "Correct the id, or empty the key if the id is right"
        )


def _by_id(index: RowIndex, typed: str) -> RowMatch:
    # An apostrophe in front keeps a spreadsheet from altering an id, and isn't part of it.
    rows = index.by_id.get(typed) or index.by_id.get(typed.removeprefix("'"), []) if typed else []
    if len(rows) > 1:
        return RowMatch(
            doubt=f"the id {typed!r} is that of several rows ({_positions(index.data, rows)}). "
            "Give each row an id of its own, or decide it in an audit's list"
        )
    number = as_number(typed)
    if rows and number is not None and not typed.startswith("0") and has_ids(index.data):
        rivals = [index.data.ids[row] for row in index.by_id_as_number[number] if row not in rows]
        if rivals:
            return RowMatch(
                doubt=f"the id {typed!r} may be {listed(rivals)}, as a spreadsheet saves it. "
                f"Write the one that you mean with an apostrophe in front, as in '{typed}"
            )
    return RowMatch(rows)


def _labels_by_row(lines: Iterable[Line]) -> dict[tuple[str, int | None], frozenset[str]]:
    labels: defaultdict[tuple[str, int | None], frozenset[str]] = defaultdict(frozenset)
    for line in lines:
        labels[line.fact.key, line.fact.row] |= tag_set(line.fact.label)
    return labels


def _positions(data: Dataset, rows: Sequence[int]) -> str:
    return "at rows " + listed(positions_of(data, rows).tolist()).replace("'", "")
