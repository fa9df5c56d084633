"""The known tag that an unknown one probably stands for."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from rapidfuzz.distance import OSA, Prefix

from tagmend.curating.names import Name, name_of_tag, one_letter_less, stem

_SHORTEST_WITH_A_SLIP = 5
_SHORTEST_SURE_SLIP = 6
_SHORTEST_WITH_TWO_SLIPS = 8
# A tag with fewer rows may just be a neighbour by chance, as `coaching` is of `caching`.
ROWS_OF_AN_ESTABLISHED_TAG = 3
_LONGEST = 60
_START = 3
_MOST_COMPARED = 30
# What is left of a word that is cut short often gets one of these, as in `veggies` or `combo`.
_PET_ENDINGS = ("y", "o")


class NearestTag:
    """Each question takes a time that doesn't grow with the number of known tags.

    `uses` counts the rows of each known tag. Of two equally near ones the commoner wins.
    """

    def __init__(self, uses: Mapping[str, int]) -> None:
        self._uses = uses

    def same_as(self, tag: str) -> str | None:
        """The known tag of which this is surely another spelling, or a misspelling."""
        name = name_of_tag(tag)
        if known := self._by_form.get(name.plain) or self._by_form.get(name.american):
            return known
        for known in self._slips(name):
            if self._uses[known] < ROWS_OF_AN_ESTABLISHED_TAG:
                continue
            form = name_of_tag(known).plain
            # Another letter in the same place too often makes another word: content, context.
            is_replaced = len(form) == len(name.plain) and sorted(form) != sorted(name.plain)
            is_long = max(len(form), len(name.plain)) >= _SHORTEST_SURE_SLIP
            differing = set(name_of_tag(known).words) ^ set(name.words)
            in_long_word = min(map(len, differing), default=0) >= _SHORTEST_WITH_A_SLIP
            if is_long and in_long_word and not is_replaced and form[0] == name.plain[0]:
                return known
        return None

    def to(self, tag: str) -> str | None:
        """A known tag that is worth naming as a hint, or None."""
        name = name_of_tag(tag)
        found = self.same_as(tag) or next(iter(self._slips(name)), None)
        found = found or self._by_initials.get(name.plain)
        for initials in sorted(name.initials):
            found = found or self._by_form.get(initials)
        if found is None:
            starting = self._by_start.get(name.plain[:_START], [])
            akin = [known for known in starting if _is_akin(name, name_of_tag(known))]
            # `veggies` are `vegetables` rather than `vegetarian`.
            akin.sort(key=lambda known: known.endswith("s") != tag.endswith("s"))
            found = next(iter(akin), None)
        return found

    def _slips(self, name: Name) -> list[str]:
        if not _SHORTEST_WITH_A_SLIP - 1 <= len(name.plain) <= _LONGEST:
            return []
        forms = one_letter_less(name.plain)
        near = {known for form in forms for known in self._by_slip.get(form, ())}
        near = {one for one in near if OSA.distance(name_of_tag(one).plain, name.plain) == 1}
        near = {one for one in near if name_of_tag(one).plain[0] == name.plain[0]}
        return sorted(near, key=lambda known: (-self._uses[known], known))

    @cached_property
    def _known(self) -> dict[str, Name]:
        """The commonest comes first."""
        return {tag: name_of_tag(tag) for tag in sorted(self._uses, key=lambda t: -self._uses[t])}

    @cached_property
    def _by_form(self) -> dict[str, str]:
        known = list(reversed(self._known.items()))
        loose = {name.american: tag for tag, name in known}
        return loose | {name.plain: tag for tag, name in known}

    @cached_property
    def _by_initials(self) -> dict[str, str]:
        known = reversed(self._known.items())
        return {initials: tag for tag, name in known for initials in name.initials}

    @cached_property
    def _by_slip(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for tag, name in self._known.items():
            if _SHORTEST_WITH_A_SLIP <= len(name.plain) <= _LONGEST:
                for form in one_letter_less(name.plain):
                    index[form].append(tag)
        return {form: tags[:_MOST_COMPARED] for form, tags in index.items()}

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for tag, name in self._known.items():
            index[name.plain[:_START]].append(tag)
        return {start: tags[:_MOST_COMPARED] for start, tags in index.items()}


def _is_akin(name: Name, known: Name) -> bool:
    """Whether two names that start alike have one stem, or two slips, or one is cut short."""
    if list(filter(str.isdigit, name.plain)) != list(filter(str.isdigit, known.plain)):
        return False
    if list(map(stem, name.words)) == list(map(stem, known.words)):
        return True
    is_long = min(len(name.plain), len(known.plain)) >= _SHORTEST_WITH_TWO_SLIPS
    if is_long and OSA.distance(name.plain, known.plain, score_cutoff=2) <= 2:
        return True
    short, long = sorted((name.singular, known.singular), key=len)
    shared = short[: Prefix.similarity(short, long)]
    ending = short[len(shared) :].removeprefix(shared[-1])
    if not ending:
        return len(shared) > _START
    return ending in _PET_ENDINGS and len(long) > len(short) + 1
