"""Guesses the columns of the tags."""

from tagmend.sources import column_names as names
from tagmend.sources.column_names import named
from tagmend.sources.columns.free_columns import FreeColumns
from tagmend.sources.columns.survey import Survey
from tagmend.sources.columns.texts import plain_texts
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.formats.table import Table
from tagmend.sources.tags.flag_columns import are_flags
from tagmend.sources.tags.vector_column import vectors_in
from tagmend.wording import listed

_FEW_FLAGS = 3
_NEARLY_ONE = 1.02  # Tags a row. A stray comma doesn't make a column one of lists.
_FAR_MORE = 5  # Times as many rows.


def guess_tags(survey: Survey, free: FreeColumns, notes: list[str]) -> list[str]:
    """The columns that name each row's tags, or none if each label may have a column of its own.

    A column with a usual name comes first, unless it has one tag a row and another has lists.
    """
    table = survey.table
    if len(wrapped := list(filter(survey.holds_choices, free.guessable()))) == 1:
        return wrapped
    by_name, rank = _named_as_tags(survey, free)
    if by_name == free.named(names.TAG_SLOT) != []:
        return by_name
    if len(by_name) > 1:
        return _the_one(table, list(filter(survey.holds_several_tags, by_name)) or by_name)
    if by_name and rank == 0:
        return _fuller_than(survey, free, *by_name) or by_name

    # The other columns whose cells look like tags, and those of them that are named like tags.
    texts, flags = plain_texts(survey, free), flag_columns(survey, free)
    taken = {*by_name, *flags, *named(names.NOT_TAGS, free.names), *free.named(names.TEXT)}
    others = [column for column in free.guessable() if column not in taken]
    tag_like = set(named(names.TAG_LIKE, others))
    most = {column: survey.tags_a_row(column, is_named=column in tag_like) for column in others}
    lists = [column for column in others if most[column] > 1]
    named_lists = [column for column in lists if column in tag_like]

    inner = [column for column in free.names if named(names.TAGS[0], [column.partition(".")[0]])]
    if not by_name and inner and not any(most.get(column) or column in flags for column in inner):
        raise table.refusal(
            f"the tags are in a mapping ({listed(inner, 3)}), and no list. Export them as a list "
            "of names, or name the column of the tags with --labels."
        )

    # A long list of words may be the text in disguise.
    rivals = named_lists or [column for column in lists if column not in texts]
    parts = _parts_of_one_set(survey, rivals, [column for column in others if most[column]])
    if by_name:
        may_yield = (len(rivals) == 1 or parts) and (named_lists or rank > 1)
        if may_yield and _hides(survey, by_name[0], rivals[0], bool(named_lists)):
            return parts or rivals
        return by_name
    if flags:
        rivals = list(filter(survey.has_recurring_tags, rivals))
        if not rivals or not _are_statuses(free, flags, bool(named_lists)):
            return []
        return parts or _the_one(table, rivals)
    singles = [column for column in others if most[column] and column not in texts]
    is_only_one = len(set(free.guessable()) - set(texts)) == 1
    singles = [column for column in singles if column in tag_like or is_only_one]
    found = parts or _the_one(table, named_lists or lists or _vectors(survey, others) or singles)
    if found:
        notes.append(
            f"{listed(found)} was taken as the tags because its cells look like tags. "
            "To use another column, name it with --labels."
        )
    return found


def _parts_of_one_set(survey: Survey, lists: list[str], columns: list[str]) -> list[str]:
    """All of `lists` and perhaps more of `columns`, if they hold main and minor tags, say."""
    if not lists:
        return []
    parts = [c for c in columns if c == lists[0] or survey.complements(c, lists[0])]
    return parts if len(parts) > 1 and set(lists) <= set(parts) else []


