"""The live review, in a real browser against the real command."""

import shutil
import signal

import polars as pl
import pytest

import tagmend
from tests.browsing import (
    PHONE,
    accept,
    check_fits_a_phone,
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
MARKUP = "<img src=x onerror=alert(1)>"


def test_two_reviewers_a_kill_and_the_mended_file(tickets, serve, join, tmp_path):
    data, out = shutil.copy(EXAMPLES / "tickets.csv", tmp_path), tmp_path / "review"
    server, expected = serve(data, "--out", out), tags_by_id(tickets)
    one, other = join(server, "first"), join(server, MARKUP)
    waiting, found = question(other), 0
    for _ in range(4):
        row, changes = accept(one, expected)
        assert row != waiting[0]
        found += len(changes)
    other.evaluate("dispatchEvent(new Event('storage'))")  # Instead of waiting for the next poll.
    wait_for_tally(other, found, found)
    assert question(other) == waiting
    found += len(accept(other, expected)[1])

    # The second reviewer reverses the first one's last change, which disputes it.
    disputed = next(iter(changes))
    open_row(other, row)
    toggle_tag(other, disputed)
    assert "Disputed" in other.inner_text("#decided")
    toggle_tag(other, MARKUP)
    expected[row].add(MARKUP)

    press(one, "/")
    one.select_option("#row-filters [name=probability]", "0.5-")
    click(one, "Accept all")
    click(one, "Accept them")

    server.kill()
    click(other, "Review", "link")
    assert "Your earlier answers are safe" in other.get_by_role("alert").inner_text()
    pl.read_csv(data).reverse().write_csv(data)
    server = serve(data, "--out", out)
    one = join(server, "first")
    one.get_by_text("suggestions for any label above 50%").wait_for()
    press(one, "u")
    wait_for_tally(one, found, found)

    click(one, "Tidy up", "link")
    assert MARKUP in one.locator(".proposal").first.inner_text()
    click(one, f"It has “{disputed}”" if changes[disputed] else f"It doesn't have “{disputed}”")
    wait_for_tally(one, found + 1, found + 1)
    click(one, "Finish", "link")
    changed = [row for row, tags in tags_by_id(tickets).items() if tags != expected[row]]
    assert sorted(one.locator("#changes .muted bdi").all_inner_texts()) == changed
    click(one, "Save the mended copy")
    with one.expect_download() as started:
        click(one, "Download it")
    assert started.value.path().read_bytes() == (out / "tickets.mended.csv").read_bytes()
    assert tags_by_id(tagmend.read(out / "tickets.mended.csv")) == expected
    assert one.locator("img").count() == 0

    server.process.send_signal(signal.SIGINT)
    assert f"has {found + 1} answers" in server.process.communicate()[0]
    assert server.process.returncode == 0
    tagmend.fix(tagmend.read(data), out / "decisions.csv", out=tmp_path / "fixed.csv")
    assert tags_by_id(tagmend.read(tmp_path / "fixed.csv")) == expected


def test_tidying_up_on_a_phone(serve, join, tmp_path):
    kinds = {"bread": ["bread"], "sourdough starter": ["bread", "sourdough"], "soup": ["soup"]}
    kinds |= {"salad": ["salad"], "cake": ["cake"]}
    rows = {
        f"{text[:4]}{n}": (f"About {text} {n}", tags)
        for n in range(25)
        for text, tags in kinds.items()
    }
    rows |= {"slip": ("About soup again", ["soups"]), "lone": ("Feeding it", ["sourdough"])}
    rows |= {"twin1": ("Two of a kind", ["cake"]), "twin2": ("Two of a kind", ["salad"])}
    rows |= {f"copy{n}": ("About cake cake", []) for n in range(3)}
    table = pl.DataFrame(
        [{"id": row, "text": text, "tags": tags} for row, (text, tags) in rows.items()]
    )
    table.write_ndjson(tmp_path / "food.jsonl")
    page = join(serve(tmp_path / "food.jsonl", "--out", tmp_path), "first", **PHONE)

    assert page.url.endswith("#tags")  # The two spellings of soup come first.
    check_fits_a_phone(page)
    click(page, "Review", "link")
    page.get_by_label("Label").first.select_option("cake")
    while not question(settled(page))[0].startswith("copy"):
        click(page, "Skip")
    assert "also apply to 2 identical rows" in page.inner_text("#row-note")
    check_fits_a_phone(page)
    click(page, "Accept")
    click(page, "Tidy up", "link")
    check_fits_a_phone(page)
    for choice in ("Give both “salad”", "Add “bread” to 1 row"):
        click(page, choice)
    assert "nothing to tidy up" in page.inner_text("#proposals")
    for view in ("Overview", "Find", "Finish"):
        click(page, view, "link")
        check_fits_a_phone(page)
    click(page, "Save the mended copy")

    expected = {row: set(tags) for row, (_, tags) in rows.items()}
    expected |= {"lone": {"bread", "sourdough"}, "twin1": {"salad"}}
    expected |= {f"copy{n}": {"cake"} for n in range(3)}
    assert tags_by_id(tagmend.read(tmp_path / "food.mended.jsonl")) == expected
