"""The errors and the warning that tagmend raises on purpose. Each reads as one message."""

import warnings
from pathlib import Path


class TagmendError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(TagmendError, ValueError):
    """Data, a decisions file, a model folder or an option can't be used as it is.

    Attributes:
        row: the position of the row at fault, where the code that found it knows of no file.
    """

    def __init__(self, *args: object, row: int | None = None) -> None:
        super().__init__(*args)
        self.row = row

    @property
    def problem(self) -> str:
        """The message without its row, for a caller that can name a better place."""
        return super().__str__()

    def __str__(self) -> str:
        return self.problem if self.row is None else f"Row {self.row}: {self.problem}"


class UnsendableError(InputError):
    """Data for a cluster can't be pickled on this machine, or can't be unpickled by a worker."""


class NeedsWholeError(InputError):
    """Data can't be read in pieces. Its argument is the cause, as a clause."""

    def __str__(self) -> str:
        return f"The data can't be read in pieces, since {self.args[0]}."


class MissingExtraError(TagmendError):
    """A feature needs packages that aren't installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(feature, extra)

    def __str__(self) -> str:
        feature, extra = self.args
        return (
            f"{feature} need the '{extra}' extra. "
            f'In the tagmend source folder, run: pip install ".[{extra}]"'
        )


class TagmendWarning(UserWarning):
    """The work went on, but the user should know something about it."""


def error_at(path: Path | str, line: int, problem: str) -> InputError:
    return InputError(f"{path}, line {line}: {problem}")


def warn(message: str) -> None:
    warnings.warn(message, TagmendWarning, stacklevel=3)
