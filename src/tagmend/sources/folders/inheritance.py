"""The keys that a page gets from other files: Hugo's `cascade`, Jekyll's `defaults`, and the data
files of a folder in Eleventy."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from tagmend.errors import InputError
from tagmend.sources.folders import keys
from tagmend.sources.folders.documents import Document, kind_of
from tagmend.sources.folders.sites import ELEVENTY, HUGO, JEKYLL, Site
from tagmend.sources.folders.syntax.entries import Keys

_HUGO_SETTINGS = [
    f"{folder}{stem}.{suffix}"
    for folder in ("", "config/_default/")
    for stem in ("hugo", "config")
    for suffix in ("toml", "yaml", "yml", "json")
]


@dataclass(frozen=True)
class Defaults:
    """
    Attributes:
        path: the file that gives them.
        cells: the values, by the family of their key.
        are_merged: whether they join a page's own. Otherwise a page's own key replaces them.
        are_sure: false if they apply under a condition that can't be told here.
    """

    path: Path
    cells: dict[Keys, Any]
    are_merged: bool = False
    are_sure: bool = True


class Inheritance:
    def __init__(self, root: Path, site: Site) -> None:
        self._root = root
        self._site = site
        self._resolved = root.resolve()
        self._values = cache(self._read)
        self._of_folder = cache(self._find_in_folder)

    def of_page(self, name: str) -> list[Defaults]:
        """With the nearest first."""
        path = self._resolved / name
        return [*self._of_folder(path.parent), *self._jekyll_defaults(path)]

    def _find_in_folder(self, folder: Path) -> list[Defaults]:
        found = list(self._cascade(folder / "_index.md"))
        if self._site.generator in (None, ELEVENTY):
            stems = (folder.name, f"{folder.name}.11tydata", "_data")
            for path in (folder / f"{s}.{end}" for s in stems for end in ("json", "yaml", "yml")):
                if values := self._values(path):
                    found.append(self._defaults(path, values, are_merged=True))
        if folder != (self._site.top or self._resolved):
            return found + self._of_folder(folder.parent)
        for name in _HUGO_SETTINGS if self._site.generator == HUGO else []:
            found += self._cascade(folder / name)
        return found

    def _cascade(self, path: Path) -> Iterator[Defaults]:
        for values in _mappings(self._values(path).get("cascade")):
            target = values.get("target") or values.get("_target") or {}
            conditions = dict(target) if isinstance(target, dict) else {"target": target}
            if "page" in str(conditions.pop("kind", "page")):
                yield self._defaults(path, values, are_sure=not conditions)

    def _jekyll_defaults(self, page: Path) -> Iterator[Defaults]:
        top = self._site.top
        if self._site.generator != JEKYLL or top is None:
            return
        name = page.relative_to(top).as_posix()
        collections = [part[1:] for part in name.split("/")[:-1] if part.startswith("_")]
        fitting = []
        for path in (top / "_config.yml", top / "_config.yaml"):
            for rule in _mappings(self._values(path).get("defaults")):
                scope = next(_mappings(rule.get("scope")), {})
                folder = str(scope.get("path") or "").strip("./")
                is_of_type = scope.get("type") in (None, *(collections or ["pages"]))
                if is_of_type and fnmatchcase(name, f"{folder}*"):
                    values = next(_mappings(rule.get("values")), {})
                    fitting.append((len(folder), self._defaults(path, values)))
        # The longest path wins, and among equals the last rule.
        fitting.sort(key=lambda pair: pair[0])
        yield from (defaults for _, defaults in reversed(fitting))

    def _defaults(self, path: Path, values: dict[str, Any], **manner: bool) -> Defaults:
        if path.is_relative_to(self._resolved):
            path = self._root / path.relative_to(self._resolved)
        cells = {keys.family(route): cell for route, cell in keys.flattened(values)}
        return Defaults(path, cells, **manner)

    def _read(self, path: Path) -> dict[str, Any]:
        """A file that is broken gives nothing to the site's own program either."""
        try:
            if not path.is_file():
                return {}
            document = Document(path.parent, path.name, kind_of(path.name), path.read_bytes(), None)
            values = document.values(document.parts())
        except (OSError, InputError):
            return {}
        return values if isinstance(values, dict) else {}


def _mappings(value: Any) -> Iterator[dict[str, Any]]:
    items = value if isinstance(value, list) else [value]
    return (item for item in items if isinstance(item, dict))
