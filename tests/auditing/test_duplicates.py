import numpy as np

from tagmend.auditing.duplicates import conflicting_duplicates
from tagmend.data.dataset import as_dataset


def test_only_groups_that_disagree_are_found_the_largest_first():
    texts = ["x", "same", "x", "same", "y  z", "y z", "y z", "", " "]
    tags = [["a"], ["a"], [], ["a"], ["a"], ["a"], ["a", "b"], ["a"], ["b"]]
    assert conflicting_duplicates(as_dataset(texts, tags)) == [[4, 5, 6], [0, 2]]


def test_an_unassessed_cell_disagrees_with_nothing():
    X = np.array([[1], [1], [2], [2], [2], [0], [0], [3], [3]])
    y = np.array([1, np.nan, 1, np.nan, 0, 1, 0, 0, np.nan])
    assert conflicting_duplicates(as_dataset(X, np.c_[y, np.zeros(9)])) == [[2, 3, 4]]


def test_a_large_group_that_agrees():
    assert conflicting_duplicates(as_dataset(["x"] * 300, [["a"]] * 300)) == []
