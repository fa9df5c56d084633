"""Finds the pairs of tags that may be one, from their names and their rows. It needs no fit."""

from collections.abc import Iterable

from tagmend.curating.merges.abbreviations import (
    cut_word_links,
    initials_links,
    kind_links,
    numeronym_links,
)
from tagmend.curating.merges.links import PLURAL, RELATED, WORD_FORM, Link
from tagmend.curating.merges.usage import Usage
from tagmend.curating.merges.variants import sign_links, spelling_links, typo_links, word_form_links
from tagmend.curating.names import (
    name_of_tag,
)

_LONGEST_NAME = 60
_FEW_VARIANTS = 0.01
_ROWS_OF_A_SETTLED_TAG = 5


def find_links(usage: Usage, labels: Iterable[int]) -> list[Link]:
    tags = ((label, usage.names[label]) for label in labels)
    names = {label: name_of_tag(tag) for label, tag in tags if len(tag) <= _LONGEST_NAME}
    links = list(spelling_links(names, usage))
    is_tidy = len(links) < _FEW_VARIANTS * len(names)
    # One tag of each spelling stands for the others, so that `vm` doesn't meet two long forms.
    for link in links:
        del names[link.label]
    shortenings = (initials_links, numeronym_links, cut_word_links, kind_links)
    for finder in (sign_links, word_form_links, typo_links, *shortenings):
        links += finder(names, usage)
    if is_tidy:
        return [
            link._replace(is_sure=False) if _is_deliberate(link, usage) else link for link in links
        ]
    return links


def _is_deliberate(link: Link, usage: Usage) -> bool:
    """Whoever keeps variants out has let `juice` and `juicing` in on purpose.

    The same goes for `window` and `windows`, if each has its own kind of rows.
    """
    if link.reason == PLURAL and usage.counts[link.label] >= _ROWS_OF_A_SETTLED_TAG:
        return usage.likeness(link.label, link.other) < RELATED
    return link.reason == WORD_FORM
