"""The lines on how a file was read, which every command prints."""

from typing import TYPE_CHECKING, Any

from tagmend.cli.terminal import say
from tagmend.wording import counted, listed, shortened

if TYPE_CHECKING:
    from tagmend.data.dataset import Dataset


def say_how_read(summary: dict[str, Any], data: "Dataset | None" = None) -> None:
    """`summary` is that of a `Dataset`. With `data`, its first row is shown as it was read."""
    file = summary["file"]
    whole = file.get("sample", summary)
    sizes = [counted(whole["rows"], "row")]
    if file["tag_layout"]:
        sizes += [counted(summary["labels"], "label"), counted(whole["tags"], "tag")]
    kind = ", ".join(filter(None, (file["format"], file["encoding"])))
    say(f"Read {file['path']} ({kind})", heading=True)
    say("  " + ", ".join(sizes))

    origin = file["features_path"] or listed(file["feature_columns"], 5)
    is_text = summary["features"] is None
    empty = [
        f"{counted(summary[f'rows_without_{what}'], 'row')} without {what}"
        for what in (("tags", "text") if file["tag_layout"] else ("text",))
        if summary[f"rows_without_{what}"] and whole is summary
    ]
    roles = {"id": "id_column", "group": "group_column", "by": "annotator_column"}
    lines = [
        ("rows", file["rows_at"] and f"at {file['rows_at']!r}"),
        ("text", origin) if is_text else ("numbers", f"{summary['features']:,} from {origin}"),
        ("images", file["image_column"] and repr(file["image_column"])),
        ("tags", file["tag_layout"]),
        *((name, file[key] and repr(file[key])) for name, key in roles.items()),
        ("splits", _splits(file) if whole is summary else None),
        ("probs.", file["probabilities_path"]),
        ("unused", listed(file["unused_columns"])),
        ("empty", ", ".join(empty)),
        ("first", data is not None and _first_row(data)),
        *(("note", note) for note in file["notes"] if note not in file["warnings"]),
    ]
    for name, value in lines:
        if value:
            say(f"  {name + ':':9}{value}")


def _splits(file: dict[str, Any]) -> str | None:
    if not file["splits"]:
        return None
    sizes = ", ".join(f"{n_rows:,} {split}" for split, n_rows in file["splits"].items())
    origin = repr(file["split_column"]) if file["split_column"] else "the files' names"
    return f"{sizes}, by {origin}"


def _first_row(data: "Dataset") -> str:
    from tagmend.data.dataset import unread_rows
    from tagmend.data.features import caption_of
    from tagmend.sources.source import texts_of

    unread = unread_rows(data)
    row = next((row for row in range(len(data)) if row not in unread), 0)
    texts = texts_of(data)
    text = repr(shortened(caption_of(texts[row]), 70)) if texts else f"row {data.ids[row]!r}"
    tags = [data.label_names[column] for column in sorted(data.Y[row].indices)]
    return f"{text} has {listed(tags, 5) or 'no tags'}"