def _fuller_than(survey: Survey, free: FreeColumns, column: str) -> list[str]:
    """The real tags, where a few rows have `labels` of another sort, which hardly recur."""
    rivals = [other for other in free.named(names.TAGS[2]) if survey.holds_lists(other)]
    if not rivals or column not in survey.filled or survey.has_recurring_tags(column):
        return []
    fullest = max(rivals, key=survey.n_tagged)
    is_fuller = survey.n_tagged(fullest) > _FAR_MORE * survey.n_tagged(column)
    return [fullest] if is_fuller and survey.has_recurring_tags(fullest) else []


def _are_statuses(free: FreeColumns, flags: list[str], has_rival: bool) -> bool:
    """Whether yes/no columns tell of a row's state, and aren't labels.

    With `has_rival`, a column of lists is named like tags.
    """
    if len(flags) == 1 or 2 * len(named(names.STATUS, flags)) >= len(flags):
        return True
    # Labels stand side by side.
    first = free.names.index(flags[0])
    are_together = free.names[first : first + len(flags)] == flags
    return not are_together and (has_rival or len(flags) <= _FEW_FLAGS)


def _hides(survey: Survey, single: str, lists: str, is_named: bool) -> bool:
    """Whether `single` has one tag a row, and `lists` is more likely meant.

    Its tags must recur. Without a name that suggests tags, it must also have more of them.
    """
    own, other = survey.uses_of_tags(single), survey.uses_of_tags(lists)
    is_likelier = 2 * len(other) <= other.total() and (is_named or len(other) >= len(own))
    return is_likelier and own.total() <= _NEARLY_ONE * survey.n_tagged(single)


def _named_as_tags(survey: Survey, free: FreeColumns) -> tuple[list[str], int]:
    """The columns with the most usual name for tags, and that name's place in `names.TAGS`."""
    slots, empty = free.named(names.TAG_SLOT), list[str]()
    for rank, pattern in enumerate(names.TAGS):
        found = free.named(pattern)
        filled = [column for column in found if column in survey.filled]
        # A 0/1 column named "class" among other such columns is one label of many.
        if filled and not (are_flags(survey.table, filled) and len(flag_columns(survey, free)) > 1):
            return filled, rank
        if len(slots) > 1 and rank == 1:
            return slots, rank
        empty = empty or ([] if filled else found[:1])
    return ([] if flag_columns(survey, free) else empty), 0


def _the_one(table: Table, columns: list[str]) -> list[str]:
    if len(columns) > 1:
        raise table.refusal(f"{listed(columns)} could each hold the tags. Name one with --labels.")
    return columns


def _vectors(survey: Survey, columns: list[str]) -> list[str]:
    return [c for c in named(names.TAG_LIKE, columns) if vectors_in(survey.sample[c])]


def guess_flags(survey: Survey, free: FreeColumns, *, beside_text: bool) -> list[str]:
    table, flags = survey.table, flag_columns(survey, free)
    if not flags or isinstance(table, FolderTable):  # There, `draft: true` is no label.
        raise table.refusal(
            f"found no tags among the columns {listed(table.columns, 12)}. "
            "Name the tag column, or a file of tags beside a file of texts, with --labels.",
        )
    if not beside_text:
        is_flag = set(flags)
        in_order = [c for c in free.guessable() if c in is_flag or survey.holds_numbers(c)]
        if flags not in (in_order[: len(flags)], in_order[-len(flags) :]):
            raise table.refusal(
                f"can't tell the labels from the features: {listed(flags)} all hold yes or "
                "no. Name the labels, as in --labels a,b or --labels first..last.",
            )
    return flags


def flag_columns(survey: Survey, free: FreeColumns) -> list[str]:
    """The yes/no columns. Among them, `clean` is a label and `true_billing` is a reference."""
    flags = set(filter(survey.holds_flags, free.guessable()))
    if len(flags) > 1:
        flags.update(c for c in names.labels_named_as_truth(free.names) if survey.holds_flags(c))
    return [column for column in free.names if column in flags]
