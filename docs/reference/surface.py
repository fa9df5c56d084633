"""What is promised in Python: the names in `__all__`, and what their classes document."""

import inspect
from collections.abc import Callable
from functools import cached_property
from types import ModuleType
from typing import Any

import docstring_parser

import tagmend
from tagmend.methods.base import TagClassifier

# scikit-learn's conventions, and what no single classifier's docstring needs to repeat.
OF_EVERY_CLASSIFIER = {
    "definitions_": "What the tags mean, for those that were defined.",
    "label_names_": "the names of the columns that `predict` returns.",
    "cutoff_": "the probability above which a tag is predicted.",
    "tuning_": "what `tune` measured, such as the `precision` and the `recall`; None if untuned.",
    "classes_": "the numbers of those columns.",
    "n_features_in_": "how many features it was fitted on; absent for texts.",
    "feature_names_in_": "their names, where they had any.",
    "is_main_process_": "where several processes fitted it together, whether this one should save.",
}
# They have no underscore, since other parts of tagmend use them.
INTERNAL = {"method_name", "views_"}


def modules() -> list[ModuleType]:
    inner = (getattr(tagmend, name) for name in tagmend.__all__)
    return [tagmend, *filter(inspect.ismodule, inner)]


def exported(module: ModuleType) -> dict[str, Any]:
    """Its functions, and then its classes."""
    values = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    kinds = (inspect.isfunction, inspect.isclass)
    return {name: value for is_so in kinds for name, value in values.items() if is_so(value)}


def is_called_by_users(value: Any) -> bool:
    """Results and errors are made by tagmend alone, so their constructors aren't promised."""
    return inspect.isfunction(value) or issubclass(value, TagClassifier)


def lineage(cls: type) -> list[type]:
    """The class, and its bases in tagmend. Those below `TagClassifier` are internal."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("tagmend.")]
    return bases[: bases.index(TagClassifier) + 1] if TagClassifier in bases else bases


def docstring(value: Any) -> docstring_parser.Docstring:
    return docstring_parser.parse(value.__doc__ or "", docstring_parser.DocstringStyle.GOOGLE)


def described(value: Any, kind: str) -> dict[str, str]:
    """A docstring's "param" or "attribute" entries. A key may be several names, as in "a, b"."""
    entries = docstring(value).params
    return {entry.arg_name: entry.description or "" for entry in entries if entry.args[0] == kind}


def names_in(entries: dict[str, str]) -> list[str]:
    return [name for key in entries for name in key.split(", ")]


def own_methods(cls: type) -> dict[str, Callable[..., Any]]:
    public = {name: value for name, value in vars(cls).items() if not name.startswith("_")}
    return {name: value for name, value in public.items() if inspect.isfunction(value)}


def own_attributes(cls: type) -> dict[str, str]:
    """With what each means. Fields that the class's text only mentions get no words here."""
    if cls is TagClassifier:
        return OF_EVERY_CLASSIFIER
    entries = described(cls, "attribute")
    if issubclass(cls, TagClassifier):
        entries = {key: text for key, text in entries.items() if key not in OF_EVERY_CLASSIFIER}
    fields = {} if is_called_by_users(cls) else dict.fromkeys(inspect.get_annotations(cls), "")
    properties = {
        name: inspect.getdoc(value) or ""
        for name, value in vars(cls).items()
        if isinstance(value, property | cached_property)
    }
    others = (fields | properties).items()
    known = {*names_in(entries), *INTERNAL}
    return entries | {name: text for name, text in others if name[0] != "_" and name not in known}


def members(cls: type) -> dict[str, Callable[..., Any] | None]:
    """All its methods, and with None its attributes."""
    found: dict[str, Callable[..., Any] | None] = {}
    for base in reversed(lineage(cls)):
        found |= dict.fromkeys(names_in(own_attributes(base))) | own_methods(base)
    return found


def parameters(value: Any, show_default: Callable[[Any], str]) -> list[str]:
    """As in a `def`, without `self` and annotations."""
    parts = []
    for name, parameter in inspect.signature(value).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        is_optional = parameter.default is not parameter.empty
        parts.append(f"{name}={show_default(parameter.default)}" if is_optional else name)
    return parts[1:] if parts[:1] == ["self"] else parts
