import numpy as np
import pytest

from tagmend.methods.findings import collect_findings
from tests.samples import cells_of


def findings_for(given, errors, scores=None):
    held_out = given.astype(np.float32) if scores is None else scores
    blocks = [(slice(0, 4), errors[:4]), (slice(4, None), errors[4:])]
    return collect_findings(blocks, cells_of(given), held_out_scores=held_out, reasons=None)


def test_scores_hold_every_given_tag_and_the_likeliest_absent_ones():
    rng = np.random.default_rng(0)
    given = rng.random((60, 300)) < 0.4
    errors = np.where(given, 0, rng.random(given.shape))
    errors[0] = 0.0005
    findings = findings_for(given, errors)
    assert (np.diff(findings.scores.indptr) - given.sum(axis=1)).tolist() == [0] + [100] * 59
    assert np.sort(findings.scores[1].data)[-100:] == pytest.approx(np.sort(errors[1])[-100:])
    assert findings.missing == pytest.approx((errors * ~given).sum(axis=0))


def test_a_rare_label_is_never_changed_without_a_review():
    given = np.c_[np.arange(80) < 4, np.arange(80) < 40]
    findings = findings_for(given, np.ones(given.shape))
    assert findings.too_rare.tolist() == [True, False]
    assert findings.scores.toarray().max(axis=0).tolist() == [0.5, 1]


def test_scores_that_run_against_the_tags_are_no_skill():
    """Leaving a row out moves its score away from its tags, which a free weight can exploit."""
    given = np.random.default_rng(0).random((200, 3)) < 0.3
    findings = findings_for(given, np.ones(given.shape), scores=-given.astype(np.float32))
    assert (findings.skill, findings.informative) == (pytest.approx(-1), False)
