"""Writes the file that was read again, with other tags."""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from tagmend import storage
from tagmend.arrays import Sparse, column_sums
from tagmend.data.access import access_of
from tagmend.data.dataset import Dataset, labels_of
from tagmend.data.labels import Labels, tag_lists
from tagmend.errors import InputError, warn
from tagmend.sources.excerpt import Excerpt
from tagmend.sources.folders.copying import check_copy_target, write_copy
from tagmend.sources.folders.many_files import ManyFiles
from tagmend.sources.formats.file import FORMAT_OF_SUFFIX, format_suffix
from tagmend.sources.formats.table import TRUE_LABELS, Table
from tagmend.sources.mended_frames import check_frame_target, is_in_memory, write_frame
from tagmend.sources.side_files.joining import ROW
from tagmend.sources.side_files.reference import reference_beside
from tagmend.sources.source import Source, source_of
from tagmend.sources.tags.base import Tags


def write_retagged(
    data: Dataset, Y: Any, out: str | os.PathLike[str], *, keep_original: bool = False
) -> Path | None:
    """Write the file behind `data` to `out` with the tags `Y`, a 0/1 matrix shaped like data.Y.

    With `keep_original`, the present tags are kept as `true_labels`, unless there are some
    already. Where the format has no room, they go into a file beside `out`, which is returned.
    """
    out = Path(out)
    check_retagged_target(data, out)
    source, tags = tagged_source(data)
    table = source.table
    Y = sp.csr_matrix(sp.csr_matrix(Y) > 0, dtype=np.int8)
    if Y.shape != data.Y.shape:
        raise InputError(f"The new tags have the shape {Y.shape}, and the data {data.Y.shape}.")
    if is_in_memory(data):
        write_frame(data, Y, out)
        return None
    if keep_original and TRUE_LABELS in tags.columns:
        raise InputError(
            f"{source.path}: {TRUE_LABELS!r} is never written over. Rename that column, or name "
            "another with --labels."
        )
    inside = keep_original and table.has_room
    if inside and TRUE_LABELS in table.names():
        warn(f"{source.path} has {TRUE_LABELS!r} already, which is kept as it is.")
        inside = False

    targets = table.copies(out)
    contents = {**table.copied(targets), **tags.rewritten(Y, with_original=inside)}
    beside = reference_beside(out) if keep_original and not table.has_room else None
    files: dict[Path, Iterable[bytes]] = {}
    if beside:
        files[beside] = [_original_tags(data, source, beside)]
    if (folder := folder_of(table)) is not None:
        write_copy(folder, contents, out)
    else:
        for path, target in targets.items():
            files[target] = _sparing_strangers(contents[path], target, out)
    for path in files:
        storage.check_file_target(path, *source.paths())
    storage.write_files(files, access_of(data))
    return beside


def _sparing_strangers(chunks: Iterable[bytes], target: Path, out: Path) -> Iterable[bytes]:
    """A file that goes with `out` may be replaced only along with an earlier `out`."""
    if out.exists() or not target.is_file():
        return chunks
    content = b"".join(chunks)
    if target.read_bytes() != content:
        raise InputError(f"{out} goes with {target}, which exists already. Choose another --out.")
    return [content]


def folder_of(table: Table) -> ManyFiles | None:
    """What lists the files of a table that has several."""
    if isinstance(table, Excerpt):
        return table.whole.folder
    return table if isinstance(table, ManyFiles) else None


def with_new_labels(data: Dataset, names: list[str]) -> Dataset:
    """`data` with an empty label, which can be written, for each of `names` that it lacks."""
    source, tags = tagged_source(data)
    known = set(data.label_names)
    for name in (name for name in names if name not in known):
        try:
            tags = tags.with_label(name)
        except ValueError as remedy:
            raise InputError(f"{source.path} can't take the new tag {name!r}: {remedy}.") from None
    labels = labels_of(data).in_columns(tags.labels.names)
    return replace(data, _labels=labels, _source=replace(source, tags=tags))


def in_file_columns(data: Dataset, Y: Sparse, names: list[str]) -> tuple[Dataset, Sparse]:
    """`data` with any new label that `Y` uses, and `Y` moved from `names` to those columns."""
    used = [name for name, count in zip(names, column_sums(Y), strict=True) if count]
    target = with_new_labels(data, used)
    return target, Labels(Y, Y, names).in_columns(target.label_names).given


def check_retagged_target(data: Dataset, out: Path, *inputs: Path) -> None:
    """Refuse, before any work, an `out` that is an input or is named like another format."""
    source, _ = tagged_source(data)
    if is_in_memory(data):
        check_frame_target(out, *inputs)
        return
    if (folder := folder_of(source.table)) is not None:
        check_copy_target(folder, out)
        return
    storage.check_file_target(out, *source.paths(), *inputs)
    suffix = format_suffix(out)
    own = format_suffix(source.path)
    if suffix != own and not source.table.format.startswith(FORMAT_OF_SUFFIX.get(suffix, "")):
        raise InputError(
            f"{out}: the new file keeps the format of {source.path}, {source.table.format}. "
            f"End its name with {own or '.txt'}."
        )


def written_files(data: Dataset, out: Path) -> list[Path]:
    """`out`, and the file beside it that holds its tags, if its format has one."""
    source, _ = tagged_source(data)
    return list(source.table.copies(out).values())


def tagged_source(data: Dataset) -> tuple[Source, Tags]:
    source = source_of(data)
    if source is None or source.tags is None:
        raise InputError("Only a tagged file from tagmend.read can be written again.")
    return source, source.tags


def _original_tags(data: Dataset, source: Source, target: Path) -> bytes:
    earlier = reference_beside(source.path)
    if earlier.is_file():
        warn(f"{source.path} has its true tags in {earlier}, which is copied as it is.")
        content = earlier.read_bytes()
    else:
        rows = enumerate(tag_lists(data.Y, data.label_names))
        content = "".join(json.dumps({ROW: i, TRUE_LABELS: t}) + "\n" for i, t in rows).encode()
    if target.is_file() and target.read_bytes() != content:
        raise InputError(
            f"{target} holds other true tags, and is never written over. Choose another --out."
        )
    return content
