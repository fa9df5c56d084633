import numpy as np
import pytest

from tagmend.curating.enforcing import (
    Cells,
    breaches,
    changed_tags,
    error_probabilities,
    tag_probabilities,
)
from tagmend.curating.rules import Rules

NAMES = ["a", "b", "c"]


@pytest.fixture
def rules(write):
    return lambda text: Rules.read(write("r.txt", text), NAMES)


def errors(rules, given, p_error, p_true, settled=(False, False)):
    cells = Cells(*map(np.array, ([0, 0], [0, 1], given, settled, p_error, p_true)))
    return error_probabilities(rules, cells).round(3).tolist()


def test_a_rival_that_the_features_speak_against_hides_no_addition(rules):
    rivals = rules("a excludes b")
    assert errors(rivals, [True, False], [0.1, 0.8], [0.2, 0.9]) == [0.8, 0.8]
    assert errors(rivals, [True, False], [0.1, 0.8], [0.95, 0.9]) == [0.1, 0.1]
    assert errors(rivals, [True, False], [0, 0.8], [0.2, 0.9], (True, False)) == [0, 0]


def test_a_child_that_the_features_speak_against_hides_no_removal(rules):
    family = rules("a implies b")
    assert errors(family, [True, True], [0.1, 0.8], [0.01, 0.1]) == [0.8, 0.8]
    assert errors(family, [True, True], [0.1, 0.8], [0.95, 0.1]) == [0.1, 0.1]


def test_one_of_two_given_rivals_is_wrong(rules):
    assert errors(rules("a excludes b"), [True, True], [0.1, 0.3], [0.5, 0.5]) == [0.25, 0.75]


def test_a_row_is_changed_within_the_rules(rules):
    both = rules("a implies b\nb excludes c")
    assert list(breaches(both, {0, 2})) == [
        (0, "implies", 1),
        (0, "excludes", 2),
        (2, "excludes", 0),
    ]
    assert changed_tags(both, {0, 1}, [2], [1], lambda _: True) == {0, 1}
    assert changed_tags(both, {2}, [0], [2], lambda _: True) == {0, 1}
    assert changed_tags(both, set(), [0], [], lambda label: label != 1) == set()


def test_a_parent_is_as_likely_as_its_child(rules):
    p_true = np.array([[0.2, 0.1, 0.7]])
    assert tag_probabilities(rules("c becomes a\na implies b"), p_true).tolist() == [[0.7, 0.7]]
