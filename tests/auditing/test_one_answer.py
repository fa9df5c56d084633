"""The terminal, the list, the cards, `check` and Python say the same of a cell."""

import io
import re
from contextlib import redirect_stdout
from typing import NamedTuple

import polars as pl
import pytest

import tagmend
from tagmend.auditing.output.cards import ChangeViews
from tagmend.auditing.output.page_content import page_content
from tagmend.auditing.reviewing.review import session_of
from tagmend.cli import main
from tests.samples import EXAMPLES

TICKETS = EXAMPLES / "tickets.csv"
RULES = {"no rules": None, "rivals": "billing excludes refund", "parent": "refund implies billing"}


class Run(NamedTuple):
    audit: tagmend.Audit
    rules: object
    listed: pl.DataFrame
    printed: str


@pytest.fixture(scope="module", params=RULES)
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one")
    command = ["audit", TICKETS, "--out", folder / "out", "--no-cache"]
    rules = None
    if RULES[request.param]:
        rules = folder / "rules.txt"
        rules.write_text(RULES[request.param])
        command += ["--rules", rules]
    with redirect_stdout(io.StringIO()) as printed:
        assert main(list(map(str, command))) == 0
    listed = pl.read_csv(folder / "out" / "suggestions.csv")
    return Run(tagmend.audit(TICKETS, rules=rules, cache=False), rules, listed, printed.getvalue())


def by_cell(table, column="probability"):
    return {(row, label): value for row, label, value in table["row", "label", column].rows()}


def test_the_list_and_python_agree(run):
    listed = by_cell(run.listed)
    scores = run.audit.scores
    in_matrix = {
        (row, name): scores[row, run.audit.label_names.index(name)] for row, name in listed
    }
    assert listed == pytest.approx(in_matrix, abs=1e-3)
    assert listed == pytest.approx(by_cell(run.audit.suggestions()), abs=1e-4)
    likely = by_cell(run.audit.suggestions(min_probability=0.8))
    assert len(likely) == (scores >= 0.8).nnz > 20


def test_the_terminal_agrees(run):
    listed = by_cell(run.listed)
    lines = re.findall(r"^ *(\d+) +(?:add|remove|replace) +(.+?) +([\d%, ]+%)", run.printed, re.M)
    assert len(lines) == 10
    for row, labels, chances in lines:
        for label, chance in zip(labels.split(" -> "), chances.split(", "), strict=True):
            assert int(chance[:-1]) / 100 == pytest.approx(listed[int(row), label], abs=0.011)


def test_the_cards_agree_offline_and_live(run):
    listed = by_cell(run.listed)
    is_half = by_cell(
        run.listed.with_columns(pl.col("reason").str.starts_with("replace")), "reason"
    )
    rows = page_content(run.audit._scope.whole, run.audit._default_list).report["rows"]
    offline = {(row["row"], one["label"]): one for row in rows for one in row["changes"]}
    assert {cell: one["probability"] for cell, one in offline.items()} == pytest.approx(
        listed, abs=2e-4
    )
    assert {cell: one["other_half"] is not None for cell, one in offline.items()} == is_half

    standing = session_of(run.audit.review()).standing()
    asked = standing.suggestions(standing.next(30, "errors"))
    for line, cell in enumerate(by_cell(asked.table)):
        assert ChangeViews(asked).of(line)["probability"] == pytest.approx(listed[cell], abs=2e-4)


@pytest.mark.filterwarnings("ignore:.*is still broken")
def test_auto_makes_the_allowed_changes_and_no_others(run, tickets):
    mended = tagmend.fix(tickets, run.listed, auto=True, rules=run.rules).Y
    assert (mended != run.audit.corrected()).nnz == 0
    allowed = by_cell(run.listed.filter("auto"))
    rows, labels = (mended != tickets.Y).nonzero()
    changed = {(row, tickets.label_names[n]) for row, n in zip(rows, labels, strict=True)}
    assert len(changed) > 20
    # A rule brings a parent along.
    assert {label for _, label in changed - allowed.keys()} <= {"billing"}


def test_a_check_gives_one_probability_and_allows_nothing(run, tickets, tmp_path):
    check = tagmend.check(run.audit.model, tickets, rules=run.rules)
    check.save(tmp_path)
    table = check.suggestions()
    assert by_cell(pl.read_csv(tmp_path / "suggestions.csv")) == pytest.approx(
        by_cell(table), abs=1e-4
    )
    assert table["probability"].max() > 0.9
    assert tagmend.fix(tickets, table, auto=True).rows_changed == 0
