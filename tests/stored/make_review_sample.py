"""Stores a review with every kind of step: python -m tests.stored.make_review_sample NAME"""

import shutil
import sys
import tempfile
from pathlib import Path

import tagmend
from tagmend.auditing.reviewing.review import session_of

HERE = Path(__file__).parent
# A reviewer, a kind of step, and its answers on the rows of v1/text.csv.
STEPS = [
    ("first", "answer", [(1, "billing", True), (1, "shipping", True)]),
    ("first", "edit", [(0, "brand new", True)]),
    ("second", "answer", [(2, "refund", False), (3, "account", False)]),
    ("first", "answer", [(2, "refund", True), (3, "account", True)]),
    ("first", "settle", [(3, "account", False)]),
    ("second", "edit", [(4, "bug", True)]),
    ("second", "edit", [(4, "bug", None)]),
    ("second", "merge", [(6, "feature-request", False), (6, "bug", True)]),
    ("first", "bulk", [(10, "shipping", True)]),
    ("first", "bulk", [(7, "bug", True)]),
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        session = session_of(tagmend.audit(HERE / "v1" / "text.csv").review(folder))
        session.record_rules("third", "Rules", ["retire misc", "py becomes python"], "request 1")
        for reviewer, kind, answers in STEPS:
            session.record(
                reviewer, kind, f"A step of {reviewer}", session.entries(reviewer, answers)
            )
        session.undo("first")
        shutil.copy(Path(folder) / "review.sqlite", HERE / sys.argv[1] / "review.sqlite")
