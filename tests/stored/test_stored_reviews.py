"""A review that any release stored goes on in this one. make_review_sample.py has its steps."""

import shutil
from pathlib import Path

import pytest

import tagmend
from tagmend.auditing.reviewing.review import session_of
from tagmend.decisions.journal import FORMAT_VERSION

HERE = Path(__file__).parent


@pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_review_has_its_answers_its_dispute_and_its_undo(version, tmp_path):
    shutil.copy(HERE / f"v{version}" / "review.sqlite", tmp_path)
    review = tagmend.audit(HERE / "v1" / "text.csv").review(tmp_path)
    lines = review.audit.suggestions()["row", "label", "action", "decision", "reviewer"].rows()
    assert sorted(line for line in lines if line[3]) == [
        (0, "brand new", "add", "accept", "first"),
        (1, "billing", "add", "accept", "first"),
        (1, "shipping", "remove", "reject", "first"),
        (3, "account", "remove", "accept", "first"),
        (6, "bug", "add", "accept", "second"),
        (6, "feature-request", "remove", "accept", "second"),
        (10, "shipping", "add", "accept", "first"),
    ]
    assert list(session_of(review).standing().answers.disputed) == [(2, "refund")]
    session_of(review).undo("first")
    assert review.progress["answered"] == 6
    if version >= 2:
        assert session_of(review).rule_steps() == [["retire misc", "py becomes python"]]
        assert session_of(review).has_request("request 1")
