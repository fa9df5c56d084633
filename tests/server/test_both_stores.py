"""One table of cases, which the offline report and the live review must both pass."""

from urllib.parse import urlencode

import polars as pl
import pytest

import tagmend
from tests.browsing import click, open_row, press, question, settled, toggle_tag

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")]

TOPICS = {"bread": "flour yeast", "soup": "broth ladle", "feature-request": "please wish"}
# Every other row is right, so these have the only likely suggestions.
ODD_ROWS = {
    "odd-bare": ("broth ladle STRAẞE", []),
    "odd-swapped": ("flour yeast crust", ["soup"]),
    "odd-extra": ("flour yeast crumb", ["bread", "soup"]),
    "odd-twin1": ("please wish twice", ["feature-request", "bread"]),
    "odd-twin2": ("please wish twice", ["feature-request", "bread"]),
}
LIKELY = {"probability": "0.01-"}
BEFORE = [
    ({"search": "strasse"}, {"bare"}),
    ({"search": "odd crust soup"}, {"swapped"}),
    ({"show": "untagged"}, {"bare"}),
    ({"label": "soup", "action": "remove", **LIKELY}, {"swapped", "extra"}),
    ({"label": "soup", "action": "add", **LIKELY}, {"bare"}),
    ({"label": "bread", "action": "add", **LIKELY}, {"swapped"}),
    ({"show": "accept"}, set()),
]
AFTER = [
    ({"search": "urgent"}, {"bare"}),
    ({"label": "urgent"}, {"bare"}),
    ({"show": "untagged"}, set()),
    ({"show": "accept", "action": "add"}, {"bare"}),
    ({"show": "accept", "label": "soup"}, {"extra"}),
    ({"show": "reject"}, set()),
]


@pytest.fixture(scope="module")
def kitchen(tmp_path_factory):
    rows = {
        f"{tag}{n}": (f"{words} {n}", [tag]) for n in range(40) for tag, words in TOPICS.items()
    }
    cells = [(row, text, ";".join(tags)) for row, (text, tags) in (rows | ODD_ROWS).items()]
    path = tmp_path_factory.mktemp("kitchen") / "kitchen.csv"
    pl.DataFrame(cells, ["id", "text", "tags"], orient="row").write_csv(path)
    data = tagmend.read(path)
    return data, tagmend.audit(data)


def found(page, filters):
    page.evaluate(
        "hash => new Promise((done) => { onhashchange = done; location.hash = hash; })",
        f"#rows?{urlencode(filters)}",
    )
    names = settled(page).locator("#found .muted > bdi:not(.tag)").all_inner_texts()
    return {name.removeprefix("odd-") for name in names}


@pytest.mark.parametrize("store", ["offline", "live"])
def test_the_same_cases(store, kitchen, host, join, open_page, tmp_path):
    data, audit = kitchen
    if store == "live":
        server = host(audit, data)
        page = join(server, "first")
    else:
        audit.to_html(tmp_path / "report.html")
        page = open_page((tmp_path / "report.html").as_uri())
    for filters, rows in BEFORE:
        assert found(page, filters) == rows, filters

    # The other half of a replacement comes along, whatever the filters.
    page.goto(f"{page.url.partition('#')[0]}#review?label=bread&action=add")
    page.locator("#question", has_text="Replace").wait_for()
    assert question(settled(page)) == ("odd-swapped", {"soup": False, "bread": True})

    # Accepting many takes no half alone.
    found(page, {"label": "soup", "action": "remove", **LIKELY})
    click(page, "Accept all")
    assert "It leaves out 1 suggestion whose replacement" in page.inner_text("#confirm")
    click(page, "Accept them")

    found(page, {})
    open_row(page, "odd-bare")
    toggle_tag(page, "urgent, vip")
    assert "can't take the new tag" in page.inner_text("#problem")
    toggle_tag(page, "urgent")
    press(page, "t")
    page.keyboard.insert_text("Feature request")
    assert page.locator("#picker li").first.inner_text() == "Add feature-request"
    press(page, "Escape")
    for filters, rows in AFTER:
        assert found(page, filters) == rows, filters
    assert "urgent" in page.locator("#row-filters [name=label] option").all_inner_texts()

    found(page, {"search": "twice", "action": "remove"})
    click(page, "Accept all")
    assert "This adds 0 tags and removes 4." in page.inner_text("#confirm")
    assert "2 rows will be left without any tag" in page.inner_text("#confirm")
    press(page, "Escape")

    # A tag's x reaches the duplicates, and so does taking that back.
    def twins_with_bread():
        if store == "live":
            decisions = server.session.standing().table
        else:
            with page.expect_download() as started:
                click(page, "Download decisions")
            decisions = tmp_path / "decisions.csv"
            started.value.save_as(decisions)
        return tagmend.fix(data, decisions).Y[-2:, data.label_names.index("bread")].sum()

    found(page, {})
    open_row(page, "odd-twin1")
    assert "1 identical row" in page.inner_text("#row-note")
    click(page, "Remove bread")
    assert twins_with_bread() == 0
    click(page, "Take back the answer on bread")
    assert twins_with_bread() == 2
