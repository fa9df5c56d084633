"""Answers about the rows of a data set, as a review would record them."""

from tagmend.decisions.facts import Fact
from tagmend.decisions.table import answers_table, row_details


def new_fact(data, row, label, has_tag, reviewer=""):
    row_id, tags, text, key = row_details(data, [row]).row(0)
    had_tag = label in (data.label_names[column] for column in data.Y[row].indices)
    return Fact(key, row_id, label, has_tag, had_tag, reviewer, row, tags, text)


def decided(data, *answers):
    """A decisions table. Each answer is a row, a label, whether it applies, and any reviewer."""
    return answers_table(data, [new_fact(data, *answer) for answer in answers])
