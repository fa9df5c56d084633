"""Notes on the unused columns that came close to a role, each with the option that picks it."""

import shlex
from collections.abc import Iterator

from tagmend.sources import column_names as names
from tagmend.sources.column_names import named
from tagmend.sources.columns.survey import Survey

_MOST_NAMED = 3
_CLOSE = 0.25  # Of the text's length.


def other_tags(survey: Survey, unused: list[str], tags: list[str]) -> list[str]:
    """Those of the `unused` columns that may hold tags too."""
    barred = {*named(names.NOT_TAGS, unused), *named(names.NOT_TEXT, unused)}
    columns = [column for column in unused if column not in barred]

    def holds_tags(column: str) -> bool:
        is_named = bool(named(names.TAG_LIKE, [column]))
        if survey.holds_numbers(column) or (not is_named and survey.holds_objects(column)):
            return False
        most = survey.tags_a_row(column, is_named=is_named)
        return most > 1 or (most == 1 and (is_named or survey.holds_lists(column)))

    found = [column for column in columns if not survey.holds_flags(column) and holds_tags(column)]
    return sorted(found, key=lambda column: not _shares_tags(survey, column, tags))[:_MOST_NAMED]


def notes_on_tags(survey: Survey, others: list[str], tags: list[str]) -> Iterator[str]:
    for column in others:
        if _shares_tags(survey, column, tags):
            yield (
                f"There are also tags in {column!r}, and of the same kind. To read both, add "
                f"--labels {_typed([*tags, column])}."
            )
        else:
            option = f"--labels {_typed([column])}"
            yield f"There may also be tags in {column!r}. To use those, add {option}."


def notes_on_texts(survey: Survey, unused: list[str], texts: list[str]) -> Iterator[str]:
    columns = [column for column in unused if not named(names.NOT_TEXT, [column])]
    least = _CLOSE * sum(map(survey.length, texts))
    columns = [column for column in columns if survey.length(column) >= least]
    prose = sorted(filter(survey.holds_passages, columns), key=survey.content, reverse=True)
    # Beside a text that was guessed by its length alone, a name may say as much.
    if texts and not named(names.TEXT, texts):
        prose += filter(survey.holds_distinct_words, named(names.NAME, columns))
    for column in list(dict.fromkeys(prose))[:_MOST_NAMED]:
        yield f"There is also text in {column!r}. To use it, add --text {_typed([*texts, column])}."


def notes_on_pictures(survey: Survey, columns: list[str]) -> Iterator[str]:
    for column in list(filter(survey.names_pictures, columns))[:_MOST_NAMED]:
        option = f"--images {_typed([column])}"
        yield f"{column!r} names pictures. To judge the tags by them, add {option}."


def _shares_tags(survey: Survey, column: str, tags: list[str]) -> bool:
    return len(tags) == 1 and survey.shares_tags(column, tags[0])


def _typed(columns: list[str]) -> str:
    return shlex.quote(",".join(columns))
