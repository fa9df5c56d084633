"""The names that people give to columns, and the ways in which an option can name them.

The patterns match a name in its `plain` form.
"""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from tagmend.errors import InputError
from tagmend.wording import did_you_mean, listed

Selection: TypeAlias = str | Sequence[str] | None

UNNAMED = "unnamed column"

SURE_ID = re.compile(r"id|fname|file_?name|image_name")  # Even with a value twice.
ID = re.compile(rf"{SURE_ID.pattern}|(.*_)?(id|uuid|guid|uid)|ids|idx|key")
TAGS = (  # In order of preference.
    re.compile(r"(given_|noisy_)?(labels|tags)(_(edges|nodes|data|items|results))?"),
    re.compile(r"(given_|noisy_)?(label|tag)"),
    re.compile(r"categor(y|ies)|cats|topics?|genres?|class(es)?|keywords|intents?|targets?"),
    re.compile(r".*_(labels|tags)|(label|tag)_(names|list|ids)|target_ind"),
)
# Such a name makes a column the tags only if its cells look like tags too.
TAG_LIKE = re.compile(
    r"(.*_)?(label|tag|categor(y|ie)|topic|genre|class(e)?|keyword|intent|subject|theme|aspect"
    r"|emotion|term|code|concept|annotation|mesh|hashtag|technolog(y|ie)|skill)s?(_.*)?"
)
# Lists of people, places and the like, and a model's output, look like tags but seldom are.
NOT_TAGS = re.compile(
    r"(.*_)?((author|creator|actor|director|writer|artist|assignee|reviewer|owner|user|annotator"
    r"|location|language|url|link|image|file|path|email|date|time|token|word|sentence|option"
    r"|platform|size|colou?r"
    r"|prediction|suggestion|score)s?|cast|countr(y|ies)|city|address|pred|predicted|suggested)(_.*)?"
)
SINGLE_TAG = re.compile(r"(given_|noisy_)?(label|tag|category|topic|genre|class|intent|target)")
# A yes/no column with such a name tells of a row's state.
STATUS = re.compile(
    r"(is|has|can|n|num|no)_.*|(.*_)?(count|copies|read|toread|unread|draft|public|private|active"
    r"|open|free|paid|stock|available|visible|hidden|favou?rite|done|new|premium|official"
    r"|(own|archiv|publish|shar|featur|verifi|lock|clos|delet|pinn|starr|enabl|disabl|deprecat"
    r"|complet|approv|watch|resolv|maintain|sponsor)ed)"
)
TAG_SLOT = re.compile(r"(label|tag|category|topic|genre|class)_?\d+")
TEXT = re.compile(
    r"(.*_)?text|texts|title|subject|headline|body|content|message|description|abstract|sentence"
    r"|question|comment|review|document|tweet|utterance"
)
HEADING = re.compile(r"title|subject|headline")
SUMMARY = re.compile(r"summary")
NAME = re.compile(r"name")
DESCRIPTION = re.compile(
    r"(short_|long_)?desc(r|ription)?|summary|abstract|tagline|about|instructions|directions"
)
NOT_TEXT = re.compile(
    r"(.*_)?(author|editor|creator|actor|director|writer|artist|assignee|reporter|owner|user"
    r"|annotator|address|place|created|updated|modified|url|link|path|email|date|time|cast)s?(_.*)?|.*_at|(.*_)?by"
)
TEXT_IN_PARTS = re.compile(r"tokens|words|sentences|sents|paragraphs")
RATER = re.compile(r"(rater|worker|coder|labell?er|judge|reviewer|user)(_id)?")
ANNOTATOR = re.compile(r"annotator(_id)?")
SPLIT = re.compile(r"(data_?(set)?_)?split|set|subset|partition")
_TRUTH = "true|gold|clean|reference|ground_truth"
REFERENCE = re.compile(rf"({_TRUTH})(?!_text$)(_.*)?|.*_(true|gold)")
REFERENCE_TAGS = re.compile(rf"({_TRUTH})_(labels?|tags?)|(y|labels?|tags?)_(true|gold)")
REFERENCE_AFFIX = re.compile(
    rf"^({_TRUTH})(_(labels|tags|cats)\.|[_. ])|[_. ](true|gold)$", re.IGNORECASE
)
BOOKKEEPING = re.compile(r"unnamed(_column)?_\d+|index(_level_\d+)?|row|annotator|fold|is_test")


@lru_cache(maxsize=10_000)
def plain(column: str) -> str:
    """'ticket_id' for 'Ticket ID' and for 'ticketId'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column)
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def is_usual(name: str) -> bool:
    """Whether a cell reads like the name of a column, and so marks its line as a header."""
    patterns = (ID, *TAGS, TAG_SLOT, TEXT, REFERENCE_TAGS)
    return len(name.split()) <= 2 and any(p.fullmatch(plain(name)) for p in patterns)


def named(pattern: re.Pattern[str], columns: Sequence[str]) -> list[str]:
    """The columns whose names fit the pattern."""
    return [column for column in columns if pattern.fullmatch(plain(column))]


def labels_named_as_truth(columns: Sequence[str]) -> list[str]:
    """Columns such as `clean` and `true_crime`, which are the reference of no other column."""
    truths, names = named(REFERENCE, columns), set(map(plain, columns))
    stems = {column: plain(REFERENCE_AFFIX.sub("", column)) for column in truths}
    affixed = [column for column in truths if stems[column] != plain(column)]
    # Where one of them is the reference of a column, so are all that are named alike.
    references = affixed if any(stems[column] in names for column in affixed) else []
    barred = re.compile(rf"{REFERENCE_TAGS.pattern}|is_.*|ground_truth|reference|true")
    return [column for column in truths if column not in references + named(barred, truths)]


def matching(selection: Selection, names: list[str], option: str, path: Path) -> list[str]:
    """Those of `names` that the user means by names, `a,b`, `prefix_*` or `first..last`."""
    position = {name: index for index, name in enumerate(names)}

    def matches(pattern: str) -> list[str]:
        if pattern in position:
            return [pattern]
        if "," in pattern:
            return [name for part in pattern.split(",") for name in matches(part.strip())]
        first, _, last = pattern.partition("..")
        if first in position and position[first] <= position.get(last, -1):
            return names[position[first] : position[last] + 1]
        if found := [name for name in names if fnmatchcase(name, pattern)]:
            return found
        if found := [name for name in names if name.startswith(f"{pattern}.")]:
            return found
        raise InputError(
            f"{path}: no column {pattern!r} for {option}.{did_you_mean(pattern, names)} "
            f"The columns are {listed(names, 12)}."
        )

    patterns = [selection] if isinstance(selection, str) else selection or []
    return list(dict.fromkeys(name for pattern in patterns for name in matches(pattern)))


def column_and_key(selection: Selection, names: list[str]) -> tuple[Selection, str | None]:
    """For `labels.name`, the column `labels` and the key `name` of the objects in it.

    The key may have dots itself, as in `labels.edges.node.name`.
    """
    only, *others = [selection] if isinstance(selection, str) else selection or [""]
    if others or any(name == only or name.startswith(f"{only}.") for name in names):
        return selection, None
    column = max((name for name in names if only.startswith(f"{name}.")), key=len, default=None)
    key = only.removeprefix(f"{column}.")
    is_key = column is not None and ".." not in only and re.fullmatch(r"[^*?,\[]+", key)
    return (column, key) if is_key else (selection, None)
