"""Which program builds a folder's pages, as far as that decides what their tags mean."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import filter as matching
from pathlib import Path, PurePosixPath
from typing import Any

HUGO = "Hugo"  # And Zola, which lays its pages out alike.
JEKYLL = "Jekyll"
ELEVENTY = "Eleventy"
HEXO = "Hexo"
OWN_CODE = "other"  # A program, or the site's own code, that may expect tags in a string.
OUTLINER = "Logseq"
VAULT = "Obsidian"

# What stands at the top of each kind of project. The first that fits wins.
_MARKS = {
    HUGO: [
        "config/_default/*.*ml",
        "hugo.toml",
        "hugo.y*ml",
        "hugo.json",
        "zola.toml",
        ".hugo_build.lock",
    ],
    ELEVENTY: [".eleventy.*js", "eleventy.config.*", "_config.ts"],
    HEXO: ["scaffolds/post.md", "source/_posts"],
    JEKYLL: ["_config.y*ml"],
    OWN_CODE: [
        *("pelicanconf.py", "site.hs", "config.rb", "gatsby-config.*", "next.config.*"),
        *("astro.config.*", "svelte.config.*", "nuxt.config.*", "docusaurus.config.*"),
        *("mkdocs.y*ml", "_quarto.yml"),
    ],
    OUTLINER: ["logseq/config.edn"],
}
_VAULT_MARKS = (".obsidian", ".foam", "quartz.config.ts")
_DATED_POST = re.compile(r"\d{4}-\d\d?-\d\d?-")
_NO_PAGES = {"_layouts", "_includes", "_partials", "_snippets", "node_modules"}


@dataclass(frozen=True)
class Site:
    """`top` is the project's folder. Both are None where nothing tells."""

    generator: str | None = None
    top: Path | None = None


def find_site(root: Path) -> Site:
    """By the nearest folder with settings, at or above `root` and within its repository.

    A site's pages are often edited in Obsidian, and are still a site's.
    """
    vault = Site()
    root = root.resolve()
    for folder in (root, *root.parents):
        try:
            names = os.listdir(folder)  # noqa: PTH208 (only the names are needed)
        except OSError:
            break
        if vault.generator is None and any(matching(names, mark) for mark in _VAULT_MARKS):
            vault = Site(VAULT, folder)
        generator = _generator_in(folder, names)
        # GitHub Pages shows any repository through Jekyll, also one that is a vault.
        if vault.generator and generator == JEKYLL and "_posts" not in names:
            break
        if generator:
            return Site(generator, folder)
        if ".git" in names:
            break
    return vault


def _generator_in(folder: Path, names: list[str]) -> str | None:
    def has(mark: str) -> bool:
        first, _, rest = mark.partition("/")
        return bool(matching(names, first)) and (not rest or any(folder.glob(mark)))

    if has("config.[ty]*ml") and "content" in names:
        return HUGO
    return next((name for name, marks in _MARKS.items() if any(map(has, marks))), None)


def generator_by_pages(root: Path, pages: Mapping[str, Mapping[str, Any]]) -> str | None:
    """For pages that come without their site's settings. `pages` has the keys of each."""
    folder = root.resolve().name
    paths = [PurePosixPath(f"{folder}/{name}") for name in pages]
    if any(path.stem == "_index" for path in paths):
        return HUGO
    n_posts = sum(
        bool(_DATED_POST.match(path.name)) and ("_posts" in path.parts or "layout" in values)
        for path, values in zip(paths, pages.values(), strict=True)
    )
    return JEKYLL if 2 * n_posts > len(paths) else None


def takes_no_tags(name: str, has_keys: bool, bundles: set[PurePosixPath], site: Site) -> bool:
    """Whether a file is a section's index, a partial or a resource, and so no page of its own.

    `bundles` are the folders that have an `index` page.
    """
    path = PurePosixPath(name)
    if path.name.startswith("_") or _NO_PAGES.intersection(path.parts):
        return True
    if path.stem.partition(".")[0] == "index":
        return False
    # Elsewhere than in Hugo, the pages beside an index are pages too.
    is_resource = site.generator == HUGO or (site.generator is None and not has_keys)
    return is_resource and not bundles.isdisjoint(path.parents[:-1])


def is_draft(name: str, values: Mapping[str, Any]) -> bool:
    said = {key.lower(): str(value).lower() for key, value in values.items() if len(key) < 10}
    return (
        said.get("draft") in ("true", "yes")
        or said.get("published") == "false"
        or said.get("status") == "draft"
        or "_drafts" in name.split("/")
    )
