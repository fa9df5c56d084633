"""Guesses the columns of the text.

The keys in a decisions file are made from the text. So the guesses of earlier releases are kept,
as the first steps of today's, and must never change.
"""

from collections.abc import Callable

from tagmend.sources import column_names as names
from tagmend.sources.column_names import named
from tagmend.sources.columns.free_columns import FreeColumns
from tagmend.sources.columns.survey import Survey
from tagmend.wording import listed

Measure = Callable[[str], int]

_FEW_NUMBERS = 3  # Beside a title, so few are a rating or a year, and not features.


def plain_texts(survey: Survey, free: FreeColumns, measure: Measure | None = None) -> list[str]:
    """The columns of strings with a usual name for a text, or else the longest column of prose.

    Without a `measure`, this is the guess that made the keys of version 1.
    """
    if found := list(filter(survey.holds_strings, free.named(names.TEXT))):
        return found
    prose = filter(survey.holds_prose, filter(survey.holds_strings, free.guessable()))
    return sorted(prose, key=measure or survey.length, reverse=True)[:1]


def texts_with_passages(
    survey: Survey, free: FreeColumns, flags: list[str], measure: Measure
) -> list[str]:
    """The plain guess, without what adds nothing, and with any prose that a title would hide.

    With the length as the `measure`, this is the guess that made the keys of version 2.
    """
    plain = plain_texts(survey, free, measure)
    texts = [column for column in plain if survey.holds_text(column) and column not in flags]
    # An inner key such as slots.day.text may only quote a part of the row's own text.
    outer = [column for column in texts if "." not in column]
    texts = [c for c in texts if c in outer or not any(survey.repeats(c, o) for o in outer)]
    bodies = [column for column in texts if not named(names.HEADING, [column])]
    if any(names.plain(column) == "text" for column in bodies):
        return texts

    others = [column for column in free.guessable() if column not in plain]
    # Beside a sentence, its tokens would only repeat it.
    in_parts = named(names.TEXT, others) + ([] if bodies else named(names.TEXT_IN_PARTS, others))
    longer = list(filter(survey.holds_text_in_parts, in_parts))
    n_sampled = len(next(iter(survey.sample.values())))
    if not any(2 * sum(map(bool, survey.texts(column))) >= n_sampled for column in bodies):
        barred = {*named(names.NOT_TAGS, others), *named(names.TAG_LIKE, others)}
        others = [column for column in others if column not in barred]
        longer += filter(survey.holds_passages, others)
        if not texts and not longer:  # A list of words under any name is better than no text.
            longer += filter(survey.holds_prose, filter(survey.holds_text_in_parts, others))
    longest = sorted(longer, key=measure, reverse=True)[:1]
    if sum(map(measure, longest)) > sum(map(measure, texts)):
        texts += longest
    # With nothing better, an empty text column leads to a message that names it.
    return [column for column in free.names if column in (texts or plain)]


def guess_texts(survey: Survey, free: FreeColumns, flags: list[str]) -> list[str]:
    """The columns that say the most over all rows, with the name of what they describe."""
    texts = texts_with_passages(survey, free, flags, survey.content)
    others = [column for column in free.guessable() if column not in texts + flags]
    # Jira has a column for each comment.
    if repeated := survey.table.roles.repeats.keys() & texts:
        texts = [column for column in texts if column not in repeated]
        if not texts and not named(names.SUMMARY, others):
            problem = f"the header repeats {listed(sorted(repeated))}. To join those, add --text."
            raise survey.table.refusal(problem)
    key = survey.table.roles.key
    key_as_name = [key] if key and survey.holds_names(key) else []
    # What few rows have, or what is hardly words, says less than any name does.
    if all(not named(names.TEXT, [column]) and survey.says_little(column) for column in texts):
        return _short_texts(survey, others) or key_as_name or texts

    # A name or a title alone says little beside a passage, whatever that is called.
    if texts == named(names.HEADING, texts) + named(names.NAME, texts):
        barred = {*named(names.NOT_TEXT, others), *named(names.TAG_LIKE, others)}
        passages = [c for c in others if c not in barred and survey.holds_passages(c)]
        fullest = max(passages, key=survey.content, default=None)
        if fullest and survey.content(fullest) > sum(map(survey.content, texts)):
            texts = [*texts, fullest]

    has_heading = named(names.HEADING, texts) or "text" in map(names.plain, texts)
    headings = named(names.SUMMARY, others)
    # Beside a description, a name is that of a thing. Beside a message, it is that of a person.
    if named(names.DESCRIPTION, texts + headings):
        headings += named(names.NAME, others)
    # Exports wrap a row's fields, as in `fields.summary` and `node.title`.
    wrappers = {column.rpartition(".")[0] for column in texts} - {""}
    for column in others:
        wrapper, _, name = column.rpartition(".")
        if wrapper in wrappers and (named(names.HEADING, [name]) or named(names.SUMMARY, [name])):
            headings.append(column)
    if not has_heading:
        texts += filter(survey.holds_distinct_words, headings)
    texts = [column for column in free.names if column in texts]
    own_names = named(names.NAME, texts)
    describes = len(named(names.DESCRIPTION, texts) + own_names) == len(texts)
    is_named = any(all(survey.texts(column)) for column in own_names)
    return key_as_name + texts if describes and not is_named else texts


def _short_texts(survey: Survey, columns: list[str]) -> list[str]:
    """Without prose, the words of a title or a list still say more than a rating does."""
    if sum(map(survey.holds_numbers, columns)) > _FEW_NUMBERS:
        return []
    columns = [column for column in columns if column not in named(names.NOT_TEXT, columns)]
    titles = named(names.NAME, columns) + named(names.SUMMARY, columns)
    titles += filter(survey.holds_unspaced_script, columns)
    found = list(filter(survey.holds_distinct_words, titles))
    found += filter(survey.holds_tokens, columns)
    return sorted(found, key=survey.content, reverse=True)[:1]
