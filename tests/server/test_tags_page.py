"""The page for tags: its server in this process, and its whole course in a browser."""

import random
import time
from pathlib import Path

import polars as pl
import pytest

import tagmend
from tagmend import InputError
from tagmend.server.review.actions import StaleError
from tagmend.server.review.api import ReviewApi
from tagmend.server.review.mended_copy import MendedCopy
from tagmend.server.review.messages import Message
from tests.browsing import PHONE, check_fits_a_phone, click, press, settled

pytestmark = pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
MARKUP = "<img src=x onerror=alert(1)>"
WORDS = {"pests": "slug aphid snail bait", "soil": "clay loam mulch dig", "tools": "spade hoe saw"}


@pytest.fixture
def garden(write):
    rng = random.Random(0)
    tags = [
        *["pests;notes"] * 12,
        *["Pests;notes", "pest", "soil", f"soil;{MARKUP}"] * 2,
        *["soil;soil/clay"] * 12,
        *["tools"] * 12,
        *["tool;once", "notes"],
    ]
    topics = ["pests"] * 12 + ["pests", "pests", "soil", "soil"] * 2 + ["soil"] * 12
    topics += ["tools"] * 14  # So the last row lacks its tag.
    texts = (" ".join(rng.choices(WORDS[topic].split(), k=6)) for topic in topics)
    rows = (f"r{n},{text},{cell}\n" for n, (text, cell) in enumerate(zip(texts, tags, strict=True)))
    return write("d.csv", "id,text,tags\n" + "".join(rows))


def opened(path, rules=None, opinions=None):
    data = tagmend.read(path)
    folder = path.parent / "review"
    review = tagmend.audit(data, rules=rules, opinions=opinions).review(folder)
    api = ReviewApi(review, MendedCopy(data, folder / "d.mended.csv", {"rules": rules}))

    def ask(operation, **values):
        return api.run(operation, Message({"reviewer": "first", **values}, len(data)))

    return ask


def counts(ask):
    listed = ask("tags", filters={}, limit=100, skipped=[])["tags"]
    return {tag["name"]: tag["rows"] for tag in listed}


def rename(ask, tag, to, **more):
    ask("rename", tag=tag, to=to, **{"with_nested": False, **more})


def tags_in(path):
    return set(pl.read_csv(path)["tags"].drop_nulls().str.split(";").explode())


def test_steps_are_rules_that_can_be_undone_and_outlast_the_review(garden):
    ask = opened(garden)
    before = counts(ask)
    rename(ask, "soil", "earth", with_nested=True)
    rename(ask, "earth", "Soil")
    ask("tell_apart", tags=["tool"], others=["tools"])
    ask("merge", groups=[{"keep": "Pests", "tags": ["pests", "Pests", "pest"]}])
    ask("retire_rare", below=3)
    after = {"Pests": 16, "Soil": 16, "notes": 15, "earth/clay": 12, "tools": 12}
    assert counts(ask) == after
    assert ask("status")["groups_to_settle"] == [0, 0]
    ask("save", auto=False)
    status = ask("status")
    assert set(before) - set(status["gone_labels"]) | set(status["new_labels"]) == set(after)
    assert tags_in(garden.parent / "review" / "d.mended.csv") == set(after)

    rules = garden.parent / "review" / "tag-rules.txt"
    ask = opened(garden, rules)
    assert counts(ask) == after
    tagmend.fix(tagmend.read(garden), rules.with_name("decisions.csv"), out=garden.with_stem("out"))
    assert tags_in(garden.with_stem("out")) == set(after)
    for _ in range(5):
        ask("undo")
    assert counts(ask) == before
    assert "becomes" not in rules.read_text()


def test_a_rules_file_that_was_edited_or_has_lost_its_journal_is_taken_in(garden):
    rename(opened(garden), "once", "notes")
    rules = garden.parent / "review" / "tag-rules.txt"
    rules.write_text(edited := rules.read_text() + "retire tool\n")
    assert not counts(opened(garden)).keys() & {"once", "tool"}
    assert rules.with_stem("tag-rules-1").read_text() == edited
    rules.with_name("review.sqlite").unlink()
    assert not counts(opened(garden)).keys() & {"once", "tool"}


