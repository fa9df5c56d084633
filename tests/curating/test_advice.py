import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp

import tagmend
from tagmend.curating import advice
from tagmend.curating.merges.similar_rows import similar_row_links
from tagmend.curating.rules import Rules
from tagmend.data.dataset import as_dataset
from tests.samples import blobs


def rules_in(Y, names=None):
    y = Y if names is None else pl.DataFrame(Y, names, orient="row")
    return advice.found_rules(as_dataset(np.zeros((len(Y), 1)), y))


def test_planted_rules_are_found_with_their_exceptions(write):
    Y = (np.random.default_rng(0).random((600, 8)) < 0.25).astype(float)
    assert rules_in(Y) == []
    Y[:, 1] = np.maximum(Y[:, 0], Y[:, 1])
    Y[:, 3] *= 1 - Y[:, 2]
    exception, unassessed = np.flatnonzero(Y[:, 0])[:2]
    Y[[exception, unassessed], 1] = 0, np.nan
    names = ["0", "1", "size:2", "size:3", *"4567"]
    found = rules_in(Y, names)
    assert [(str(advice.as_rule(rule)), rule["exception_rows"]) for rule in found] == [
        ("0 implies 1", [exception]),
        ("size:3 excludes size:2", []),
    ]
    assert found[0]["rows"] == Y[:, 0].sum() - 1
    # Tags that merely never meet are no alternatives.
    assert [rule["rule"] for rule in rules_in(Y)] == ["implies"]

    written = advice.rules_file(found, []).decode()
    rules = Rules.read(write("r.txt", written), names)
    assert (rules.parents, rules.rivals) == ({}, {})
    rules = Rules.read(
        write("r.txt", written.replace("# 0 ", "0 ").replace("# size", "size")), names
    )
    assert (rules.parents, rules.rivals) == ({0: {1}}, {2: {3}, 3: {2}})


def test_a_tag_split_in_two_is_found_by_its_rows():
    X, _, true = blobs()
    names = ["red", "green", "blue", "black", "scarlet"]
    assert list(similar_row_links(sp.csr_matrix(true), names[:4], X)) == []
    moved = true[:, 0] * (np.arange(len(X)) % 3 == 0)
    true[:, 0] -= moved
    (link,) = similar_row_links(sp.csr_matrix(np.c_[true, moved]), names, X)
    assert (link.label, link.other) == (4, 0)


@pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
def test_few_short_texts_give_no_false_lookalikes(shared):
    """By their words alone, five rows of one tag can resemble those of any other."""
    summary = tagmend.audit(shared / "formats" / "fasttext" / "cooking.valid").summary()
    assert [(pair["tag"], pair["other"]) for pair in summary["lookalikes"]] == [
        ("roast", "roasting")
    ]
