"""What the user said about a file itself, as opposed to its columns."""

from dataclasses import dataclass, field
from pathlib import Path

from tagmend.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Layout:
    """As for `read`. None leaves it to the guesses."""

    format: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    rows: str | None = None
    usual_rows: str | None = field(default=None, compare=False)  # Taken if it leads to rows.
    label_file: Path | None = None

    def check_applies(self, path: Path, kind: str, name: str, *, is_text: bool) -> None:
        """Refuse an option that this kind of file, which people call `name`, has no use for."""
        applies = {
            "delimiter": kind == "csv",
            "header": kind in ("csv", "Excel"),
            "sheet": kind == "Excel",
            "rows": kind in ("json", "tree"),
            "format": is_text,
            "encoding": is_text,
        }
        for option in (o for o in applies if not applies[o] and getattr(self, o) is not None):
            raise InputError(
                f"{path} is read as {name}, where --{option} has no meaning. Leave --{option} out."
            )
        if self.label_file is not None and kind not in ("arff", "lines"):
            raise InputError(
                f"{path} is read as {name}, so --labels must name columns, not a file."
            )
