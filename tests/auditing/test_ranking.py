import numpy as np
import polars as pl
import pytest

import tagmend
from tagmend.auditing.audit import untagged_note
from tagmend.auditing.output.ranking import default_list
from tagmend.cli import main
from tests.samples import EXAMPLES, state_for, tags_of


def listed(given, p_error, kind=None):
    state = state_for(given, p_error)
    cells = default_list(state, kind)
    return state.candidates.given[cells], state.candidates.labels[cells]


@pytest.mark.parametrize("likelier", [True, False])
def test_the_list_and_its_first_page_have_both_kinds(likelier):
    rng = np.random.default_rng(0)
    given = rng.random((400, 8)) < 0.4
    p_error = rng.random(given.shape) * np.where(given == likelier, 0.9, 0.01)
    kinds = listed(given, p_error)[0]
    assert ((kinds[:32] != likelier).sum(), (kinds != likelier).sum() >= 50) == (3, True)
    assert set(listed(given, p_error, not likelier)[0]) == {not likelier}


def test_one_label_does_not_fill_the_first_page_and_loses_no_line():
    rng = np.random.default_rng(0)
    given = rng.random((400, 8)) < 0.4
    p_error = rng.uniform(0.1, 0.2, given.shape) * given
    p_error[:, 0] += 0.6 * given[:, 0]
    labels = listed(given, p_error)[1]
    assert (labels[:30] == 0).sum() <= 10
    assert (labels[30:60] == 0).all()


@pytest.fixture(scope="module")
def with_copies(tickets, tickets_audit):
    """The likeliest missing tag's row comes four more times, and twelve times nearly."""
    row, label = tickets_audit.suggestions(only="add")["row", "label"].row(0)
    texts, tags = [*tickets.X, *[tickets.X[row]] * 4], tags_of(tickets)
    texts += [f"{tickets.X[row]} ref{n}" for n in range(12)]
    groups = [*range(500), *[row] * 16]
    return tagmend.audit(texts, tags + [tags[row]] * 16, groups=groups), row, label


def test_exact_duplicates_are_listed_once_and_near_ones_do_not_fill_the_page(with_copies):
    audit, row, label = with_copies
    lines = audit.suggestions().with_row_index().filter(label=label)
    assert lines.filter(pl.col("row").is_in([row, 500, 501, 502, 503]))["copies"].to_list() == [4]
    near = lines.filter((pl.col("row") > 503) | (pl.col("row") == row))["index"]
    assert (len(near), (near < 30).sum() <= 3) == (13, True)


def test_the_order_of_the_labels_does_not_matter(tickets):
    renamed = [[f"{9 - tickets.label_names.index(t)}_{t}" for t in row] for row in tags_of(tickets)]
    one, other = (
        audit.suggestions()[:50]
        for audit in (
            tagmend.audit(tickets.X, r)
            for r in (renamed, [[f"5_{t}" for t in row] for row in tags_of(tickets)])
        )
    )
    cells = [{(row, label[2:]) for row, label in t["row", "label"].rows()} for t in (one, other)]
    assert len(cells[0] & cells[1]) >= 48
    assert one["probability"].n_unique() == 50


def test_the_command_lists_one_kind_and_gives_no_count_without_answers(tmp_path, capsys):
    arguments = ["audit", str(EXAMPLES / "tickets.csv"), "--out", str(tmp_path)]
    assert main([*arguments, "--only", "remove"]) == 0
    assert set(pl.read_csv(tmp_path / "suggestions.csv")["action"]) == {"remove"}
    assert "The count is unknown" in capsys.readouterr().out


def test_untagged_rows_do_not_train_the_model_and_get_suggestions(tickets):
    true = tags_of(tickets)
    tags = [[] if row % 2 else own for row, own in enumerate(true)]
    empty, unknown = (tagmend.audit(tickets.X, tags, untagged=u) for u in ("empty", "unknown"))
    lines = unknown.suggestions().filter(pl.col("row") % 2 == 1)[:200]
    assert np.mean([label in true[row] for row, label in lines["row", "label"].rows()]) > 0.8
    assert not unknown.corrected()[1::2].nnz
    assert unknown.noise["missing"].sum() < 100
    assert unknown.model.score(tickets.X[1::2], true[1::2]) > 0.8
    assert "--untagged unknown" in untagged_note(empty._data)
    assert untagged_note(unknown._data) is None
