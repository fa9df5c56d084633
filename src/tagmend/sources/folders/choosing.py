"""Reads whatever DATA names: one file, a folder or a pattern."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from tagmend.errors import InputError, NeedsWholeError
from tagmend.sources.folders.documents import KIND_OF_SUFFIX, suffix_of
from tagmend.sources.folders.front_matter import HEADERS_OF_SUFFIX, SYNTAXES
from tagmend.sources.folders.listing import Listing, is_pattern, list_files
from tagmend.sources.folders.many_files import ManyFiles
from tagmend.sources.folders.one_file import (
    are_entries_under_names,
    files_of_rows,
    is_tree_file,
    read_one_file,
)
from tagmend.sources.folders.shards import Shards, read_shards, shard_pieces, unread_shards
from tagmend.sources.folders.sniffing import is_page, sample_of, seems_tagged, start_of
from tagmend.sources.folders.table import ABOUT_THE_FOLDER, read_documents
from tagmend.sources.formats import AnyTable, read_pieces, read_table
from tagmend.sources.formats.file import FORMAT_OF_SUFFIX, format_suffix
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.pieces import PieceSize
from tagmend.sources.formats.tree_places import WHOLE_FILE
from tagmend.wording import counted, listed

_DOCUMENTS = "documents"
_STRAY_DOCUMENTS = 2  # Such as the description and the settings that come with a data set.
_MOST_TAGGED_NAMED = 20
_MANY_ROWS = re.compile(
    rb"""(\xef\xbb\xbf)?\s*(\[ | \{.*\}\s*\n\{ | \{\s*"(data|rows|records|items)":\s*\[\s*\{)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class _Choice:
    listing: Listing
    names: list[str]  # The files that hold the rows.
    are_documents: bool
    guessed_rows: str | None = None  # Their place in each file, where no one file shows it.

    @property
    def needs_whole(self) -> bool:
        if self.are_documents or self.guessed_rows:
            return True
        return any(is_tree_file(Path(name)) for name in self.names)


def read_data(path: Path, layout: Layout) -> AnyTable:
    """As `read_table`, for a folder or a pattern too."""
    if (table := read_one_file(path, layout)) is not None:
        return table
    if (choice := _choose(path, layout)) is None:
        return read_table(path, layout)
    return _read_whole(path, choice, layout)


def read_data_pieces(path: Path, layout: Layout, size: PieceSize) -> Iterable[AnyTable]:
    """As `read_pieces`. A folder of documents comes as one table."""
    if is_tree_file(path) and path.is_file():
        return [read_data(path, layout)]
    if (choice := _choose(path, layout)) is None:
        return read_pieces(path, layout, size)
    if choice.needs_whole:
        return [_read_whole(path, choice, layout)]
    notes = _left_out(choice, [])
    return shard_pieces(path, choice.listing.root, choice.names, layout, size, notes)


def shards_in(path: Path, layout: Layout) -> Shards | None:
    """The files of a folder or a pattern, left unread. None for a single file."""
    choice = _choose(path, layout)
    if choice is None and not is_tree_file(path):
        return None
    if choice is None or choice.needs_whole:
        raise NeedsWholeError(f"{path} holds documents, and no table")
    shards = unread_shards(path, choice.listing.root, choice.names)
    shards.listed = choice.listing.names
    shards.notes = _left_out(choice, [])
    return shards


def _read_whole(path: Path, choice: _Choice, layout: Layout) -> ManyFiles:
    table: ManyFiles
    root = choice.listing.root
    strays: list[str] = []
    if choice.are_documents:
        layout.check_applies(path, _DOCUMENTS, "one row a file", is_text=True)
        table, strays = read_documents(path, root, choice.names, layout.encoding)
        others = sorted([*strays, *_unused(choice)])
        table.tagged_strays = [name for name in others if _has_tags_of_its_own(root, name)]
    else:
        layout = replace(layout, rows=choice.guessed_rows or layout.rows)
        table = read_shards(path, root, choice.names, layout)
    table.listed = choice.listing.names
    table.notes += _left_out(choice, strays)
    return table


def _choose(path: Path, layout: Layout) -> _Choice | None:
    """None for a single file that isn't a document."""
    is_glob = is_pattern(path)
    if not is_glob and not _is_folder(path):
        return _Choice(list_files(path), [path.name], True) if _is_document(path, layout) else None
    # Data sets are often ignored whole. Whoever names such a folder still wants it read.
    for with_ignored in (False, True):
        listing = list_files(path, with_ignored=with_ignored)
        if not is_glob:
            _refuse_texts_with_subject_files(path, listing.names)
        kinds = _kinds(listing, layout, takes_any=is_glob)
        if counts := Counter(k for n, k in kinds.items() if not ABOUT_THE_FOLDER.fullmatch(n)):
            break
    else:
        found = "no file matches this pattern" if is_glob else "this folder has no files to read"
        raise InputError(
            f"{path}: {found}. The rows must be in Markdown, in other pages with front matter, "
            "in YAML, TOML or JSON files, or in tables such as CSV or Parquet. Hidden files are "
            "never read."
        )
    n_documents = counts.pop(_DOCUMENTS, 0)
    kind, n_tables = max(counts.items(), key=lambda pair: pair[1], default=(_DOCUMENTS, 0))
    if n_documents > max(n_tables, _STRAY_DOCUMENTS):
        kind = _DOCUMENTS
    names = [name for name in kinds if kinds[name] == kind]
    own = [name for name in names if not ABOUT_THE_FOLDER.fullmatch(name)]
    are_data = all(KIND_OF_SUFFIX.get(suffix_of(name)) in SYNTAXES for name in own)
    if kind == _DOCUMENTS and are_data:
        is_keyed = layout.rows is None and are_entries_under_names(listing.root, own, layout)
        guessed = WHOLE_FILE if is_keyed else None
        if lists := files_of_rows(listing.root, own, replace(layout, rows=guessed or layout.rows)):
            return _Choice(listing, lists, False, guessed)
    return _Choice(listing, names, kind == _DOCUMENTS)


def _refuse_texts_with_subject_files(path: Path, names: list[str]) -> None:
    texts = {name.removesuffix(".txt") for name in names if name.endswith(".txt")}
    subjects = [name for name in names if name.endswith((".key", ".tsv")) and name[:-4] in texts]
    if len(subjects) > 1 and 4 * len(subjects) > len(names):
        raise InputError(
            f"{path} has a .txt file for each text and a {subjects[0][-4:]} file with its "
            "subjects, as a full-text corpus of Annif has. That layout isn't read. Export the "
            "documents as one CSV or JSON Lines table, with the columns id, text and tags."
        )


def _kinds(listing: Listing, layout: Layout, *, takes_any: bool) -> dict[str, str]:
    """For each file that could hold rows, its format, or that it is a document."""
    suffixes = {name: suffix_of(name) for name in listing.names}
    json_files = [name for name, suffix in suffixes.items() if suffix == ".json"]
    sample = sample_of(json_files)
    n_tables = sum(bool(_MANY_ROWS.match(start_of(listing.root / name))) for name in sample)
    json_is_rows = n_tables > 0 and 2 * n_tables >= len(sample)
    kinds = {}
    suffixes.pop("tagmend.toml", None)
    for name, suffix in suffixes.items():
        is_table = layout.format is not None or (suffix == ".json" and json_is_rows)
        table_format = FORMAT_OF_SUFFIX.get(format_suffix(Path(name)))
        if table_format and (is_table or suffix not in KIND_OF_SUFFIX):
            kinds[name] = table_format
        # Writing through a link could change a file outside the folder, or one file twice.
        elif is_table or name in listing.links:
            continue
        elif suffix in KIND_OF_SUFFIX or is_page(listing.root / name):
            kinds[name] = _DOCUMENTS
    if (takes_any or layout.format is not None) and not kinds:  # As with fastText's 'part-*.txt'.
        return {name: "text" for name in listing.names if name not in listing.links}
    return kinds


def _left_out(choice: _Choice, strays: list[str]) -> list[str]:
    """A note on each reason for which files that could have held rows give none."""
    listing = choice.listing
    others = sorted([*strays, *filter(_could_hold_rows, _unused(choice))])
    ignored = [name for name in listing.ignored if name.endswith("/") or _could_hold_rows(name)]
    links = sorted(listing.links.difference(choice.names))
    reasons = {
        f"{counted(len(others), 'file')} of another kind": others,
        "what git ignores": ignored,
        "symbolic links": links,
    }
    notes = [f"Left out {what}: {listed(names, 3)}." for what, names in reasons.items() if names]
    # A folder of pages warns of its other files that have tags.
    passed_over = [*listing.ignored, *links] if choice.are_documents else others
    if tagged := [name for name in passed_over if _has_tags_of_its_own(listing.root, name)]:
        notes.append(f"Of those, these seem to have tags: {listed(tagged, _MOST_TAGGED_NAMED)}.")
    return notes


def _unused(choice: _Choice) -> list[str]:
    taken = choice.listing.links.union(choice.names)
    return [name for name in choice.listing.names if name not in taken]


def _has_tags_of_its_own(root: Path, name: str) -> bool:
    is_about_others = ABOUT_THE_FOLDER.fullmatch(name) or name.endswith("tagmend.toml")
    return not is_about_others and seems_tagged(root / name)


def _could_hold_rows(name: str) -> bool:
    suffix = format_suffix(Path(name))
    return suffix in KIND_OF_SUFFIX or suffix in HEADERS_OF_SUFFIX or suffix in FORMAT_OF_SUFFIX


def _is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:  # Reading it as a file tells why.
        return False


def _is_document(path: Path, layout: Layout) -> bool:
    """A text without front matter is still read as lines of text, and JSON as a table."""
    if layout != Layout(encoding=layout.encoding) or format_suffix(path) in FORMAT_OF_SUFFIX:
        return False
    return path.is_file() and (
        KIND_OF_SUFFIX.get(suffix_of(path.name)) in SYNTAXES or is_page(path)
    )
