"""A result as a notebook shows it: a few sentences, and the start of a table."""

from html import escape

import polars as pl

from tagmend.wording import shortened

_MOST_LINES = 10
_CELL = '<{0} dir="auto" style="padding:0.25em 0.5em;text-align:left">{1}</{0}>'


def result_html(title: str, sentences: str, table: pl.DataFrame) -> str:
    """It has no scripts, and takes the notebook's own colours."""
    lines = "<br>".join(map(escape, sentences.splitlines()))
    parts = [f"<p><b>{escape(title)}</b><br>{lines}</p>"]
    if len(table):
        rows = [_row("td", values) for values in table.head(_MOST_LINES).iter_rows()]
        header = _row("th", tuple(table.columns))
        parts.append(f"<table><thead>{header}</thead><tbody>{''.join(rows)}</tbody></table>")
    if len(table) > _MOST_LINES:
        parts.append(f"<p>These are the first {_MOST_LINES} of {len(table):,} lines.</p>")
    return f"<div>{''.join(parts)}</div>"


def _row(element: str, values: tuple[object, ...]) -> str:
    texts = (f"{value:.3f}" if isinstance(value, float) else str(value) for value in values)
    cells = (_CELL.format(element, escape(shortened(text, 90))) for text in texts)
    return f"<tr>{''.join(cells)}</tr>"
