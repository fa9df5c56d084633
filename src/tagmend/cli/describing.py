"""The lines on how a file was read, which every command prints."""

from typing import Any

from tagmend.cli.terminal import say
from tagmend.wording import counted, listed


def say_how_read(summary: dict[str, Any]) -> None:
    """`summary` is that of a `Dataset`."""
    file = summary["file"]
    sizes = [counted(summary["rows"], "row")]
    if file["tag_layout"]:
        sizes += [counted(summary["labels"], "label"), counted(summary["tags"], "tag")]
    say(f"Read {file['path']} ({file['format']}, {file['encoding']})", heading=True)
    say("  " + ", ".join(sizes))

    columns = listed(file["feature_columns"], 5)
    is_text = summary["features"] is None
    empty = [
        f"{counted(summary[f'rows_without_{what}'], 'row')} without {what}"
        for what in (("tags", "text") if file["tag_layout"] else ("text",))
        if summary[f"rows_without_{what}"]
    ]
    lines = [
        ("text", columns) if is_text else ("numbers", f"{summary['features']:,} from {columns}"),
        ("tags", file["tag_layout"]),
        ("id", file["id_column"] and repr(file["id_column"])),
        ("unused", listed(file["unused_columns"])),
        ("empty", ", ".join(empty)),
        *(("note", note) for note in file["notes"]),
    ]
    for name, value in lines:
        if value:
            say(f"  {name + ':':9}{value}")
