"""The option on what a page shows of each row, and the lines that say what a report holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

from cyclopts import Parameter

from tagmend.cli.terminal import say
from tagmend.wording import counted, listed

if TYPE_CHECKING:
    from tagmend.report.content import Holdings

Show: TypeAlias = Annotated[
    list[str] | None,
    Parameter(help="Further columns to show on the page, beside those that the audit uses."),
]

_MOST_COLUMNS_NAMED = 30


def say_holdings(pages: Mapping[Path, "Holdings"]) -> None:
    """Whoever sends a page on must know what is in it."""
    for path, held in pages.items():
        rows = counted(held.rows + held.other_rows, "row")
        say(f"{path} holds {rows} of your data:")
        say(f"  {held.rows:,} in full, and the start of {held.other_rows:,} similar ones,")
        say(f"  from the columns {listed(held.columns, _MOST_COLUMNS_NAMED)}.")
        if held.columns_left_out:
            say(f"  It leaves out {listed(held.columns_left_out)}. --show adds a column.")