def test_only_a_step_that_changes_a_tag_needs_a_new_fit(garden):
    ask = opened(garden)

    def needs_fit():
        return ask("tags", filters={}, limit=0, skipped=[])["needs_fit"]

    ask("tell_apart", tags=["tool"], others=["tools"])
    assert not needs_fit()
    rename(ask, "soil", "earth")
    deadline = time.monotonic() + 120
    while needs_fit() and time.monotonic() < deadline:  # No view of the rows has asked for it.
        time.sleep(0.1)
    assert not needs_fit()
    assert ask("tag_rows", tag="earth")["misfits"]


def test_a_step_that_cannot_hold_is_refused(garden, write):
    ask = opened(garden, write("r.txt", "soil excludes tools"))
    rename(ask, "pest", "pests", seen=0)
    with pytest.raises(StaleError, match="settled this in the meantime: Merged “pest”"):
        rename(ask, "pests", "bugs", seen=0, reviewer="second")
    with pytest.raises(StaleError, match="has been merged"):
        ask("retire", tag="pest", with_nested=False)
    refusals = {
        "pest": "has become “pests”",
        "tools": "contradicts",
        "a;b": "can't take",
        " ": "name",
    }
    for name, refusal in refusals.items():
        with pytest.raises(InputError, match=refusal):
            rename(ask, "soil", name)
    with pytest.raises(InputError, match="no tag at all"):
        ask("retire_rare", below=10**30)
    assert ask("status")["last_step"]["number"] == 1


def test_a_tag_that_a_reader_proposes_is_offered_here_alone(garden):
    lines = {"id": ["r1", "r2"], "label": "molluscs", "action": "add", "confidence": 9}
    ask = opened(garden, opinions=pl.DataFrame(lines))
    listed = ask("tags", filters={}, limit=0, skipped=[])
    assert listed["proposed"] == [{"name": "molluscs", "rows": 2}]
    assert "molluscs" not in str(ask("acceptable", filters={}))
    assert [row["id"] for row in ask("tag_rows", tag="molluscs")["lacking"]] == ["r1", "r2"]
    answers = [{"row": 1, "label": "molluscs", "has_tag": True}]
    ask("decide", step={"kind": "bulk", "summary": "", "answers": answers})
    rename(ask, "molluscs", "slugs")
    assert counts(ask)["slugs"] == 1
    ask("tag_rows", tag="slugs")
    ask("save", auto=False)
    assert tags_in(garden.parent / "review" / "d.mended.csv") & {"molluscs", "slugs"} == {"slugs"}
    assert ask("status")["new_labels"] == ["slugs"]


@pytest.mark.slow
def test_cleaning_the_tags_in_a_browser(garden, serve, open_page):
    server = serve(garden, "--out", garden.parent / "review")
    page = open_page(server.address, **PHONE)
    page.get_by_label("What is your name?").last.fill("first")
    page.keyboard.press("Enter")
    assert "2 groups to settle" in settled(page).inner_text("#groups-title")
    check_fits_a_phone(page)
    press(page, "2", "u", "a", "r")
    assert page.inner_text("#groups-title") == "No tags look like one"

    page.fill("#tag-search", "IMG")
    click(page, MARKUP, "link")
    assert page.inner_text("#tag-name") == MARKUP
    click(page, "Retire the tag")
    page.wait_for_selector("#tag-search")
    page.fill("#tag-search", "")
    click(page, "once", "link")
    page.fill("#new-name", "Notes")
    click(page, "Merge into it")
    page.wait_for_selector("#tag-search")

    click(page, "tools", "link")
    page.locator(".to-tick label", has_text="r45").get_by_role("checkbox").check()
    check_fits_a_phone(page)
    click(page, "Add it to 1 row")
    assert page.inner_text("#tag-facts").startswith("13 rows")
    click(page, "Finish", "link")
    click(page, "Save the mended copy")
    mended = Path(page.inner_text("#target"))
    assert tags_in(mended) == {"pests", "notes", "soil", "soil/clay", "tools", "tool"}
    assert mended.read_text().endswith(",notes;tools\n")
