"""Reviewing in the offline report, in a browser."""

import json
import shutil

import polars as pl
import pytest

import tagmend
from tagmend.cli import main
from tests.browsing import (
    accept,
    click,
    open_row,
    press,
    question,
    settled,
    tags_by_id,
    toggle_tag,
    wait_for_tally,
)
from tests.samples import EXAMPLES

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")]


def decided(path):
    return pl.read_csv(path).filter(pl.col("decision").is_not_null())


def answers(path):
    return {(row, label): d for row, label, d in decided(path)["id", "label", "decision"].rows()}


def test_from_the_audit_through_the_keys_to_the_mended_file(
    tickets, open_report, download, tmp_path
):
    data, expected = str(EXAMPLES / "tickets.csv"), tags_by_id(tickets)
    assert main(["audit", data, "--out", str(tmp_path)]) == 0
    page = open_report(tmp_path / "report.html", "overview")
    press(page, "a")  # On the overview, the key decides nothing.
    assert page.inner_text("#tally") == "No answers yet"
    click(page, "Review the suggestions", "link")

    found = sum(len(accept(page, expected)[1]) for _ in range(8))
    rejected = len(question(page)[1])
    press(page, "r")
    last = question(page)
    for _ in range(5):  # A key that is held down decides once.
        page.keyboard.down("a")
    page.keyboard.up("a")
    page.reload()
    press(page, "u")
    assert question(page) == last
    page.dblclick("#reject")  # The second click neither undoes it nor decides the next.
    press(page, "Space")  # That scrolls, and doesn't press the button again.
    rejected += len(last[1])
    wait_for_tally(page, found, found + rejected)

    row = question(page)[0]
    removed = min(expected[row] - question(page)[1].keys(), default="=brand new")
    for label in ("=brand new", "a slip", "a slip", removed):
        toggle_tag(page, label)
        expected[row] ^= {label}
    assert question(page)[0] == row

    decisions, out = download(page), str(tmp_path / "mended.csv")
    assert "a slip" not in decisions.read_text(encoding="utf-8")
    assert main(["fix", data, "--decisions", str(decisions), "--out", out]) == 0
    assert tags_by_id(tagmend.read(out)) == expected

    # A report that was given the answers shows them, and hands them all on.
    before, tally = answers(decisions), page.inner_text("#tally")
    assert main(["audit", out, "--decisions", str(decisions), "--out", str(tmp_path)]) == 0
    page = open_report(tmp_path / "report.html")
    assert page.inner_text("#tally") == tally
    assert answers(download(page)) == before


def test_auto_does_the_same_with_the_download_as_with_the_list(
    tickets, tickets_audit, tickets_report, open_report, download
):
    mended = tagmend.fix(tickets, download(open_report(tickets_report)), auto=True)
    assert (mended.Y != tickets_audit.corrected()).nnz == 0


def test_a_filtered_review_down_to_its_end(tickets_audit, tickets_report, open_report, download):
    page = open_report(tickets_report, "overview")
    click(page, "Review billing", "link")
    page.get_by_label("Action").first.focus()
    page.get_by_label("Action").first.select_option("remove")
    page.reload()
    page.get_by_label("Label").first.focus()
    page.get_by_label("Label").first.select_option("shipping")
    wanted = tickets_audit.suggestions().filter(label="shipping", action="remove")["id"].to_list()

    skipped = question(settled(page))
    press(page, "s")  # After a choice in a menu, a key is a command, and doesn't type in it.
    seen = [skipped[0]]
    page.get_by_label("Label").first.click()  # The same holds for a menu that is only looked at.
    page.keyboard.press("Escape")
    while page.is_visible("#card"):
        seen.append(question(page)[0])
        press(page, "r")
    assert seen == wanted
    before = answers(download(page))
    press(page, "a", "a")  # At the end there is nothing to decide, or to overwrite.
    assert answers(download(page)) == before
    click(page, "skipped suggestion")
    assert question(page) == skipped


def test_accepting_many_at_once(tickets_audit, tickets_report, open_report, download):
    page = open_report(tickets_report)
    press(page, "/")
    page.keyboard.type("CHARGE")  # Its letters are no commands here.
    for name, value in {"label": "billing", "action": "add", "probability": "0.5-"}.items():
        page.select_option(f"#row-filters [name={name}]", value)
    page.reload()
    table = tickets_audit.suggestions()
    wanted = table.filter(
        pl.col("probability") > 0.5,
        pl.col("text").str.contains("(?i)charge"),
        label="billing",
        action="add",
    )["id"]
    assert (
        settled(page).locator("#found .muted bdi:not(.tag)").all_inner_texts() == wanted.to_list()
    )

    click(page, wanted[0], "link")
    while "billing" not in question(page)[1]:
        press(page, "s")
    press(page, "d")
    while "billing" not in question(page)[1]:
        press(page, "s")
    press(page, "r", "Escape")
    click(page, "Accept all")
    asked = page.inner_text("#confirm-question")
    assert asked.startswith(f"Accept {len(wanted) - 1} suggestion")
    assert "for “billing” above 50% in rows with “CHARGE”" in asked
    press(page, "u", "Enter")  # Keys don't reach the page behind it, and Enter cancels.
    wait_for_tally(page, 0, 1)
    click(page, "Accept all")
    click(page, "Accept them")
    rest = {(row, "billing"): "accept" for row in wanted[1:]}
    assert answers(download(page)) == {(wanted[0], "billing"): "reject", **rest}
    page.reload()
    press(page, "u")
    wait_for_tally(page, 0, 1)


