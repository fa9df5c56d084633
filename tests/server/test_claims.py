"""What the live page says of a review is so."""

import shutil

import polars as pl
import pytest

import tagmend
from tests.browsing import PHONE, check_fits_a_phone, click, press, question, settled, toggle_tag
from tests.samples import EXAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")


def answer(server, goal, accepts, at_most=1000, skipped=()):
    """Answers the first question of each card, and returns the actions that were asked about."""
    asked = []
    request = {"filters": {"goal": goal}, "skipped": skipped}
    while len(asked) < at_most and (card := server.ask("next", **request)):
        change = card["changes"][0]
        has_tag = (change["action"] == "add") == accepts(change["action"])
        answers = [{"row": card["row"], "label": change["label"], "has_tag": has_tag}]
        server.ask("decide", step={"kind": "answer", "summary": "", "answers": answers})
        asked.append(change["action"])
    return asked


@pytest.mark.slow
def test_a_spot_check_speaks_for_each_kind_alone(tickets, tickets_audit, host, join):
    server = host(tickets_audit, tickets)
    page = join(server, "second")
    click(page, "Spot check", "link")
    assert "A verdict takes at least" in page.inner_text("#outlook")
    row, (label,) = question(page)
    skipped = [{"row": tickets.ids.index(row), "label": label}]
    press(page, "s")
    click(page, "Finish", "link")
    assert page.inner_text("#auto-basis").count("No spot check covers") == 2
    assert "confidence" not in page.inner_text("#finish-view")

    server.ask("card", reviewer="second", row=0, labels=[])  # It lets go of its row.
    asked = answer(server, "auto", lambda action: action == "remove", skipped=skipped)
    removals = asked.count("remove")
    click(page, "Review", "link")
    result = page.inner_text("#end")  # Though one question was skipped.
    assert f"The removals passed the spot check: {removals} of {removals} were right" in result
    assert f"The additions failed the spot check: 0 of {asked.count('add')} were right" in result

    click(page, "Finish", "link")
    assert page.is_hidden("#to-spot-check")
    page.check("#auto")
    unchecked = settled(page).locator("#changes :is(ins, del)", has_text="unchecked")
    assert set(unchecked.evaluate_all("all => all.map((one) => one.localName)")) == {"del"}


@pytest.mark.slow
def test_saving_tells_of_the_last_attempt_and_keeps_an_edit(host, join, tmp_path):
    path = shutil.copy(EXAMPLES / "tickets.csv", tmp_path / "tickets.csv")
    data = tagmend.read(path)
    rules = tmp_path / "rules.txt"
    rules.write_text("bug becomes defect\n")
    server = host(tagmend.audit(data, rules=rules), data, rules=rules)
    page = join(server, "first")
    click(page, "Finish", "link")
    n = data.summary()["label_counts"]["bug"]
    assert page.inner_text("#changes-heading") == f"{n} tags renamed, in {n} rows"

    click(page, "Save the mended copy")
    server.copy.write_text("edited by hand")
    click(page, "Save the mended copy")
    assert (tmp_path / page.inner_text("#kept-path")).read_text() == "edited by hand"
    path.write_text(path.read_text() + "T-9999,One more,bug\n")
    click(page, "Save the mended copy")
    assert "has changed since the review began" in page.inner_text("#problem")
    assert page.is_hidden("#saved")


@pytest.mark.slow
def test_tagging_untagged_rows(host, join, tmp_path):
    tags = pl.when(pl.int_range(pl.len()) >= 20).then("tags")
    pl.read_csv(EXAMPLES / "tickets.csv").with_columns(tags).write_csv(tmp_path / "new.csv")
    data = tagmend.read(tmp_path / "new.csv", untagged="unknown")
    server = host(tagmend.audit(data), data)
    page = join(server, "first", **PHONE)
    waiting = data.summary()["rows_without_tags"]
    assert page.inner_text("#outlook") == f"{waiting} untagged rows to go."
    check_fits_a_phone(page)

    row, labels = question(page)[0], page.locator(".ticks .tag").all_inner_texts()
    ticked = set(page.locator(".tick-line:has(:checked) .tag").all_inner_texts())
    assert labels[0] in ticked
    press(page, "1")
    page.get_by_role("checkbox").nth(2).click()
    toggle_tag(page, "urgent")
    assert server.session.version == 0
    press(page, "a")
    wanted = ticked ^ {labels[0], labels[2], "urgent"}
    facts = server.session.standing().answers.agreed.values()
    assert {(f.id, f.label, f.has_tag) for f in facts} == {
        (row, label, label in wanted) for label in [*labels, "urgent"]
    }
    page.locator("#outlook", has_text=f"{waiting - 1} untagged").wait_for()

    press(page, "u")
    assert page.inner_text("#row-name") == row
    assert page.locator(".ticks .tag").all_inner_texts() == labels


def test_answers_outlast_a_mend_and_the_loss_of_their_row(host, tmp_path):
    path = shutil.copy(EXAMPLES / "tickets.csv", tmp_path / "tickets.csv")
    data = tagmend.read(path)
    server = host(tagmend.audit(data), data)
    answer(server, "errors", lambda _: True, at_most=4)
    server.stop()
    first, *_, last = server.session.standing().answers.agreed.values()
    tagmend.fix(data, tmp_path / "review" / "decisions.csv", out=tmp_path / "mended.csv")
    pl.read_csv(tmp_path / "mended.csv").filter(pl.col("id") != first.id).write_csv(path)

    data = tagmend.read(path)
    server = host(tagmend.audit(data), data)
    accepted = server.ask("find", filters={"show": "accept"}, limit=9)["rows"]
    assert {first.id, last.id} <= {row["id"] for row in accepted}

    step = server.ask("status")["last_step"]["number"]
    assert server.post("undo", id="early", number=step - 1)[0] == 409
    undone = server.ask("undo", id="once", number=step)
    assert server.ask("undo", id="once", number=step) == undone
    assert server.ask("status")["answered"] == 3
    card = server.ask("card", row=undone["answers"][0]["row"], labels=[last.label])
    assert card["changes"][0]["action"] == ("remove" if last.has_tag else "add")


def test_a_merge_in_the_opposite_direction_is_refused(tickets, tickets_audit, host):
    server = host(tickets_audit, tickets)

    def merge(reviewer, old, new):
        rows = tickets.Y[:, tickets.label_names.index(old)].nonzero()[0].tolist()
        if reviewer == "second":  # So that the two steps share no cell.
            rows = [row for row in rows if not tickets.Y[row, tickets.label_names.index(new)]]
        answers = [{"row": r, "label": x, "has_tag": x == new} for r in rows for x in (old, new)]
        step = {"kind": "merge", "summary": f"{old} to {new}", "answers": answers}
        return server.post("decide", reviewer=reviewer, step=step, seen=0)

    assert merge("first", "bug", "login")[0] == 200
    status, text = merge("second", "login", "bug")
    assert status == 409
    assert text.startswith("first settled this in the meantime: bug to login")
    assert server.ask("status")["gone_labels"] == ["bug"]
