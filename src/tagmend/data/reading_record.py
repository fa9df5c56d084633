"""How a data set was read, to be stored with whatever is made from it."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from tagmend.errors import InputError

_COLUMN_LISTS = ("labels", "text")


@dataclass(frozen=True, kw_only=True)
class ReadingRecord:
    """The options of `read` that read the same data in the same way, whether typed or guessed.

    None stands for an option that had no meaning for the data, or that wasn't recorded.
    """

    labels: list[str] | None = None
    text: list[str] | None = None
    id: str | None = None
    split: str | None = None
    separator: str | None = None
    unassessed: str | None = None
    untagged: str | None = None
    sheet: str | None = None
    rows: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @classmethod
    def from_json(cls, stored: Any, origin: object) -> Self:
        """The reverse of `to_json`, or of its JSON text. None gives an empty record.

        `origin` is what holds the record, for the message. Keys of later releases are ignored.
        """
        damaged = InputError(
            f"{origin}: the record of how the data was read is damaged. Restore it from a copy."
        )
        if isinstance(stored, str):
            try:
                stored = json.loads(stored)
            except (ValueError, RecursionError):
                raise damaged from None
        if stored is None:
            return cls()
        if not isinstance(stored, dict):
            raise damaged
        known = {field.name: stored.get(field.name) for field in fields(cls)}
        if not all(_is_valid(name, value) for name, value in known.items()):
            raise damaged
        return cls(**known)


def _is_valid(name: str, value: Any) -> bool:
    if value is None:
        return True
    if name in _COLUMN_LISTS:
        return isinstance(value, list) and all(isinstance(column, str) for column in value)
    if name == "untagged":
        return value in ("empty", "unknown")
    return isinstance(value, str)