def test_a_replacement_is_one_question_until_it_is_split(tickets_report, open_report, download):
    page = open_report(tickets_report)
    while not page.inner_text("#question").startswith("Replace"):
        press(page, "s")
    row, changes = question(page)
    old, new = changes
    assert page.inner_text("#question") == f"Replace {old} with {new}?"
    assert changes == {old: False, new: True}
    press(page, "a")
    assert answers(download(page)) == {(row, old): "accept", (row, new): "accept"}

    press(page, "u", "d")
    (first,) = question(page)[1]
    press(page, "r")
    page.reload()
    open_row(page, row)
    (second,) = question(page)[1]  # The rejected half isn't offered again with the other.
    press(page, "a")
    assert answers(download(page)) == {(row, first): "reject", (row, second): "accept"}


def test_saved_answers_outlast_an_edit_of_the_data(open_report, download, tmp_path):
    path, report = shutil.copy(EXAMPLES / "tickets.csv", tmp_path), tmp_path / "report.html"
    tagmend.audit(path).to_html(report)
    page = open_report(report)
    press(page, "a", "r", "a")
    before = answers(download(page))
    edited, *_, overruled = before

    text = pl.when(id=edited[0]).then(pl.col("text") + " Thanks.").otherwise("text")
    pl.read_csv(path).with_columns(text=text).reverse().write_csv(path)
    newer = decided(download(page)).filter(id=overruled[0], label=overruled[1])
    tagmend.audit(path, decisions=newer.with_columns(decision=pl.lit("n"))).to_html(report)
    page.reload()
    assert answers(download(page)) == before | {overruled: "reject"}
    open_row(page, edited[0])
    assert edited[1] in page.inner_text("#decided")


def test_answers_that_the_first_release_kept_are_found(
    tickets_audit, tickets_report, open_report, download
):
    line = tickets_audit.suggestions().row(0, named=True)
    stored = json.dumps({"{key} {row} {action} {label}".format(**line): ["reject", ""]})
    page = open_report(tickets_report)
    page.evaluate("stored => localStorage.setItem('tagmend-decisions-1-0123abcd', stored)", stored)
    page.reload()
    assert answers(download(page)) == {(line["id"], line["label"]): "reject"}


def test_the_sample_says_what_it_is_and_shares_the_answers(
    tickets_audit, open_report, download, tmp_path
):
    tickets_audit.save(tmp_path, review=20)
    page = open_report(tmp_path / "report.html")
    press(page, "a")
    of_the_report = download(page)
    sample = page.context.new_page()
    sample.goto(f"{(tmp_path / 'review.html').as_uri()}#review")
    assert "random sample" in settled(sample).inner_text("#queue-tools")
    seen = []
    while sample.is_visible("#card"):
        seen.append(question(sample)[0])
        press(sample, "r")
    lines = pl.read_csv(tmp_path / "review.csv")["id", "label"].rows()
    open_ids = [row for row, label in lines if (row, label) not in answers(of_the_report)]
    assert list(dict.fromkeys(seen)) == list(dict.fromkeys(open_ids))
    click(sample, "See the changes", "link")
    assert "tagmend audit DATA --decisions sample-decisions.csv" in sample.inner_text(
        "#finish-view"
    )

    of_the_sample = download(sample)
    assert of_the_sample.name != of_the_report.name
    assert len(answers(of_the_sample)) > len(answers(of_the_report)) > 0
    page.locator("#tally", has_text=sample.inner_text("#tally")).wait_for()
    assert answers(download(page)) == answers(of_the_sample)


def test_without_storage_the_review_goes_on_with_a_warning(tickets_report, open_report, download):
    refusal = "Object.defineProperty(window, 'localStorage', {get() { throw new Error(); }})"
    page = open_report(tickets_report, first_run=refusal, viewport={"width": 900, "height": 400})
    n_changes = len(question(page)[1])
    press(page, "a")
    page.mouse.wheel(0, 1000)
    assert "Download them" in page.get_by_role("alert").inner_text()
    assert 0 <= page.get_by_role("alert").bounding_box()["y"] < 400
    assert len(decided(download(page))) == n_changes
