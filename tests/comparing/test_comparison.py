import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, f1_score

import tagmend
from tagmend import InputError, TagmendWarning
from tagmend.comparing.bootstrap import resampled
from tagmend.comparing.checked_sample import read_checked
from tagmend.comparing.result import Comparison
from tagmend.data.dataset import as_dataset
from tagmend.data.labels import tag_lists
from tagmend.decisions.keys import row_keys
from tagmend.evidence.ridge import Ridge
from tests.samples import EXAMPLES, blobs


def test_measures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = (rng.random((60, 5)) < 0.3).astype(float)
    margins = (truth + rng.normal(size=truth.shape) - 0.5).round(1)
    truth[::7, 2] = np.nan
    first_resample = np.random.default_rng(3).multinomial(60, np.full(60, 1 / 60))
    for draw, weights in zip(resampled(truth, margins, 3), (1, first_resample), strict=False):
        true, scores = (np.repeat(matrix, weights, axis=0) for matrix in (truth, margins))
        true, scores = true[~np.isnan(true)], scores[~np.isnan(true)]
        expected = f1_score(true, scores > 0), average_precision_score(true, scores)
        np.testing.assert_allclose(draw, expected)


@pytest.mark.parametrize(
    ("gains", "words"),
    [
        ((0.1, 0.1), "does better"),
        ((-0.1, -0.1), "does worse"),
        ((0.1, 0), "no measurable difference. F1 is higher, but that may be the cut-off"),
        ((0.001, 0.1), "no measurable difference. It ranks better"),
    ],
)
def test_a_gain_must_show_in_both_measures(gains, words):
    base = np.random.default_rng(0).random((100, 2))
    draws = {"plain_given": base, "plain_mended": base, "noise_aware": base + gains}
    facts = {"training_rows": 9, "scored_rows": 9, "added": 0, "removed": 0}
    mending, model = Comparison._of(draws, **facts, test_may_be_noisy=False).verdict.split("\n")
    assert "changed no tag" in mending
    assert words in model


def test_mending_helps_noisy_tags_and_not_true_ones():
    X, given, true = blobs(1300, missing=0.35, wrong=0.1)
    X += np.random.default_rng(1).normal(size=X.shape)
    test = X[300:], true[300:]
    noisy = tagmend.compare(
        X[:300], pl.DataFrame(given[:300], list("abcd")), test=test, min_probability=0.42
    )
    assert noisy.gains["outcome"][0] == "better"
    assert not noisy.test_may_be_noisy
    with pytest.warns(TagmendWarning, match="may be as noisy"):
        clean = tagmend.compare(X[:300], true[:300], test=test)
    assert clean.gains["outcome"][0] != "better"
    with pytest.warns(TagmendWarning, match="may be as noisy"):
        tagmend.compare(X[:300], given[:300], test=(X[300:], given[300:]))


def test_no_fit_sees_a_checked_row_or_its_copy(monkeypatch):
    X, given, _ = blobs(150)
    data = as_dataset(np.r_[X, X], np.r_[given, given])
    checked = tagmend.sample_to_check(data, 30).with_columns(true_tags=pl.lit("ok"))
    sizes, fit = [], Ridge.fit_folds
    monkeypatch.setattr(
        Ridge, "fit_folds", lambda rows, *more: sizes.append(len(rows)) or fit(rows, *more)
    )
    result = tagmend.compare(data, checked=checked, min_probability=0.1)
    assert len(sizes) >= 3
    assert set(sizes) == {result.training_rows} == {300 - 2 * (checked["row"] % 150).n_unique()}


def test_answers_in_a_checked_sample(tickets):
    answers = ["ok", "[]", "", "billing; Account", "billing, shipping", "new one;billing", ""]
    table = tagmend.sample_to_check(tickets, 7).with_columns(true_tags=pl.Series(answers))
    with pytest.warns(TagmendWarning, match="skips 1 row"):
        rows, truth = read_checked(tickets, table)
    assert rows.tolist() == table["row"][[0, 1, 3, 4, 5]].to_list()
    assert ["; ".join(tags).lower() for tags in tag_lists(truth.given, truth.names)] == [
        table["tags"][0],
        "",
        "account; billing",
        "billing; shipping",
        "billing; new one",
    ]


def test_what_cannot_be_scored_on(tickets, tickets_audit):
    for options, words in (
        ({}, "either --test or --checked"),
        ({"test": tickets}, "never on a mended copy"),
        ({"checked": tickets_audit.suggestions()}, "tagmend chose those cells"),
        ({"checked": tagmend.sample_to_check(tickets)}, "has no checked row"),
        ({"test": (["a", "b"], [["billing"], []])}, "Only 2 rows"),
        ({"test": (["a"] * 30, [["other"]] * 30)}, "none of the tags"),
    ):
        with pytest.raises(InputError, match=words):
            tagmend.compare(tickets, **options)


ROWS, GIVEN_TAGS, _ = blobs(60)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": ROWS}, "or a pair"),
        ({"test": (ROWS, GIVEN_TAGS, GIVEN_TAGS)}, "or a pair"),
        ({"test": [ROWS, GIVEN_TAGS[:, :3]]}, "has 3 columns, and the training data 4 labels"),
        ({"keep_one": "no"}, "keep_one can't be 'no'"),
        ({"rules": ["a implies b"]}, "path of a file"),
        ({"tags": 3}, "tags can't be 3"),
    ],
)
def test_arguments_of_the_wrong_kind(options, message):
    options = {"test": (ROWS + 1, GIVEN_TAGS)} | options
    with pytest.raises(InputError, match=message):
        tagmend.compare(ROWS, GIVEN_TAGS, **options)


def test_a_sample_comes_from_a_file_or_its_dataset(tickets):
    drawn = tagmend.sample_to_check(EXAMPLES / "tickets.csv", 5)
    assert drawn.equals(tagmend.sample_to_check(tickets, 5))
    with pytest.raises(InputError, match="Pass its path"):
        tagmend.sample_to_check(tickets.X, 5)


def test_a_checked_tag_that_a_spreadsheet_shortened_is_restored_or_refused(write):
    data = tagmend.read(write("d.csv", "text,tags\none,1.10\ntwo,1.1;2\nthree,2\nfour,2\n"))
    key = row_keys(data, [0])[0]
    for answer, meant in (("ok", "1.10"), ("'1.1", "1.1"), ("1.10", "1.10")):
        sample = write("check.csv", f"key,tags,true_tags\n{key},1.1,{answer}\n")
        assert read_checked(data, sample)[1].names == [meant]
    with pytest.raises(InputError, match=r"line 2: the tag '1\.1' may be '1\.10'"):
        read_checked(data, write("check.csv", f"key,tags,true_tags\n{key},1.1,1.1\n"))
