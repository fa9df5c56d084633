"""A controlled vocabulary and what each tag means, matched to the labels of a data set."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from tagmend.data.dataset import Dataset, labels_of, name_of
from tagmend.data.labels import tag_key
from tagmend.data.missing import is_missing
from tagmend.errors import InputError, warn
from tagmend.wording import counted, did_you_mean, listed

_SEPARATORS = re.compile(r"[\s_\-/&,:()]+")
_MOST_HINTS_TRIED = 50


class Definition(NamedTuple):
    names: list[str]  # Each may be how the data spells the tag. The first serves if none is.
    text: str
    place: str
    aliases: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()

    @classmethod
    def of(cls, names: Iterable[str], text: Any, place: str) -> Self:
        if not (spelled := list(filter(None, map(str.strip, names)))):
            raise InputError(f"{place}: the tag has no name. Give it one, under 'tag' or 'name'.")
        if not (isinstance(text, str | int | float) or is_missing(text)):
            raise InputError(f"{place}: the definition must be one text. Put it in quotes.")
        return cls(spelled, "" if is_missing(text) else " ".join(str(text).split()), place)


class Glossary(dict[str, str]):
    """The definitions' texts by `tag_key`, and the vocabulary that they make.

    Attributes:
        tags: all tags of the vocabulary, with a text or without.
        aliases: the tag that each other name stands for.
        parents: the broader tags of a tag.
    """

    def __init__(self, definitions: Iterable[Definition] = (), source: str = "definitions") -> None:
        self.source = source
        self.tags: list[str] = []
        self.aliases: dict[str, str] = {}
        self.parents: dict[str, tuple[str, ...]] = {}
        for one in definitions:
            name = one.names[0]
            self.tags += [name, *one.parents]
            self.aliases |= dict.fromkeys(one.aliases, name)
            if one.parents:
                self.parents[name] = one.parents
            if one.text:
                self[tag_key(name)] = one.text


def glossary_of(data: Dataset) -> Glossary | None:
    """None unless the data was given definitions."""
    return data._definitions if isinstance(data._definitions, Glossary) else None


class LabelFinder:
    """Finds a label whatever its case is, and by a slug such as `note-taking-editors`."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._exact = {tag_key(name): name for name in labels} | {name: name for name in labels}
        self._by_slug: dict[str, str | None] = {}
        for name in labels:
            self._by_slug[_slug(name)] = None if _slug(name) in self._by_slug else name
        self._by_slug.pop("", None)

    def find(self, names: Sequence[str]) -> str | None:
        exact = (self._exact.get(name, self._exact.get(tag_key(name))) for name in names)
        return next(filter(None, [*exact, *(self._by_slug.get(_slug(n)) for n in names)]), None)


def of_dict(texts: Mapping[Any, Any]) -> Iterator[Definition]:
    for name, text in texts.items():
        yield Definition.of([str(name)], text, f"definitions[{name!r}]")


def defined_by(
    data: Dataset,
    definitions: Iterable[Definition],
    source: str = "definitions",
    *,
    warns: bool = True,
) -> Dataset:
    """`data` with the definitions, and with an empty label for each tag that it doesn't use."""
    labels = LabelFinder(data.label_names)
    found = _as_data_spells_them(definitions, labels)
    glossary = Glossary(found, source)
    names = [one.names[0] for one in found]
    unused = [name for name in names if labels.find([name]) is None]
    known = set(map(tag_key, [*glossary.tags, *glossary.aliases]))
    if names and data.label_names and known.isdisjoint(map(tag_key, data.label_names)):
        raise InputError(
            f"{source} defines none of the tags of {name_of(data)}, only {listed(unused, 4)}. "
            f"Name the tags as the data does: {listed(data.label_names, 4)}."
        )
    in_use = {tag for alias, tag in glossary.aliases.items() if labels.find([alias])}
    if warns and (idle := [name for name in unused if name not in in_use]):
        undefined = [name for name in data.label_names if tag_key(name) not in known]
        hints = ((name, did_you_mean(name, undefined)) for name in idle[:_MOST_HINTS_TRIED])
        hint = next((f" {name!r} may be misspelt.{hint}" for name, hint in hints if hint), "")
        warn(
            f"{source} defines {counted(len(idle), 'tag')} that no row has, and which may now "
            f"be suggested: {listed(idle)}.{hint}"
        )
    return replace(with_empty_labels(data, unused), _definitions=glossary)


def _as_data_spells_them(
    definitions: Iterable[Definition], labels: LabelFinder
) -> list[Definition]:
    """One definition for each tag, with one name."""
    found: dict[str, Definition] = {}
    by_any_name: dict[str, str] = {}
    for one in definitions:
        name = labels.find(one.names) or one.names[0]
        by_any_name |= dict.fromkeys(map(tag_key, one.names), name)
        earlier = found.setdefault(tag_key(name), one._replace(names=[name]))
        if earlier.text != one.text:
            raise InputError(
                f"{one.place}: {name!r} has another definition in {earlier.place}. Keep one."
            )

    def spelt(name: str) -> str:
        return by_any_name.get(tag_key(name)) or labels.find([name]) or name

    # An alias that is a tag itself, or that two tags claim, says nothing certain.
    claims = Counter(key for one in found.values() for key in set(map(tag_key, one.aliases)))
    free = {key for key, n_tags in claims.items() if n_tags == 1}
    return [
        one._replace(
            aliases=tuple(
                spelt(alias)
                for alias in one.aliases
                if tag_key(alias) in free and tag_key(spelt(alias)) not in found
            ),
            parents=tuple(map(spelt, one.parents)),
        )
        for one in found.values()
    ]


def with_empty_labels(data: Dataset, names: list[str]) -> Dataset:
    """A row that hasn't been assessed at all hasn't been for the new labels either."""
    if not names:
        return data
    labels, p_true = labels_of(data), data.probabilities
    waiting = np.flatnonzero(np.diff(labels.unassessed.indptr) >= max(len(labels.names), 1))
    labels = labels.in_columns([*labels.names, *names]).without_rows(waiting.tolist())
    p_true = None if p_true is None else np.pad(p_true, ((0, 0), (0, len(names))))
    return replace(data, _labels=labels, probabilities=p_true)


def _slug(name: str) -> str:
    return _SEPARATORS.sub(" ", tag_key(name)).strip()
