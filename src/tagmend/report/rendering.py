"""Fills the templates. The page holds its styles, scripts and data, and may load nothing."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import PurePath
from typing import Any

import jinja2
import polars as pl

from tagmend.report.content import Content, script_json
from tagmend.wording import counted, listed, shortened

_STYLES = ("base", "overview", "review")
_SCRIPTS = ("elements", "decisions", "download", "highlight", "cards", "list", "controls")
_LINES_IN_A_NOTEBOOK = 5


def page_html(summary: dict[str, Any], content: Content) -> bytes:
    """`summary` is that of an `Audit`."""
    script = "\n".join(_read("scripts", f"{name}.js") for name in _SCRIPTS)
    page = _render(
        "page.html",
        summary,
        content=content,
        shown=sum(len(row["changes"]) for row in content.review["rows"]),
        data=script_json(content.review),
        style="\n".join(_read("styles", f"{name}.css") for name in _STYLES),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode(errors="replace")


def notebook_html(summary: dict[str, Any], suggestions: pl.DataFrame) -> str:
    """A few lines without scripts, which take the notebook's own colours."""
    top = suggestions.filter(decision="").head(_LINES_IN_A_NOTEBOOK).to_dicts()
    return _render("notebook.html", summary, top=top, suggestions=len(suggestions))


def _render(template: str, summary: dict[str, Any], **values: Any) -> str:
    file = summary["file"]
    judged = [label for label in summary["noise"] if not label["too_rare"]]
    return (
        _templates()
        .get_template(template)
        .render(
            summary=summary,
            file_name=PurePath(file["path"]).name if file else None,
            is_text=summary["features"] is None,
            by_errors=sorted(judged, key=lambda label: -label["wrong"] - label["missing"]),
            **values,
        )
    )


def _read(folder: str, name: str) -> str:
    return (files("tagmend.report") / folder / name).read_text(encoding="utf-8")


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tagmend.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": lambda number, noun: counted(round(number), noun),
        "listed": listed,
        "number": lambda number: f"{round(number):,}",
        "shortened": shortened,
    }
    return environment
