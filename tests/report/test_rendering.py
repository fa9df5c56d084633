"""The overview and the notebook's summary, which need no browser."""

import html
import json
import re
import shutil

import numpy as np
import polars as pl
import pytest

import tagmend
from tagmend import InputError
from tagmend.auditing.result import Audit
from tagmend.cli import main
from tagmend.methods.channel.method import ChannelMethod
from tests.samples import EXAMPLES, blobs


def words_of(markup):
    visible = re.sub(r"<(script|style).*?</\1>", "", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", visible)).split())


@pytest.fixture
def overview(tmp_path):
    def overview(audit):
        audit.to_html(tmp_path / "report.html")
        return words_of((tmp_path / "report.html").read_text(encoding="utf-8"))

    return overview


@pytest.fixture(scope="module")
def counted(tickets, tickets_audit):
    """An audit with an answered sample, by which it counts the errors."""
    planted = set(pl.read_csv(EXAMPLES / "tickets_planted.csv")["id", "label"].rows())
    sample = tickets_audit.review_sample(100)
    answers = ["accept" if cell in planted else "reject" for cell in sample["id", "label"].rows()]
    return tagmend.audit(tickets, decisions=sample.with_columns(decision=pl.Series(answers)))


def test_before_a_review_the_overview_counts_suggestions_and_no_errors(tickets_audit, overview):
    text, summary = overview(tickets_audit), tickets_audit.summary()
    assert "Wrong tags Unknown" in text
    assert "likely" not in text.partition("Review the suggestions")[2].partition("Duplicates")[0]
    assert f"Well Correlation {summary['skill']:.2f}" in text
    assert "{given} {true} {rows:.0f}".format(**summary["confusions"][0]) in text
    for label in summary["noise"]:
        actions = tickets_audit.suggestions().filter(label=label["label"])["action"].to_list()
        counts = actions.count("remove"), actions.count("add")
        assert "{label} {given} {0} {1} ".format(*counts, **label) in text
    assert "File tickets.csv (CSV, utf-8)" in text


def test_the_page_names_no_folder_of_its_author(tickets_report):
    assert str(EXAMPLES) not in tickets_report.read_text(encoding="utf-8")


def test_ranges_and_the_verdict_on_auto_are_shown(tickets_audit, overview, monkeypatch):
    summary = tickets_audit.summary() | {"estimated_wrong_range": [11, 1234], "needs_review": True}
    summary |= {"estimates_known": True, "unpredictable_labels": ["login"]}
    summary["noise"][0] |= {"missing_low": 2.2, "missing_high": 77.0}
    monkeypatch.setattr(Audit, "summary", lambda _: summary)
    for part in ("likely 11 to 1,234", "likely 2 to 77", "Review before you change anything"):
        assert part in overview(tickets_audit)
    assert "where they are wrong or missing. login" in overview(tickets_audit)
    assert "(11 to 1,234)" in words_of(tickets_audit._repr_html_())


def test_what_goes_with_the_noise_is_shown(monkeypatch, capsys, tmp_path):
    fit = ChannelMethod._fit

    def fit_with_details(model, *data):
        scores = fit(model, *data)
        details = {"noise_features": ["urgent"], "noise_labels": ["bug", "login"]}
        scores.details.update(details)
        return scores

    monkeypatch.setattr(ChannelMethod, "_fit", fit_with_details)
    main(["audit", str(EXAMPLES / "tickets.csv"), "--out", str(tmp_path)])
    assert "labels that go with the noise: 'bug', 'login'" in capsys.readouterr().out
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Features urgent Labels bug login" in words_of(page)


@pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
def test_rare_labels_and_unpredictable_tags_get_no_estimate(overview):
    X, given, _ = blobs()
    audit = tagmend.audit(X[::-1], np.c_[given, np.eye(400, 1)])
    text = overview(audit)
    assert "Wrong tags Unknown" in text
    assert "Estimated errors by label" not in text
    assert "1 label with too few tags" in text
    assert "guesses" in audit._repr_html_()


def test_the_estimates_leave_out_the_errors_that_are_found(counted, overview):
    found = counted.suggestions().filter(action="add", decision="accept")
    text, summary = overview(counted), counted.summary()
    left = summary["estimated_missing"] - len(found)
    low, high = (end - len(found) for end in summary["estimated_missing_range"])
    assert f"Missing tags left to find about {left} likely {low} to {high} " in text
    assert f"Found so far: {len(found)}." in text
    for label in summary["noise"]:
        left = label["missing"] - len(found.filter(label=label["label"]))
        assert re.search(
            rf"{label['label']} {label['given']} \d+ likely \d+ to \d+ {left:.0f} ", text
        )
    assert f"{summary['estimated_missing']} missing tags" in counted._repr_html_()


def test_a_full_page_says_what_it_leaves_out_and_keeps_every_decision(tickets, overview, tmp_path):
    long = [text + "." * 100_000 for text in tickets.X]
    table = tagmend.audit(long, tickets.Y).suggestions()
    audit = tagmend.audit(
        long, tickets.Y, decisions=table.tail(5).with_columns(decision=pl.lit("n"))
    )
    text, page = overview(audit), (tmp_path / "report.html").read_bytes()
    assert 8_000_000 < len(page) < 8_400_000
    report = json.loads(re.search(rb'id="data">(.*?)</script>', page)[1])["report"]
    assert len(report["carried"]) == 5
    n_shown = sum(len(row["changes"]) for row in report["rows"])
    rest = audit.suggestions().filter(decision="")[n_shown:]
    likeliest = rest["probability"].max()
    assert (
        f"leaves out {len(rest)} suggestions, with probabilities of up to {likeliest:.0%}" in text
    )


def test_the_page_never_replaces_the_data(tmp_path):
    path = shutil.copy(EXAMPLES / "tickets.csv", tmp_path)
    with pytest.raises(InputError, match="is an input"):
        tagmend.audit(path).to_html(path)


def test_the_notebook_summary_is_short_and_escaped(tickets):
    audit = tagmend.audit([f"<script>{text}" for text in tickets.X], tickets.Y)
    summary = audit._repr_html_()
    assert "<script" not in summary
    assert len(summary) < 5000
    assert "unknown until some cells are checked" in summary
    assert audit.suggestions()["text"][0][:30] in words_of(summary)
