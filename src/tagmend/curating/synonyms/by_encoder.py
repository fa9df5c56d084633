"""Finds synonyms among the tags' names with a sentence encoder."""

import re

import numpy as np
from rapidfuzz.distance import OSA

from tagmend.curating.merges.links import SYNONYM, Link
from tagmend.curating.names import Name, name_of_tag, singular
from tagmend.curating.vocabulary import TagSet
from tagmend.data.labels import tag_key
from tagmend.encoders.embedding import Embedding
from tagmend.encoders.protocol import Encoder
from tagmend.neighbours import Index

# On a scale from the mean cosine of two names (0) to that of equal names (1).
_CLOSE = 0.7
_VERY_CLOSE = 0.75
_VERY_CLOSE_IF_SPELT_ALIKE = 0.87
_CLOSE_WORDS = 0.45
_HIGHEST_USUAL_COSINE = 0.9
_SPELT_ALIKE = 0.65
_ALIKE_ROWS = 0.1
_NUMBERS = re.compile(r"[\d+#]+")


def synonym_links(vocabulary: TagSet, encoder: str | Encoder) -> list[Link]:
    """Pairs of which each name is the other's nearest, once the spellings are merged.

    An encoder also puts a tag near its opposite, its parent and any name that is spelt much like
    it. So a pair is recommended only if the texts or the rows agree.
    """
    usage = vocabulary.usage
    groups = vocabulary.merges().groups
    merged_away = {tag_key(tag) for group in groups for tag in group.rows}
    merged_away -= {tag_key(group.keep) for group in groups}
    labels = [j for j in vocabulary.in_use if tag_key(usage.names[j]) not in merged_away]
    if len(labels) < 2:
        return []
    embedding = Embedding.of(encoder)
    names = [name_of_tag(usage.names[label]) for label in labels]
    vectors = embedding.of_prose([" ".join(name.words) for name in names])
    # With few names, two synonyms would make up much of the mean.
    centre = vectors.mean(axis=0)
    usual = min(float(centre @ centre) - 1 / len(names), _HIGHEST_USUAL_COSINE)

    def scaled(cosine: float) -> float:
        return float(cosine - usual) / (1 - usual)

    positions = np.arange(len(labels))
    found, cosines = Index(vectors).nearest(vectors, 1, groups=positions)
    nearest = found[:, 0]
    links = []
    for one in np.flatnonzero((nearest[nearest] == positions) & (positions < nearest)).tolist():
        other = int(nearest[one])
        closeness = scaled(cosines[one, 0])
        if closeness < _CLOSE or not (parts := _differing_parts(names[one], names[other])):
            continue
        # `kafka client` is close to `kafka ui` by the word that they share.
        first, second = embedding.of_prose(parts)
        if scaled(first @ second) < _CLOSE_WORDS:
            continue
        pair = labels[one], labels[other]
        needed = _closeness_needed(names[one].plain, names[other].plain)
        is_sure = closeness >= needed and usage.likeness(*pair) >= _ALIKE_ROWS
        is_sure = is_sure and usage.are_interchangeable(*pair)
        links.append(Link(*pair, SYNONYM, is_sure))
    return links


def _closeness_needed(one: str, other: str) -> float:
    """Shared letters bring names close, as they do `medrxiv` and the program `medrxivr`."""
    if OSA.distance(one, other) == 1:
        return np.inf
    is_spelt_alike = OSA.normalized_similarity(one, other) >= _SPELT_ALIKE
    return (
        _VERY_CLOSE_IF_SPELT_ALIKE
        if is_spelt_alike or one in other or other in one
        else _VERY_CLOSE
    )


def _differing_parts(one: Name, other: Name) -> list[str] | None:
    """The words that each lacks. None if one name only narrows the other, or has other numbers."""
    if _NUMBERS.findall(one.plain) != _NUMBERS.findall(other.plain):
        return None
    shared = set(map(singular, one.words)) & set(map(singular, other.words))
    parts = [" ".join(w for w in name.words if singular(w) not in shared) for name in (one, other)]
    return parts if all(parts) else None
