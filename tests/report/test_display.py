"""What the page shows of awkward data, in a browser."""

import numpy as np
import polars as pl
import pytest

import tagmend
from tests.samples import blobs

MARKUP = '</script><img src=x onerror="document.title=1"><!--<script>'
TEXTS = {
    MARKUP: f"{MARKUP} &amp; <b>bold</b>",
    '=SUM(A1), "x"': "=SUM(A1)\nSTRAẞE",
    "استرداد": "أريد استرداد أموالي",
    "退款": "我要退款",
}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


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


def card_of(page, kind):
    return page.get_by_role("article", name=f"<i>0-{kind}", exact=True)


def test_markup_stays_text(awkward, open_page):
    page = open_page(awkward[1], "overview")
    assert MARKUP in page.locator(".chart th").all_inner_texts()
    assert f"{TEXTS[MARKUP]} 0" in page.inner_text(".duplicates")
    page.get_by_role("button", name=f"Review {MARKUP}").click()
    assert card_of(page, 0).locator(".text").inner_text() == f"{TEXTS[MARKUP]} 0"
    assert card_of(page, 0).locator(".proposal .tag").inner_text() == MARKUP
    assert page.locator("img").count() == 0
    assert page.title() == "a&b.jsonl · tagmend"


def test_awkward_tags_come_back_unchanged_and_run_no_formula(awkward, open_page, download):
    data, report = awkward
    page = open_page(report)
    for kind in range(4):
        card_of(page, kind).get_by_role("button", name="Accept", exact=True).first.click()
    decisions = download(page)
    assert '"=' not in decisions.read_text(encoding="utf-8")
    mended = tagmend.fix(data, decisions).Y.toarray()
    assert [data.label_names[label] for label in mended[:4].nonzero()[1]] == list(TEXTS)
    assert (mended[4:] == data.Y[4:].toarray()).all()


def test_words_are_highlighted_in_any_script_and_direction(awkward, open_page):
    page = open_page(awkward[1])
    texts = [card_of(page, kind).locator(".text") for kind in range(4)]
    directions = [text.evaluate("text => getComputedStyle(text).direction") for text in texts]
    assert directions == ["ltr", "ltr", "rtl", "ltr"]
    assert [text.inner_text() for text in texts] == [f"{text} 0" for text in TEXTS.values()]
    assert "STRAẞE" in texts[1].locator("mark").all_inner_texts()
    assert "استرداد" in texts[2].locator("mark").all_inner_texts()
    assert texts[3].locator("mark").count() > 0


@pytest.mark.parametrize("view", ["overview", "review"])
def test_nothing_sticks_out_on_a_phone(awkward, open_page, view):
    page = open_page(awkward[1], view, **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_colours_follow_the_system(tickets_report, open_page):
    page = open_page(tickets_report)

    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    assert brightness("dark") < 50 < 200 < brightness("light")


def test_numeric_rows_name_their_features(open_page, tmp_path):
    X, given, _ = blobs()
    tagmend.audit(pl.DataFrame(X), given).to_html(tmp_path / "report.html")
    card = open_page(tmp_path / "report.html").locator(".card").first
    assert card.locator("h3").inner_text().startswith("Row ")
    side, name = card.locator(".term:not(.lacking)").first.inner_text().split()
    value = X[int(card.locator("h3").inner_text()[4:]), int(name.removeprefix("column_"))]
    assert side == ("high" if value > np.mean(X[:, int(name[7:])]) else "low")
