"""Reads the JSON that the page sends. Anything unexpected is an InputError."""

from dataclasses import dataclass
from typing import Any, Self, TypeVar

from tagmend.errors import InputError

_Value = TypeVar("_Value")

_MAX_NAME_LENGTH = 60
_MAX_ID_LENGTH = 100


@dataclass(frozen=True)
class Message:
    """A JSON object, about data with `n_rows` rows."""

    values: Any
    n_rows: int

    def get(self, name: str, kind: type[_Value]) -> _Value:
        value = self.values.get(name) if isinstance(self.values, dict) else None
        if type(value) is not kind:
            raise InputError(f"The request needs {name!r}, of the type {kind.__name__}.")
        return value

    def text(self, name: str) -> str:
        # JSON can spell half of a character, which no file can hold.
        return self.get(name, str).encode(errors="replace").decode()

    def part(self, name: str) -> Self:
        return type(self)(self.get(name, dict), self.n_rows)

    def parts(self, name: str) -> list[Self]:
        return [type(self)(values, self.n_rows) for values in self.get(name, list)]

    @property
    def reviewer(self) -> str:
        # A decisions file has semicolons between names.
        name = " ".join(self.text("reviewer").replace(";", ",").split())
        if not 0 < len(name) <= _MAX_NAME_LENGTH:
            raise InputError(f"Give a name of up to {_MAX_NAME_LENGTH} characters.")
        return name

    @property
    def id(self) -> str:
        """Tells an action from its own repetition. Without one, each request counts."""
        return self.text("id")[:_MAX_ID_LENGTH] if self._has("id") else ""

    @property
    def seen(self) -> int | None:
        """The version of the review that the page showed."""
        return self.get("seen", int) if self._has("seen") else None

    @property
    def row(self) -> int:
        row = self.values.get("row") if isinstance(self.values, dict) else None
        if type(row) is not int or not 0 <= row < self.n_rows:
            raise InputError("The data has no such row.")
        return row

    @property
    def cell(self) -> tuple[int, str]:
        if not self.text("label").strip():
            raise InputError("A tag needs a name.")
        return self.row, self.text("label")

    @property
    def answer(self) -> tuple[int, str, bool | None]:
        row, label = self.cell
        withdraws = self.values.get("has_tag", "absent") is None
        return row, label, None if withdraws else self.get("has_tag", bool)

    @property
    def filters(self) -> dict[str, str]:
        filters = self.part("filters")
        return {name: filters.text(name) for name in filters.values}

    @property
    def limit(self) -> int:
        return max(self.get("limit", int), 0)

    def _has(self, name: str) -> bool:
        return isinstance(self.values, dict) and name in self.values
