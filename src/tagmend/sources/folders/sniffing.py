"""What the first bytes of a file tell about it, where its name doesn't."""

import mimetypes
import re
from functools import lru_cache
from pathlib import Path

from tagmend.sources.folders import keys
from tagmend.sources.folders.documents import suffix_of
from tagmend.sources.folders.front_matter import HEADERS_OF_SUFFIX, page_parts
from tagmend.sources.folders.syntax.entries import SyntaxFault
from tagmend.sources.folders.syntax.headers import Header
from tagmend.sources.folders.syntax.toml_json import JSON

SEEMS_TAGGED = re.compile(
    rb"""(?i)(?<![\w.-])(?:tags|categories)["']?[ \t]*+[:=]\s*+(?:-[ \t]|\[\s*+["'\w])"""
    rb"""|<meta\s+name=["']tags["']|^:?tags[:=][ \t]*\w""",
    re.MULTILINE,
)

_TELLING_BYTES = 1 << 16
_MEDIA = ("image/", "audio/", "video/", "font/")
# Backups, and files whose first dashes open something else.
_NO_PAGES = (".bak", ".orig", ".old", "~", ".astro", ".diff", ".patch")
_SAMPLED_FILES = 5


def sample_of(names: list[str]) -> list[str]:
    """A few files from all over a folder, to tell its kind by."""
    return names[:: max(1, len(names) // _SAMPLED_FILES)]


def start_of(path: Path) -> bytes:
    """Empty for a file that can't be opened, which reading it in earnest will report."""
    try:
        with path.open("rb") as file:
            return file.read(_TELLING_BYTES)
    except OSError:
        return b""


def is_page(path: Path) -> bool:
    """Whether a text file of any name starts with front matter, or with a header of a page."""
    suffix = suffix_of(path.name)
    if path.name.lower().endswith(_NO_PAGES) or _is_media(suffix):
        return False
    start = start_of(path)
    is_wide = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = start.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    try:
        parts = page_parts(text, 0, suffix, needs_tags=False)
        if not isinstance(parts.syntax, Header):
            is_json_lines = parts.syntax is JSON and parts.tail.lstrip().startswith(('{"', "{ "))
            return bool(parts.fields.strip() and parts.tail.strip()) and not is_json_lines
        families = {keys.family((key,)) for key in parts.syntax.load(parts.fields)}
    except SyntaxFault:
        return True
    return suffix in HEADERS_OF_SUFFIX or keys.TAG in families or ("title",) in families


def seems_tagged(path: Path) -> bool:
    if _is_media(suffix_of(path.name)):
        return False
    start = start_of(path)
    return b"\0" not in start and bool(SEEMS_TAGGED.search(start))


@lru_cache(maxsize=1000)
def _is_media(suffix: str) -> bool:
    return mimetypes.types_map.get(suffix, "").startswith(_MEDIA)
