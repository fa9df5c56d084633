import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmend.llm.collection import Change
from tagmend.llm.replies import json_objects, replies_in
from tests.llm.readers import line

PLAIN = json.dumps({"batch": "01-ab", "changes": [line(4, tag="a_b"), line(5, "remove", "c", 3)]})
CHANGES = {4: [Change("a_b", "add", 9, "why")], 5: [Change("c", "remove", 3, "why")], 6: []}
BATCH = {4: 4, 5: 5, 6: 6}


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        f"Sure {{ here [it] is:\n```json\n{PLAIN}\n```\nAnything else? {{}}",
        json.dumps(json.loads(PLAIN), indent=2).replace(" ", "\xa0").replace("\n", "\r\n"),
        json.dumps(json.loads(PLAIN), sort_keys=True),
        json.dumps(dict(reversed(json.loads(PLAIN).items()))),
        json.dumps(json.loads(PLAIN)["changes"]),
        PLAIN.replace('"', "”").replace("{”", "{“").replace(" ”", " “"),
        PLAIN.replace("[", "\\[").replace("]", "\\]").replace("_", "\\_"),
        PLAIN.replace("}]", ",},]"),
        PLAIN.replace("}, {", "}, // the next\n{"),
        PLAIN.replace('"add"', '"Add"').replace(": 4", ': "4"').replace(": 9", ': "9"'),
        f'<think>{{"changes": [{json.dumps(line(6))}]}}</think>{PLAIN}',
    ],
)
def test_replies_are_read_as_models_write_them_and_people_paste_them(text):
    (reply,) = replies_in(text)
    assert reply.changes_to(BATCH) == CHANGES
    assert reply.batch == ("01-ab" if "batch" in text else "")


def test_quotes_in_a_reason_may_have_lost_their_escapes():
    (reply,) = replies_in(PLAIN.replace("why", 'says "no", twice'))
    assert reply.changes_to(BATCH)[5] == [Change("c", "remove", 3, 'says "no", twice')]


def test_no_cut_is_taken_for_no_changes():
    for end in range(len(PLAIN) - 1):
        for reply in replies_in(PLAIN[:end]):
            assert reply.changes_to(BATCH) in ({}, {4: CHANGES[4]})
    (elided,) = replies_in(PLAIN.replace("}]", "}, ...]"))
    assert not elided.is_whole


def test_a_reply_about_other_rows_clears_none_of_these():
    (reply,) = replies_in(PLAIN)
    assert reply.changes_to({1: 1, 2: 2}) == {}


@given(st.lists(st.tuples(st.integers(0, 999), st.text(max_size=20), st.integers(1, 9))))
def test_any_tag_comes_back_as_it_was_written(changes):
    changes += [(1, tag, 9) for tag in ("a,]", "a\xa0b", "C:\\_x", "“a”: 1", "</think>")]
    text = json.dumps(
        {"changes": [line(n, "add", t, c) for n, t, c in changes]}, ensure_ascii=False
    )
    (reply,) = replies_in(text)
    found = [(row, change.tag, change.confidence) for row, change in reply.lines]
    assert found == [(row, tag.strip(), confidence) for row, tag, confidence in changes]


def test_other_objects_are_found_among_prose():
    assert json_objects('A {"broken": one, then ```{"groups": [["a", "b"],]}```') == [
        {"groups": [["a", "b"]]}
    ]
