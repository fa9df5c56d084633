"""What becomes of the offline report's answers when the data changes, or is other data."""

import re
import shutil

import polars as pl
import pytest

import tagmend
from tests.browsing import click, press, question, settled
from tests.report.firefox import Firefox

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")]

TOPICS = {"bread": "flour yeast", "soup": "broth ladle", "cake": "sugar icing"}


def write_report(folder, word="January", **first_row):
    """The first row lacks its tag, unless it is given other cells."""
    rows = [
        {"id": f"r{n}", "text": f"{words} {word} {n}", "tags": tag}
        for n, (tag, words) in enumerate([*TOPICS.items()] * 30)
    ]
    rows[0] |= {"tags": "", **first_row}
    folder.mkdir(exist_ok=True)
    pl.DataFrame(rows).write_csv(folder / "food.csv")
    tagmend.audit(folder / "food.csv").to_html(folder / "report.html")
    return folder / "report.html"


@pytest.fixture
def answered(open_report, tmp_path):
    page = open_report(write_report(tmp_path))
    assert question(page) == ("r0", {"bread": True})
    press(page, "a")
    return page


def listed(page, show):
    click(page, "Find", "link")
    page.select_option("[name=show]", show)
    return settled(page).inner_text("#found")


def test_an_accepted_change_stays_accepted_once_it_is_made(answered, tmp_path):
    write_report(tmp_path, tags="bread")
    answered.reload()
    assert listed(answered, "reject") == ""
    assert "r0" in listed(answered, "accept")
    click(answered, "r0", "link")
    assert answered.inner_text("#decided").startswith("Added")


def test_an_answer_whose_row_left_the_page_is_shown_and_can_be_taken_back(
    answered, download, tmp_path
):
    write_report(tmp_path, id="renamed", text="broth ladle", tags="soup")
    answered.reload()
    assert "flour yeast January 0" in listed(answered, "accept")
    assert "January 0" in download(answered).read_text(encoding="utf-8")
    click(answered, "r0", "link")
    click(answered, "Take back")
    assert "January 0" not in download(answered).read_text(encoding="utf-8")


def test_other_rows_under_the_same_name_and_ids_start_afresh(answered, tmp_path):
    for word, tally in (("February", "No answers yet"), ("January", "1 error found in 1 answer")):
        write_report(tmp_path, word)
        answered.reload()
        assert settled(answered).inner_text("#tally") == tally
        assert answered.locator(".other-answers:visible").count() == 0


def test_a_copy_starts_afresh_and_offers_the_answers(answered, tmp_path):
    answered.goto(write_report(tmp_path / "copy").as_uri())
    assert settled(answered).inner_text("#tally") == "No answers yet"
    click(answered, "Take them in")
    assert answered.inner_text("#tally") == "1 error found in 1 answer"
    assert answered.locator(".other-answers:visible").count() == 0
    press(answered, "u")
    assert answered.inner_text("#tally") == "No answers yet"


def test_firefox_keeps_the_answers_through_a_new_report_and_a_restart(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("there is no Firefox on PATH")
    address = f"{write_report(tmp_path).as_uri()}#review"
    with Firefox(program, tmp_path / "profile") as firefox:
        firefox.open(address)
        assert firefox.text("tally") == "No answers yet"
        firefox.press("a")
        assert firefox.text("tally") == "1 error found in 1 answer"
        assert firefox.text("problem") == ""

    write_report(tmp_path, tags="bread")
    with Firefox(program, tmp_path / "profile") as firefox:
        firefox.open(address)
        assert firefox.text("last-step") == "Accepted: Add bread (r0)"
        firefox.press("u")
        assert firefox.text("tally") == "No answers yet"


def test_duplicates_keep_their_answers_without_a_hash_of_their_other_columns(
    open_report, download, tmp_path
):
    rows = [(f"{words} {n}", tag, "") for n, (tag, words) in enumerate([*TOPICS.items()] * 30)]
    rows += [("flour yeast", tags, f"pin {n}") for n, tags in enumerate(["", "", "bread", "soup"])]
    table = pl.DataFrame(rows, ["text", "tags", "secret"], orient="row")
    table.write_csv(path := tmp_path / "food.csv")
    tagmend.audit(tagmend.read(path, text="text")).to_html(tmp_path / "report.html")
    assert not re.search("k[0-9a-f]{16}-[0-9a-f]", (tmp_path / "report.html").read_text())
    page = open_report(tmp_path / "report.html", "row?n=90")
    press(page, "a")
    decisions = download(page)
    for version, mended in ((table, [90, 91]), (table.reverse(), [2, 3])):
        version.write_csv(path)
        data = tagmend.read(path, text="text")
        assert (tagmend.fix(data, decisions).Y != data.Y).nonzero()[0].tolist() == mended
