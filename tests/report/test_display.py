"""What the page shows of awkward data, in a browser."""

import numpy as np
import polars as pl
import pytest

import tagmend
from tests.browsing import PHONE, check_fits_a_phone, click, open_row, press, question, tags_by_id
from tests.samples import blobs

pytestmark = pytest.mark.slow

MARKUP = '</script><img src=x onerror="document.title=1"><!--<script>'
TEXTS = {
    MARKUP: f"{MARKUP} &amp; <b>bold</b>",
    '=SUM(A1), "x"': "=SUM(A1) STRAẞE\n=",
    "استرداد": "أريد استرداد أموالي",
    "退款": "我要退款",
    "telecommunications": "The switchboard is down",
}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """The first row of each kind lacks its tag, and the last row repeats the first, with it."""
    folder = tmp_path_factory.mktemp("awkward")
    rows = [
        {"id": f"<i>{n}-{kind}", "text": f"{text} {n}", "tags": [tag] if n else []}
        for n in range(25)
        for kind, (tag, text) in enumerate(TEXTS.items())
    ]
    rows.append({**rows[0], "id": "<i>twin", "tags": [MARKUP]})
    pl.DataFrame(rows).write_ndjson(folder / "a&b.jsonl")
    data = tagmend.read(folder / "a&b.jsonl")
    tagmend.audit(data).save(folder)
    return data, folder / "report.html"


def test_any_text_stays_text_and_comes_back_unchanged(awkward, open_report, download):
    data, report = awkward
    page = open_report(report, "overview")
    assert MARKUP in page.locator(".chart th").all_inner_texts()
    assert f"{TEXTS[MARKUP]} 0" in page.inner_text(".duplicates")
    marked, directions = [], []
    for kind, (tag, text) in enumerate(TEXTS.items()):
        open_row(page, f"<i>0-{kind}")
        assert question(page) == (f"<i>0-{kind}", {tag: True})
        assert page.inner_text(".text") == f"{text} 0"
        marked.append(page.locator(".text mark").all_inner_texts())
        directions.append(page.locator(".text").evaluate("t => getComputedStyle(t).direction"))
        press(page, "a")
    assert all(marked)
    assert "STRAẞE" in marked[1]
    assert "استرداد" in marked[2]
    assert directions == ["ltr", "ltr", "rtl", "ltr", "ltr"]
    assert page.locator("img").count() == 0
    assert page.title() == "a&b.jsonl · tagmend"

    decisions = download(page)
    assert '"=' not in decisions.read_text(encoding="utf-8")
    mended = tagmend.fix(data, decisions).Y.toarray()
    assert [data.label_names[label] for label in mended[:5].nonzero()[1]] == list(TEXTS)
    assert (mended[5:] == data.Y[5:].toarray()).all()


def test_every_view_fits_a_phone_and_follows_its_theme(awkward, open_report):
    page = open_report(awkward[1], "overview", **PHONE, color_scheme="dark")
    label = page.get_by_role("link", name="Review telecommunications").locator("bdi")
    assert label.evaluate("label => label.getClientRects().length") == 1  # It isn't broken.
    for view in ("Overview", "Review", "Find", "Finish"):
        click(page, view, "link")
        check_fits_a_phone(page)

    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    dark = brightness()
    page.emulate_media(color_scheme="light")
    assert dark < 50 < 200 < brightness()


def test_a_long_text_shows_the_passage_that_matters_and_the_other_columns(open_report, tmp_path):
    filler = "Some words that say nothing at all. " * 150
    rows = [
        {
            "id": f"r{n}",
            "text": f"Start {n}. {filler}{word} {word}. {filler}End.",
            "tags": [word] * (n > 0),
        }
        | {"price": 7.5 + n, "owner": f"team {n}", "email": "private", "true_labels": [word]}
        for n, word in enumerate(["volcano", "glacier"] * 20)
    ]
    pl.DataFrame(rows).write_ndjson(tmp_path / "long.jsonl")
    data = tagmend.read(tmp_path / "long.jsonl", text=["text", "price"])
    tagmend.audit(data).to_html(tmp_path / "report.html", show="owner")
    assert "private" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    page = open_report(tmp_path / "report.html", **PHONE)
    assert question(page) == ("r0", {"volcano": True})
    assert page.locator(".text mark", has_text="volcano").count() == 2
    assert len(page.inner_text(".text")) < 1200
    assert page.inner_text("#columns").split("\n") == ["price", "7.5", "owner", "team 0"]

    press(page, "w")
    assert page.inner_text(".text") == rows[0]["text"]
    page.locator("#columns").scroll_into_view_if_needed()
    press(page, "a")  # The question is out of sight, so the key only brings it back.
    assert page.inner_text("#tally") == "No answers yet"
    press(page, "a")
    assert page.inner_text("#tally") == "1 error found in 1 answer"


def test_a_card_shows_its_reasons_and_similar_rows(
    tickets, tickets_audit, tickets_report, open_report
):
    alone = tickets_audit.suggestions().filter(pl.len().over("row") == 1, action="add")
    line, page = alone.row(0, named=True), open_report(tickets_report)
    open_row(page, line["id"])
    named = line["reason"].split(";")[0].removeprefix("for the tag: ").split(", ")
    assert {word.lower() for word in page.locator("mark.towards").all_inner_texts()} == set(named)
    assert page.locator("#similar li").count() == 3
    for similar in page.locator("#similar li").all():
        row = similar.locator(".muted").inner_text()
        assert tickets.X[tickets.ids.index(row)].startswith(
            similar.locator(".excerpt").inner_text()[:200]
        )
        assert set(similar.locator(".tag:not(.none)").all_inner_texts()) == tags_by_id(tickets)[row]


def test_numeric_rows_name_their_features_with_the_values(open_report, tmp_path):
    X, given, _ = blobs()
    tagmend.audit(pl.DataFrame(X), given).to_html(tmp_path / "report.html")
    page = open_report(tmp_path / "report.html")
    row = int(page.inner_text("#row-name").removeprefix("Row "))
    side, name = page.locator(".term:not(.lacking)").first.inner_text().split()
    column = int(name.removeprefix("column_"))
    assert side == ("high" if X[row, column] > np.mean(X[:, column]) else "low")
    values = [float(value) for value in page.locator("#columns dd:not(.muted)").all_inner_texts()]
    np.testing.assert_allclose(values, X[row], rtol=1e-5)
    field = page.locator("#columns div").nth(column)
    assert field.locator("mark").count() == 1
    average = float(field.locator(".muted").inner_text().removeprefix("average "))
    assert average == pytest.approx(np.mean(X[:, column]), rel=0.01)


def test_a_card_shows_the_definition_of_its_tag_as_text(tickets, open_report, tmp_path):
    meanings = {name: f"<b>All</b> about {name}." for name in tickets.label_names}
    tagmend.audit(tickets, definitions=meanings).to_html(tmp_path / "report.html")
    page = open_report(tmp_path / "report.html")
    asked = page.locator("#question .tag").all_inner_texts()
    assert asked
    assert page.locator("#definitions dd").all_inner_texts() == [meanings[name] for name in asked]
