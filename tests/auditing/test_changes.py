import numpy as np
import pytest
import scipy.sparse as sp

from tagmend.curating.scope import Scope
from tagmend.data.dataset import as_dataset
from tagmend.mending.changes import AutoFixOptions, apply_changes

TAXONOMY = "0 implies 1\n1 implies 2\n2 excludes 3\n4 excludes 5"


def scope_of(Y, rules=None):
    return Scope.of(as_dataset(np.eye(len(Y)), np.array(Y)), rules)


def settled(scope, proposals, answers=None, **controls):
    verified = sp.csr_matrix(scope.whole.Y.shape if answers is None else answers, dtype=np.int8)
    signed = np.zeros(verified.shape)
    signed[tuple(np.transpose(list(proposals)))] = list(proposals.values())
    options = AutoFixOptions(**controls)
    signed *= options.selects(abs(signed), allowed=abs(signed) > 0.5)
    return apply_changes(scope, verified, verified, sp.csr_matrix(signed), options)


@pytest.mark.parametrize(
    ("controls", "expected"),
    [
        ({}, [[0, 1, 0], [1, 0, 0]]),
        ({"keep_one": False}, [[0, 0, 0], [1, 0, 0]]),
        ({"only": "add"}, [[1, 1, 0], [1, 0, 1]]),
        ({"only": "remove"}, [[0, 1, 0], [0, 0, 1]]),
        ({"min_probability": 0.85}, [[0, 1, 0], [0, 0, 1]]),
        ({"min_probability": 0.3}, [[0, 0, 1], [1, 0, 0]]),
    ],
)
def test_controls(controls, expected):
    proposals = {(0, 0): -0.9, (0, 1): -0.6, (0, 2): 0.4, (1, 0): 0.8, (1, 2): -0.7}
    result = settled(scope_of([[1, 1, 0], [0, 0, 1]]), proposals, **controls)
    assert result.Y.toarray().tolist() == expected


def test_rows_may_be_emptied_where_some_are_empty():
    scope = scope_of([[1, 0], [0, 0]])
    assert not settled(scope, {(0, 0): -0.9}).Y.nnz
    assert settled(scope, {(0, 0): -0.9}, keep_one=True).held_to_keep_one == 1


def test_a_person_is_never_overruled(write):
    scope = scope_of([[1, 1], [0, 1]], write("r.txt", "0 implies 1"))
    result = settled(scope, {(1, 0): 0.9}, answers=[[0, -1], [0, -1]])
    assert result.Y.toarray().tolist() == [[1, 0], [0, 0]]
    assert result.held_by_rules == 1


def test_other_labels_stay_as_they_are(write):
    scope = scope_of([[1, 0, 1], [0, 0, 1]], write("r.txt", "0 implies 1")).limited("0,2", 2)
    result = settled(scope, {(0, 0): -0.9, (0, 2): -0.9, (1, 1): 0.9})
    assert result.Y.toarray().tolist() == [[1, 0, 0], [0, 0, 1]]


def test_no_proposals_can_break_a_rule_or_empty_a_row(write):
    rng = np.random.default_rng(0)
    Y = np.array([[1, 1, 1, 0, 0, 0], [1, 0, 0, 0, 1, 0], [0, 0, 0, 1, 0, 1], [0, 0, 1, 0, 0, 0]])
    Y = Y[rng.integers(4, size=400)]
    proposals = dict(np.ndenumerate(rng.random(Y.shape) * (1 - 2 * Y)))
    new = settled(scope_of(Y, write("r.txt", TAXONOMY)), proposals).Y.toarray()
    assert (new != Y).sum() > 400
    assert new.any(axis=1).all()
    assert (np.diff(new[:, :3]) >= 0).all()
    assert not (new[:, [2, 4]] * new[:, [3, 5]]).any()
