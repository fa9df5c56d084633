"""The reference of the Python interface. What classes inherit is shown once."""

import inspect
import json
from types import ModuleType, NoneType, UnionType
from typing import Any, Self, get_args, get_origin

from docs.reference import surface
from docs.reference.markdown import code, link, prose, sentence, table
from tagmend import baselines
from tagmend.methods.base import TagClassifier

_EVERY_CLASSIFIER = "Every classifier"
_INTRODUCTION = """\
This page lists every public name but those of the [comparison methods](baselines.md). \
A program that uses only these \
[keeps working in later releases](compatibility.md). The guides show them in use, starting with \
[Read your data](../guides/read.md#read-data-in-python)."""
_OF_EVERY_CLASSIFIER = """\
The classifiers of `tagmend` and `tagmend.baselines` are scikit-learn estimators, with \
`get_params`, `set_params` and an attribute for each parameter. All have these methods, and once \
fitted these attributes. The baselines can't `save`, and make no use of `annotators` and \
`probabilities`."""


def page() -> list[str]:
    modules = [module for module in surface.modules() if module is not baselines]
    blocks = ["# Python reference", _INTRODUCTION, _index(modules)]
    for module in modules:
        blocks += _section(module)
        if module is modules[0]:
            blocks += [f"### {_EVERY_CLASSIFIER}", _OF_EVERY_CLASSIFIER]
            blocks += _members(TagClassifier, "model")
    return blocks


def baselines_page() -> list[str]:
    blocks = ["# Comparison methods", _index([baselines]), *_section(baselines)]
    shared = "#every-classifier)"
    return [block.replace(f"({shared}", f"(python.md{shared}") for block in blocks]


def _index(modules: list[ModuleType]) -> str:
    rows = [
        (link(f"`{module.__name__}`", module.__name__), ", ".join(_links(module)))
        for module in modules
    ]
    return table(("module", "names"), rows)


def _section(module: ModuleType) -> list[str]:
    blocks = [f"## {module.__name__}", prose(module.__doc__)]
    for name, value in surface.exported(module).items():
        blocks += [f"### `{_title(module, name)}`", *_entry(_title(module, name), value)]
    for base, heirs in _described_bases(module).items():
        blocks += [f"### `{base.__name__}`", f"This holds for {', '.join(heirs)}."]
        blocks += [*_text(base), *_members(base)]
    return blocks


def _title(module: ModuleType, name: str) -> str:
    return f"{module.__name__.rpartition('.')[2]}.{name}"


def _links(module: ModuleType) -> list[str]:
    return [link(name, _title(module, name)) for name in surface.exported(module)]


def _described_bases(module: ModuleType) -> dict[type, list[str]]:
    """The bases that describe parameters, each with the classes that have them."""
    heirs: dict[type, list[str]] = {}
    for name, value in surface.exported(module).items():
        for base in _bases_with_parameters(value):
            heirs.setdefault(base, []).append(name)
    return heirs


def _bases_with_parameters(value: Any) -> list[type]:
    bases = surface.lineage(value)[1:] if inspect.isclass(value) else []
    return [base for base in bases if surface.described(base, "param")]


def _entry(name: str, value: Any) -> list[str]:
    if inspect.isfunction(value):
        return [_signature(name, value), *_text(value)]
    if issubclass(value, BaseException):
        kinds = " and a ".join(f"`{base.__name__}`" for base in value.__bases__)
        return [*_text(value), "" if Exception in value.__bases__ else f"It is a {kinds}."]
    if not surface.is_called_by_users(value):
        return [*_text(value), *_members(value, value.__name__)]
    more = [link(base.__name__, base.__name__) for base in _bases_with_parameters(value)]
    more.append(link(_EVERY_CLASSIFIER.lower(), _EVERY_CLASSIFIER))
    members = _members(value, value.__name__)
    return [_signature(name, value), *_text(value), *members, f"See also {' and '.join(more)}."]


def _text(value: Any) -> list[str]:
    docstring = surface.docstring(value)
    return [prose(docstring.description), _table("parameter", surface.described(value, "param"))]


def _members(cls: type, owner: str = "") -> list[str]:
    blocks = [_table("attribute", surface.own_attributes(cls))]
    for name, method in surface.own_methods(cls).items():
        blocks += [f"#### `{owner}.{name}`", _signature(name, method), *_text(method)]
    return blocks


def _table(kind: str, entries: dict[str, str]) -> str:
    rows = [(f"`{key.replace(', ', '`, `')}`", sentence(text)) for key, text in entries.items()]
    return table((kind, "meaning"), rows)


def _signature(name: str, value: Any) -> str:
    parameters = surface.parameters(
        value, lambda v: json.dumps(v) if isinstance(v, str) else repr(v)
    )
    result = inspect.signature(value).return_annotation
    arrow = "" if result is None else f" -> {_type_name(result)}"
    return code(f"{name}({', '.join(parameters)}){arrow}")


def _type_name(hint: Any) -> str:
    """Short, and the same in every version of Python and NumPy."""
    names = {Self: "self", NoneType: "None", TagClassifier: "classifier"}
    names["TagClassifier"] = names[TagClassifier]  # Named only, where importing it would be slow.
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if origin is UnionType:
        return " | ".join(map(_type_name, inner))
    if origin in (list, dict, tuple):
        return f"{origin.__name__}[{', '.join(map(_type_name, inner))}]"
    name = names.get(origin) or origin.__name__
    return "ndarray" if name == "NDArray" else name
