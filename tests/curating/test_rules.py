from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import tagmend
from tagmend import InputError, TagmendWarning
from tagmend.curating.enforcing import likeliest_tags
from tagmend.curating.rule_file import Rule, read_rules
from tagmend.curating.rules import Rules
from tagmend.predicting import choose_tags

NAMES = ["a", "b", "c", "d"]


def test_comments_spaces_and_quotes(write):
    text = '# notes\r\n\r\nc# implies dot net  # why\n"a implies b" excludes "#tag"\n'
    assert read_rules(write("r.txt", text)) == [
        Rule("c#", "implies", "dot net", 3),
        Rule("a implies b", "excludes", "#tag", 4),
    ]


@given(st.text('ab #"\\\n\té', min_size=1) | st.just("x implies"))
def test_any_name_survives_the_file(tmp_path_factory, name):
    path = tmp_path_factory.getbasetemp() / "any-name.txt"
    path.write_bytes(f"{Rule(name, 'becomes', name)}  # a note\n".encode())
    assert read_rules(path) == [Rule(name, "becomes", name, 1)]


@pytest.mark.parametrize("line", ["a -> b", "a implies", "a implies b implies c"])
def test_a_line_that_is_no_rule_is_named(write, line):
    with pytest.raises(InputError, match=r"r\.txt, line 2: .* is no rule"):
        read_rules(write("r.txt", f"a implies b\n{line}\n"))


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("a implies b|c implies d|b excludes a", [1, 3]),
        ("a implies b|d implies a|b implies c|a excludes c", [1, 3, 4]),
        ("a implies b|a implies c|b excludes c", [1, 2, 3]),
        ("a becomes b|c implies d|a excludes b", [1, 3]),
        ("a becomes b|a becomes c", [1, 2]),
        ("d becomes a|a becomes b|b becomes a", [2, 3]),
        ("a excludes A", [1]),
    ],
)
def test_a_contradiction_is_refused_with_its_lines(write, text, lines):
    with pytest.raises(InputError, match="contradicts itself") as refusal:
        Rules.read(write("r.txt", text.replace("|", "\n")), NAMES)
    assert [n for n in range(1, 5) if f"line {n} " in str(refusal.value)] == lines


def test_rules_chain(write):
    rules = Rules.read(write("r.txt", "a implies b\nb implies c\nc excludes d"), NAMES)
    assert rules.parents == {0: {1, 2}, 1: {2}}
    assert rules.rivals == {0: {3}, 1: {3}, 2: {3}, 3: {0, 1, 2}}
    Y = sp.csr_matrix([[1, 1, 1, 0], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]])
    assert rules.rows_in_breach(Y).tolist() == [1, 2]


def test_a_misspelt_tag_is_pointed_out(write):
    with pytest.warns(TagmendWarning, match="new tags: 'braed'. Did you mean 'bread'"):
        Rules.read(write("r.txt", "rye implies braed"), ["rye", "bread"])


@pytest.mark.parametrize(
    ("text", "least", "most", "expected"),
    [
        ("", 0, None, ["ab", ""]),
        ("", 1, 1, ["a", "c"]),
        ("", 3, None, ["abd", "bcd"]),
        ("", 0, 0, ["", ""]),
        ("a implies c", 0, None, ["abc", ""]),
        ("a implies c", 0, 1, ["b", ""]),
        ("b excludes a", 2, None, ["ad", "cd"]),
        ("a becomes d", 0, None, ["db", ""]),
    ],
)
def test_predictions_keep_to_limits_and_rules(write, text, least, most, expected):
    margins = np.array([[3.0, 2, -2, -1], [-4, -3, -1, -2]])
    tags = choose_tags(margins, Rules.read(write("r.txt", f"#\n{text}"), NAMES), least, most)
    assert ["".join(row) for row in tags] == expected


@given(
    margins=arrays(float, (6, 4), elements=st.sampled_from([-np.inf, -2, -1, 0, 1, 2])),
    least=st.integers(0, 5),
    more=st.integers(0, 3),
    relations=st.sampled_from([({}, {}), ({0: {2}}, {}), ({3: {1}}, {0: {1, 3}, 1: {0}, 3: {0}})]),
)
def test_choosing_for_all_rows_at_once_is_as_row_by_row(margins, least, more, relations):
    rules = Rules(NAMES, np.arange(4), *relations)
    by_row = [sorted(likeliest_tags(rules, row, least, least + more)) for row in margins]
    expected = [[NAMES[label] for label in row] for row in by_row]
    assert choose_tags(margins, rules, least, least + more) == expected


def test_too_few_tags_are_reported():
    model = SimpleNamespace(
        decision_function=np.array, label_names_=NAMES, _rules=None, cutoff_=0.5
    )
    with pytest.warns(tagmend.TagmendWarning, match="Under 5 tags in 1 row"):
        assert tagmend.predict(model, [[0.0] * 4], min_tags=5) == [NAMES]
