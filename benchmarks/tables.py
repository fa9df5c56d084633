"""Results as Markdown, and their place in a page."""

import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import TypeAlias

Results: TypeAlias = Mapping[str, Mapping[str, Mapping[str, float]]]  # set -> tool -> measure

START, END = "<!-- results: start -->", "<!-- results: end -->"
_TOOLS = ("cleanlab", "tagmend")
# For each column: its title, its measure, a factor and a format.
_TABLES = {
    "Finding errors": (
        ("detection", "detection", 1, ".3f"),
        ("errors left", "errors_left", 1, ".2f"),
        ("false alarms, %", "false_alarms", 100, ".1f"),
        ("seconds", "seconds", 1, ".1f"),
    ),
    "Predicting the true tags of test rows": (
        ("micro-F1", "micro_f1", 100, ".1f"),
        ("macro-F1", "macro_f1", 100, ".1f"),
        ("mAP", "mean_average_precision", 100, ".1f"),
        ("average precision", "average_precision", 1, ".3f"),
    ),
}


def to_markdown(results: Results) -> str:
    packages = ", ".join(f"{name} {version(name)}" for name in (*_TOOLS, "scikit-learn"))
    machine = f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}"
    lines = [f"Each cell is **cleanlab / tagmend**. Measured on {machine}, {packages}."]
    for title, columns in _TABLES.items():
        lines += ["", f"### {title}", "", _row("set", *(column[0] for column in columns))]
        lines.append(_row(*["---"] * (len(columns) + 1)))
        for name, by_tool in results.items():
            cells = (
                " / ".join(
                    format(factor * by_tool[tool][measure], form) if tool in by_tool else "-"
                    for tool in _TOOLS
                )
                for _, measure, factor, form in columns
            )
            lines.append(_row(name, *cells))
    return "\n".join(lines)


def placed_in(page: str, tables: str) -> str:
    """The page with the tables between its two markers, which are added if it has none."""
    before, _, rest = page.partition(START)
    _, _, after = rest.partition(END)
    return f"{before}{START}\n{tables}\n{END}{after or chr(10)}"


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
