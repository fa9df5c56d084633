"""Fills the templates. A page holds its styles, scripts and data, and loads nothing."""

import base64
import hashlib
import re
from collections.abc import Mapping
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files
from pathlib import PurePath
from typing import Any

import jinja2
import polars as pl

from tagmend.report.content import Content, Overview, script_json
from tagmend.wording import counted, listed, shortened

_STYLES = ("base", "overview", "review", "lists", "tags")
_IMPORT = re.compile(r'^import \{[\w\s,]*\} from "\./(\w+\.js)";\n', re.MULTILINE)
_LINES_IN_A_NOTEBOOK = 5
_DEFINITION_LENGTH = 600
_KINDS = ("wrong", "missing")


def page_html(summary: dict[str, Any], content: Content) -> bytes:
    """The offline report. `summary` is that of an `Audit`."""
    data = {
        "labels": content.labels,
        "definitions": _pairs(content.definitions),
        "unpredictable": summary["unpredictable_labels"],
        "report": content.report,
    }
    return _page(data, content=content, **_overview(summary, content.overview))


def live_page_html(
    file_name: str, labels: list[str], definitions: Mapping[str, str], unpredictable: list[str]
) -> bytes:
    """The page of a live review, which asks its server for everything else."""
    data = {
        "labels": labels,
        "definitions": _pairs(definitions),
        "unpredictable": unpredictable,
        "report": None,
    }
    return _page(data, content=None, file_name=file_name)


def live_overview_html(summary: dict[str, Any], overview: Overview) -> str:
    return _render("overview.html", content=None, **_overview(summary, overview))


def notebook_html(summary: dict[str, Any], suggestions: pl.DataFrame) -> str:
    """A few lines without scripts, which take the notebook's own colours."""
    top = suggestions.filter(decision="").head(_LINES_IN_A_NOTEBOOK).to_dicts()
    return _render("notebook.html", top=top, suggestions=len(suggestions), **_about(summary))


def _page(data: dict[str, Any], **values: Any) -> bytes:
    script = _joined_scripts()
    page = _render(
        "page.html",
        data=script_json(data),
        style="\n".join(_read("styles", f"{name}.css") for name in _STYLES),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **values,
    )
    return page.encode(errors="replace")


def _pairs(definitions: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(label, shortened(text, _DEFINITION_LENGTH)) for label, text in definitions.items()]


def _about(summary: dict[str, Any]) -> dict[str, Any]:
    judged = [label for label in summary["noise"] if not label["too_rare"]]
    return {
        "summary": summary,
        "file_name": PurePath(summary["file"]["path"]).name if summary["file"] else None,
        "is_text": summary["features"] is None,
        "has_pictures": bool(summary["file"] and summary["file"]["image_column"]),
        "estimates_known": summary["estimates_known"],
        "by_errors": sorted(judged, key=_expected_errors, reverse=True),
    }


def _expected_errors(label: dict[str, Any]) -> float:
    return float(sum(label.get(f"{kind}_expected", label[kind]) for kind in _KINDS))


def _overview(summary: dict[str, Any], overview: Overview) -> dict[str, Any]:
    """The summary counts all errors. A reviewer wants to know how many are left to find."""
    settled = dict.fromkeys(_KINDS, 0.0)
    left = {**summary, "noise": []}
    for label in map(dict, summary["noise"]):
        for kind in _KINDS:
            part = overview.settled.get((label["label"], kind), 0)
            settled[kind] += part
            for name in label.keys() & {kind, f"{kind}_low", f"{kind}_high"}:
                label[name] = max(label[name] - part, 0)
        if not summary["estimates_known"]:  # The chart then counts the suggestions.
            label = {name: label[name] for name in ("label", "given", "too_rare")}
            for kind in _KINDS:
                label[kind] = overview.suggested.get((label["label"], kind), 0)
                label[f"{kind}_expected"] = overview.expected.get((label["label"], kind), 0)
        left["noise"].append(label)
    for kind, part in settled.items():
        name = f"estimated_{kind}"
        left[name] = max(summary[name] - part, 0)
        left[f"{name}_range"] = [max(end - part, 0) for end in summary[f"{name}_range"]]
    return {**_about(left), "overview": overview, "confirmed": overview.confirmed}


@cache
def _joined_scripts() -> str:
    """A page that is opened as a file can't import, so its modules become one, in order."""
    sources: dict[str, str] = {}
    wanted = ["main.js"]
    for name in wanted:
        if name not in sources:
            sources[name] = _read("scripts", name)
            wanted += _IMPORT.findall(sources[name])
    order = TopologicalSorter({name: _IMPORT.findall(text) for name, text in sources.items()})
    return "\n".join(_IMPORT.sub("", sources[name]) for name in order.static_order())


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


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
