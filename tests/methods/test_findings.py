import numpy as np
import pytest

from tests.samples import findings_for


def test_scores_hold_every_given_tag_and_the_likeliest_absent_ones():
    rng = np.random.default_rng(0)
    given = rng.random((60, 300)) < 0.4
    errors = np.where(given, 0, rng.random(given.shape))
    errors[0] = 0.0005
    findings = findings_for(given, errors)
    assert (np.diff(findings.scores.indptr) - given.sum(axis=1)).tolist() == [0] + [100] * 59
    assert np.sort(findings.scores[1].data)[-100:] == pytest.approx(np.sort(errors[1])[-100:])
    assert findings.missing == pytest.approx((errors * ~given).sum(axis=0), rel=1e-4)


def test_a_rare_label_is_never_removed_without_a_review():
    given = np.c_[np.arange(80) < 4, np.arange(80) < 40]
    findings = findings_for(given, np.ones(given.shape))
    assert findings.too_rare.tolist() == [True, False]
    assert findings.scores.toarray()[[0, -1]].round(3).tolist() == [[0.5, 1], [1, 1]]


def test_scores_that_run_against_the_tags_are_no_skill():
    """Leaving a row out moves its score away from its tags, which a free weight can exploit."""
    given = np.random.default_rng(0).random((200, 3)) < 0.3
    findings = findings_for(given, np.ones(given.shape), scores=-given.astype(np.float32))
    assert (findings.skill, findings.informative) == (pytest.approx(-1), False)


def test_a_method_that_is_not_confident_changes_nothing_and_keeps_its_order():
    rng = np.random.default_rng(0)
    given, errors = rng.random((80, 3)) < 0.4, rng.uniform(0.01, 1, (80, 3))
    findings = findings_for(given, errors, confident=False)
    assert findings.needs_review
    np.testing.assert_allclose(findings.scores.toarray(), errors / 2, rtol=1e-4)
