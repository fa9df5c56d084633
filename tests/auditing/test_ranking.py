from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import tagmend
from tagmend.auditing.audit import untagged_note
from tagmend.auditing.output.ranking import default_list
from tagmend.auditing.policy import Permission
from tagmend.auditing.replacements import other_halves
from tagmend.cli import main
from tagmend.curating.scope import Scope
from tagmend.data.dataset import as_dataset
from tests.samples import EXAMPLES, state_for, tags_of


def listed(given, p_error, kind=None):
    state = state_for(given, p_error)
    cells = default_list(Permission.of(state), kind)
    return state.candidates.given[cells], state.candidates.labels[cells]


@pytest.mark.parametrize("likelier", [True, False])
def test_the_list_has_both_kinds_but_no_line_is_moved_up_to_fill_a_quota(likelier):
    rng = np.random.default_rng(0)
    given = rng.random((400, 8)) < 0.4
    p_error = rng.random(given.shape) * np.where(given == likelier, 0.9, 0.01)
    kinds = listed(given, p_error)[0]
    assert (kinds[:-50] == likelier).all()
    assert (kinds[-50:] != likelier).all()
    assert set(listed(given, p_error, not likelier)[0]) == {not likelier}


def test_one_label_does_not_fill_the_first_page_and_loses_no_line():
    rng = np.random.default_rng(0)
    given = rng.random((400, 8)) < 0.4
    p_error = rng.uniform(0.1, 0.2, given.shape) * given
    p_error[:, 0] += 0.6 * given[:, 0]
    labels = listed(given, p_error)[1]
    assert (labels[:30] == 0).sum() <= 10
    assert (labels[30:60] == 0).all()


def test_variety_puts_no_unlikely_line_before_a_likely_one():
    given = np.random.default_rng(0).random((400, 8)) < 0.4
    p_error = 0.03 * given
    p_error[:, 0] += 0.6 * given[:, 0]
    assert (listed(given, p_error)[1][:60] == 0).all()


@pytest.mark.parametrize(
    ("has", "added", "chance", "is_pair"),
    [([0, 2], 1, 0.3, True), ([0, 2], 3, 0.3, False), ([0], 3, 0.3, True), ([0, 2], 3, 0.9, True)],
)
def test_a_tag_is_replaced_only_by_one_that_can_stand_in_for_it(has, added, chance, is_pair):
    """The labels 0 and 1 are of one kind, and 2 and 3 of another. Rows have one of each."""
    given = np.tile([[1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 1, 0], [0, 1, 0, 1]], (20, 1))
    given[0] = np.isin(range(4), has)
    p_error = np.full(given.shape, 0.01)
    p_error[0, [0, added]] = chance
    halves = other_halves(state_for(given, p_error), np.array([0, added]))
    assert halves.tolist() == ([added, 0] if is_pair else [-1, -1])


def test_the_terminal_does_not_pad_its_top_suggestions(write, tmp_path, capsys):
    lines = [f"{tag} {tag}s word{n},{tag}" for n in range(40) for tag in ("red", "green", "blue")]
    data = write("clean.csv", "\n".join(["text,tags", *lines]))
    assert main(["audit", str(data), "--out", str(tmp_path / "out")]) == 0
    printed = capsys.readouterr().out
    assert "Little stands out: no suggestion" in printed
    assert "action" not in printed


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


def test_a_numbered_series_does_not_fill_the_page(tickets, tickets_audit):
    suspects = tickets_audit.suggestions()["row"][:20]
    texts = [
        f"Digest {row}\n{text}" if row in suspects else text for row, text in enumerate(tickets.X)
    ]
    state = replace(tickets_audit._state, scope=Scope.of(as_dataset(texts, tags_of(tickets))))
    rows = state.candidates.rows[default_list(Permission.of(state))]
    assert np.isin(rows[:30], suspects).sum() <= 4  # The last may be a replacement's two lines.
    assert np.isin(suspects, rows[:60]).all()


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


def test_a_row_is_offered_one_spelling_of_a_tag():
    tags = [[["code-review", "code review"][n % 2]] for n in range(30)] + [["other"]] * 30 + [[]]
    texts = [
        f"{'reviewing code' if own != ['other'] else 'more'} w{n}" for n, own in enumerate(tags)
    ]
    audit = tagmend.audit(texts, tags, untagged="unknown")
    assert (audit.scores[60] > 0.2).nnz == 2
    lines = audit.suggestions().filter(pl.col("label") != "other", row=60)
    assert len(lines) == 1
    review = audit.review()
    review.decide(lines.with_columns(decision=pl.lit("reject")))
    assert set(review.next(10, "untagged")["label"]) <= {"other"}
