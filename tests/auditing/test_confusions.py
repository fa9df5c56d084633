import polars as pl
import scipy.sparse as sp

from tagmend.auditing.output.confusions import likeliest_confusions
from tests.samples import EXAMPLES


def test_a_case_worked_by_hand():
    given = sp.csr_matrix([[1, 0, 0]] * 4 + [[0, 1, 0]] * 2)
    scores = sp.csr_matrix([[0.9, 0.5, 0.1]] * 4 + [[0, 1, 1]] * 2)
    assert likeliest_confusions(scores, given, "abc") == [
        {"given": "b", "true": "c", "rows": 2.0},
        {"given": "a", "true": "b", "rows": 1.8},
    ]


def test_the_likeliest_confusion_was_planted(tickets, tickets_audit):
    planted = pl.read_csv(EXAMPLES / "tickets_planted.csv")
    first = tickets_audit.summary()["confusions"][0]
    both = planted.filter(label=first["given"]).join(planted.filter(label=first["true"]), on="id")
    rows = [tickets.ids.index(name) for name in both["id"]]
    swapped = tickets.Y[rows, tickets.label_names.index(first["given"])].sum()
    assert swapped / 3 < first["rows"] <= swapped  # Without a review, the counts run low.
