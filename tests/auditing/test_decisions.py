"""Answers reach their own row and label, or are refused, and no new list loses one."""

import csv
import io
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tagmend
from tagmend import InputError, TagmendWarning
from tagmend.auditing.auto_fix import auto_fixed
from tagmend.auditing.output.suggestions import list_suggestions
from tagmend.data.dataset import as_dataset
from tagmend.decisions.keys import row_keys
from tagmend.decisions.matching import match_decisions, match_facts
from tagmend.decisions.table import answers_table, to_csv
from tagmend.mending.changes import AutoFixOptions
from tests.answering import decided, new_fact
from tests.samples import EXAMPLES, tags_of

pytestmark = pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
TYPED = "id,label,action,decision\n"


@pytest.fixture
def read(write):
    def read(*lines, **options):
        return tagmend.read(write("data.csv", "\n".join(lines) + "\n"), text="text", **options)

    return read


@pytest.fixture
def version_1(write):
    def version_1(data, *changes):
        """As the first release's report saved them, with the row's key and nothing after it."""
        lines = [
            f"{row},{data.ids[row]},{label},{action},{decision},"
            f"{'; '.join(tags_of(data)[row])},{row_keys(data, [row])[0]}"
            for row, action, label, decision in changes
        ]
        return write("v1.csv", "\n".join(["row,id,label,action,decision,tags,key", *lines]))

    return version_1


@pytest.fixture
def as_file(write):
    def as_file(data, *answers, name="v2.csv"):
        return write(name, to_csv(decided(data, *answers)))

    return as_file


@pytest.fixture(scope="module")
def reviewed(tickets_audit):
    table = tickets_audit.suggestions().head(30)
    return table.with_columns(decision=pl.Series(["accept", "accept", "reject"] * 10))


def mended(data, decisions, **options):
    done = tagmend.fix(data, decisions, **options)
    return [";".join(done.label_names[j] for j in np.flatnonzero(row)) for row in done.Y.toarray()]


def answers(table):
    return set(table.filter(pl.col("decision") != "")["id", "label", "action", "decision"].rows())


def saved_list(audit, folder):
    audit.save(folder, review=5)
    lists = [pl.read_csv(folder / name) for name in ("suggestions.csv", "review.csv")]
    assert answers(lists[0]) == answers(lists[1]) == answers(audit.suggestions())
    return lists[0]


# Every list carries every fact on.


def test_an_audit_of_the_mended_file_still_mends_the_original(tickets, reviewed, tmp_path):
    first = tagmend.fix(tickets, reviewed, out=tmp_path / "m.csv")
    table = saved_list(tagmend.audit(tmp_path / "m.csv", decisions=reviewed), tmp_path)
    assert answers(table) == answers(reviewed)
    assert first.added + first.removed == 20
    assert mended(tickets, tmp_path / "suggestions.csv") == mended(tickets, reviewed)


@pytest.mark.parametrize("options", [{"tags": "bug,login"}, {"min_count": 80}])
def test_labels_outside_the_audit_keep_their_answers(tickets, reviewed, tmp_path, options):
    audit = tagmend.audit(tickets, decisions=reviewed, **options)
    assert set(reviewed["label"]) - set(audit.label_names)
    assert answers(saved_list(audit, tmp_path)) == answers(reviewed)
    assert set(audit.review_sample(5)["decision"]) == {""}


def test_rows_that_are_gone_keep_their_answers_until_they_come_back(tickets, reviewed, tmp_path):
    pl.read_csv(EXAMPLES / "tickets.csv")[250:].write_csv(tmp_path / "half.csv")
    with pytest.warns(TagmendWarning, match=r"\(\d+ decided\) for rows that the data lacks"):
        table = saved_list(tagmend.audit(tmp_path / "half.csv", decisions=reviewed), tmp_path)
    assert table["row"].null_count() == (reviewed["row"] < 250).sum() > 0
    assert mended(tickets, tmp_path / "suggestions.csv") == mended(tickets, reviewed)


def test_merged_labels_keep_their_answers_under_their_own_names(tickets, reviewed, write, tmp_path):
    one, other, *_ = reviewed["label"].unique(maintain_order=True)
    rules = write("r.txt", f"{one} becomes merged\n{other} becomes merged")
    audit = tagmend.audit(tickets, decisions=reviewed, rules=rules)
    assert answers(saved_list(audit, tmp_path)) == answers(reviewed)
    by_list = tagmend.fix(tickets, audit.suggestions(), rules=rules, auto=True)
    assert (by_list.Y != audit.corrected()).nnz == 0


def test_answers_apply_before_the_rules_merge(read, as_file, write):
    data = read("text,tags", "one,a", "two,a;b", "three,c", "four,a", "five,b")
    facts = [(0, "a", False), (1, "a", False), (2, "a", True), (3, "b", False), (4, "a", False)]
    decisions, rules = as_file(data, *facts), write("r.txt", "a becomes b")
    assert mended(data, decisions, rules=rules) == ["", "b", "b;c", "b", "b"]


def test_a_label_that_the_data_lacks_is_carried_but_not_created(tickets, version_1, tmp_path):
    old = version_1(tickets, (0, "add", "02-Jan", "accept"), (1, "add", "bug", "accept"))
    with pytest.warns(TagmendWarning, match="tags that the data lacks: '02-Jan'"):
        table = saved_list(tagmend.audit(tickets, decisions=old), tmp_path)
    assert ("T-1001", "02-Jan", "add", "accept") in answers(table)
    assert tagmend.fix(tickets, tmp_path / "suggestions.csv").label_names == tickets.label_names


def test_the_removal_of_a_labels_last_tag_fits_the_mended_file_too(read, as_file):
    decisions = as_file(read("text,tags", "one,a;b", "two,a"), (0, "b", False))
    assert mended(read("text,tags", "one,a", "two,a"), decisions) == ["a", "a"]


def test_a_rejection_changes_the_data_only_from_version_2_on(read, version_1, as_file):
    data = read("text,tags", "one,a", "two,b")
    old = version_1(data, (0, "add", "b", "reject"), (1, "remove", "b", "reject"))
    new = as_file(data, (0, "b", False), (1, "b", True))
    later = read("text,tags", "one,a;b", "two,a")
    with pytest.warns(TagmendWarning, match="2 changes that the decisions reject.*changes nothing"):
        assert mended(later, old) == ["a;b", "a"]
    with pytest.warns(TagmendWarning, match="2 changes that the decisions reject.*set back"):
        assert mended(later, new) == ["a", "a;b"]


def test_a_later_version_is_refused(tickets, reviewed):
    with pytest.raises(InputError, match=r"version 4 .* Upgrade"):
        tagmend.fix(tickets, reviewed.with_columns(format=pl.lit("tagmend-4")))


def test_a_pickled_audit_keeps_its_answers_and_its_model(tickets, reviewed, tmp_path):
    audit = tagmend.audit(tickets, decisions=reviewed)
    unused = pickle.loads(pickle.dumps(audit))
    table, predictions = audit.suggestions(), audit.model.predict_proba(tickets)
    for copy in (unused, pickle.loads(pickle.dumps(audit))):
        assert copy.suggestions().equals(table)
        assert copy.summary() == audit.summary()
        np.testing.assert_allclose(copy.model.predict_proba(tickets), predictions)
    assert answers(saved_list(unused, tmp_path)) == answers(reviewed)


# Duplicates.

HEAD, NEW = "text,tags,who", "new ticket,login,eve"
ANN, BOB, CY, DEE = "no login,login,ann", "twice,billing,bob", "twice,bug,cy", "crash,bug,dee"


def test_a_twin_is_found_by_its_tags_after_a_row_is_inserted(read, version_1):
    data = read(HEAD, ANN, BOB, CY, DEE)
    decisions = version_1(data, (2, "remove", "bug", "accept"), (2, "add", "login", "accept"))
    later = read(HEAD, NEW, ANN, BOB, CY, DEE)
    assert mended(later, decisions) == ["login", "login", "billing", "login", "bug"]


def test_twins_with_equal_tags_are_told_apart_or_refused(read, version_1, as_file):
    bob = "twice,bug,bob"
    data = read(HEAD, ANN, bob, CY, DEE)
    old = version_1(data, (2, "add", "login", "accept"), (3, "add", "login", "reject"))
    new = as_file(data, (2, "login", True), (3, "login", False))
    later = read(HEAD, NEW, ANN, bob, CY, DEE)
    assert mended(later, new)[2:4] == ["bug", "bug;login"]
    with pytest.raises(InputError, match="line 2: it may mean any of the duplicates at rows 2, 3"):
        tagmend.fix(later, old)
    with pytest.warns(TagmendWarning, match="1 decided"):
        assert mended(read(HEAD, ANN, bob, DEE), new) == ["login", "bug", "bug"]


def test_a_twin_that_is_appended_later_gets_no_answer(read, as_file):
    decisions = as_file(read(HEAD, ANN, CY), (1, "login", True))
    assert mended(read(HEAD, ANN, CY, "twice,bug,bob"), decisions)[1:] == ["bug;login", "bug"]


def test_twins_keep_their_answers_when_another_column_changes(read, as_file):
    decisions = as_file(read(HEAD, ANN, "twice,bug,bob", CY), (2, "login", True))
    later = read(HEAD, ANN, "twice,bug,Bob", "twice,bug,Cy")
    assert mended(later, decisions) == ["login", "bug", "bug;login"]


def test_rows_that_nothing_tells_apart_share_an_answer_once_they_move(read, as_file):
    decisions = as_file(read("text,tags", "x,a", "x,a", "x,c", "y,b"), (0, "b", True))
    with pytest.warns(TagmendWarning, match="1 decision to several rows"):
        assert mended(read("text,tags", "y,b", "x,c", "x,a", "x,a"), decisions)[1:] == [
            "c",
            "a;b",
            "a;b",
        ]


@pytest.mark.parametrize("with_ids", [True, False])
def test_an_answer_reaches_the_copies_that_its_line_stands_for(with_ids, tmp_path):
    rows = pl.read_csv(EXAMPLES / "tickets.csv")
    copies = rows[[367, 367]].with_columns(id=pl.Series(["copy 1: é", "007"]))
    rows = pl.concat([rows, copies]).drop([] if with_ids else ["id", "created"])
    rows.write_csv(tmp_path / "d.csv")
    rows.reverse().write_csv(tmp_path / "reversed.csv")
    data, backwards = (tagmend.read(tmp_path / name) for name in ("d.csv", "reversed.csv"))
    permission = tagmend.audit(data)._permission
    chosen = np.flatnonzero(permission.state.candidates.rows < 500)
    table = list_suggestions(permission, chosen, for_copies=True).whole
    assert table.filter(pl.col("copies").is_not_null())["row", "copies"].unique().rows() == [
        (367, 2)
    ]
    expected = auto_fixed(permission, AutoFixOptions())
    assert (tagmend.fix(data, table, auto=True).Y != expected).nnz == 0

    line = table.filter(row=367, label="bug").with_columns(decision=pl.lit("accept"))
    (tmp_path / "s.csv").write_bytes(to_csv(line.select("key", "label", "action", "decision")))
    for decisions in (line, tmp_path / "s.csv"):
        assert (tagmend.fix(data, decisions).Y != data.Y).nonzero()[0].tolist() == [367, 500, 501]
        assert (tagmend.fix(backwards, decisions).Y != backwards.Y).nonzero()[0].tolist() == [
            0,
            1,
            134,
        ]
    again = tagmend.audit(data, decisions=line).suggestions()
    assert sorted(again.filter(decision="accept")["row"]) == [367, 500, 501]
    with pytest.raises(InputError, match="the key is damaged"):
        tagmend.fix(data, line.with_columns(pl.col("key").str.head(30 + 9 * (not with_ids))))


def test_a_line_does_not_stand_for_a_copy_that_has_its_own_answer(tickets):
    rows = [0, 0, *range(500)]
    data = as_dataset([tickets.X[row] for row in rows], [tags_of(tickets)[row] for row in rows])
    audit = tagmend.audit(data, decisions=decided(data, (1, "account", False)))
    chosen = np.flatnonzero(audit._state.candidates.rows == 0)
    table = list_suggestions(audit._permission, chosen, audit._decisions, for_copies=True).whole
    assert table.filter(label="account")["row", "copies"].rows() == [(0, 1), (1, None)]


# Rows that have changed.

ROWS = ["id,text,tags", "1,the app crashes at once,bug", "2,charged twice,bill", "3,too slow,bug"]


def test_an_edited_row_is_found_by_its_id(read, version_1, as_file):
    data = read(*ROWS)
    files = version_1(data, (0, "add", "bill", "accept")), as_file(data, (0, "bill", True))
    later = read(ROWS[0], ROWS[2], "1,the app crashes at once!,bug", ROWS[3])
    for decisions in files:
        with pytest.warns(TagmendWarning, match="matched 1 row by id.*has changed.*'1'"):
            assert mended(later, decisions) == ["bill", "bill;bug", "bug"]


def test_an_edit_ends_a_suggestion_but_not_a_decision(read):
    data = read(*ROWS)
    facts = [new_fact(data, 0, "bug", False), new_fact(data, 0, "bill", True)]
    table = answers_table(data, facts).with_columns(decision=pl.Series(["", "accept"]))
    later = read(ROWS[0], "1,the app crashes at once!,bug", *ROWS[2:])
    assert mended(later, table, auto=True)[0] == "bill;bug"


def test_renumbered_ids_are_refused(read, as_file):
    decisions = as_file(read(*ROWS), (0, "bill", True), (1, "bug", True))
    later = read(*ROWS[:2], "2,a new row,bill", "3,charged twice,bill", "4,too slow,bug")
    with pytest.raises(InputError, match=r"line 3: .* renumbered"):
        tagmend.fix(later, decisions)


def test_renumbering_is_told_from_edits_among_similar_texts(read, as_file):
    rows = [f"{n},the report of day {n // 2},a" for n in range(24)]
    data = read("id,text,tags", *rows, "99,other,b")
    decisions = as_file(data, *[(n, "b", True) for n in range(0, 24, 2)])
    edited = [row.replace(",a", ".,a") if n in (0, 2) else row for n, row in enumerate(rows)]
    assert mended(read("id,text,tags", *edited, "99,other,b"), decisions)[:24] == ["a;b", "a"] * 12
    shifted = [f"{n},the report of day {(n - 1) // 2},a" for n in range(24)]
    with pytest.raises(InputError, match="renumbered"):
        tagmend.fix(read("id,text,tags", *shifted, "99,other,b"), decisions)


def test_other_data_with_the_same_ids_is_refused(read, as_file):
    decisions = as_file(read(*ROWS), (0, "bill", True), (1, "bug", True))
    with pytest.raises(InputError, match="made for other data"):
        tagmend.fix(read(ROWS[0], "1,where is my parcel,bug", "2,hello,bill"), decisions)


def test_neither_a_position_nor_a_repeated_id_finds_an_edited_row(read, as_file):
    for head, one, two in (("text,tags", "", ""), ("id,text,tags", "7,", "8,")):
        rows = [f"{one}first text,a", f"{one}first test,a", f"{two}other,b"]
        decisions = as_file(read(head, *rows), (0, "b", True), (2, "a", True))
        assert mended(read(head, *rows[1:]), decisions) == ["a", "a;b"]


def test_a_copied_line_with_another_id_is_refused(read):
    data = read(*ROWS)
    table = decided(data, (0, "bill", True)).with_columns(id=pl.lit("3"))
    with pytest.raises(InputError, match="its id is '3', but its key is that of the row '1'"):
        tagmend.fix(data, table)
    assert mended(data, table.with_columns(key=None))[2] == "bill;bug"


# Labels that a spreadsheet alters.

VERSIONS = ["id,text,tags", "a,one,1.1;2.3", "b,two,1.10;2.3", "c,three,2.3", "d,four,007;1-2"]


def test_a_shortened_number_is_refused_where_it_could_be_either(read, version_1, write):
    data = read(*VERSIONS)
    with pytest.raises(InputError, match=r"line 2: the tag '1\.1' may be '1\.10'"):
        tagmend.fix(data, version_1(data, (2, "add", "1.1", "accept")))
    with pytest.raises(InputError, match="the tag '7' may be '007'"):
        tagmend.fix(data, write("t.csv", f"{TYPED}c,7,add,accept"))
    for typed in ("'1.1", "'1.10", "1.10"):
        decisions = write("t.csv", f"{TYPED}c,{typed},add,accept")
        assert set(mended(data, decisions)[2].split(";")) == {typed.strip("'"), "2.3"}


def test_the_rest_of_an_old_file_may_show_which_number_is_meant(read, version_1):
    data = read(*VERSIONS)
    assert mended(data, version_1(data, (1, "remove", "1.1", "accept")))[1] == "2.3"
    unaltered = version_1(data, (2, "add", "1.1", "accept"), (0, "add", "1.10", ""))
    assert mended(data, unaltered)[2] == "1.1;2.3"


@pytest.mark.parametrize(
    ("label", "saved"), [("1.10", "1.1"), ("1.1", "1.1"), ("007", "7"), ("1-2", "02-Jan")]
)
def test_a_new_list_knows_its_labels_whatever_a_spreadsheet_does(read, as_file, label, saved):
    data = read(*VERSIONS)
    path = as_file(data, (2, label, True))
    path.write_bytes(path.read_bytes().replace(f",{label},add".encode(), f",{saved},add".encode()))
    for decisions in (path, pd.read_csv(path)):
        assert set(mended(data, decisions)[2].split(";")) == {label, "2.3"}


def test_a_label_that_a_person_retyped_is_taken_as_typed(read, as_file):
    data = read(*VERSIONS)
    path = as_file(data, (3, "1.10", True))
    path.write_bytes(path.read_bytes().replace(b",1.10,add", b",2.3,add"))
    assert "2.3" in mended(data, path)[3]


# Typed files, and several files.


def test_a_typed_file_may_name_a_new_tag(tickets, write, tmp_path):
    typed = write("t.csv", f"{TYPED}T-1001,Urgent,add,accept\nT-1003,REFUND,remove,y\n,,,\n")
    with pytest.warns(TagmendWarning, match="1 new tag: 'Urgent'"):
        tagmend.fix(tickets, typed, out=tmp_path / "m.csv")
    assert tags_of(tagmend.read(tmp_path / "m.csv"))[:3:2] == [["account", "Urgent"], []]
    audit = tagmend.audit(tickets, decisions=typed)
    assert audit.label_names[-1] == audit.model.label_names_[-1] == "Urgent"
    saved_list(audit, tmp_path)
    assert mended(tickets, tmp_path / "suggestions.csv") == mended(tickets, typed)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x,a,add,accept", r"'x' is that of several rows \(at rows 0, 1\)"),
        ("7,a,add,accept", "the id '7' may be '007'"),
        ("nobody,a,add,accept", "made for other data"),
    ],
)
def test_a_typed_id_must_name_one_row(read, write, line, message):
    data = read("id,text,tags", "x,one,a", "x,two,b", "7,three,b", "007,four,b")
    with pytest.raises(InputError, match=message):
        tagmend.fix(data, write("t.csv", TYPED + line))
    assert mended(data, write("t.csv", f"{TYPED}'7,a,add,accept"))[2:] == ["a;b", "b"]


def test_without_ids_a_typed_id_is_a_position(read, write):
    data = read("text,tags", "one,a", "two,b")
    with pytest.warns(TagmendWarning, match="taken as positions"):
        assert mended(data, write("t.csv", f"{TYPED}1,a,add,accept")) == ["a", "a;b"]


def test_several_files_are_merged(read, as_file):
    data = read(*ROWS)
    ann = as_file(data, (0, "bill", True, "ann"), (1, "bug", True, "ann"))
    bob = decided(data, (0, "bill", True, "bob"), (2, "bug", False))
    assert mended(data, [ann, bob]) == ["bill;bug", "bill;bug", ""]
    facts = [one.fact for one in match_decisions(data, [ann, bob]).carried()]
    assert [fact.reviewer for fact in facts] == ["ann; bob", "ann", ""]


def test_every_conflict_is_listed_with_its_row(tickets, reviewed, write):
    opposite = reviewed.with_columns(pl.col("decision").replace(["accept", "reject"], ["n", "y"]))
    files = [write("ann.csv", to_csv(reviewed)), write("bob.csv", to_csv(opposite))]
    with pytest.raises(InputError, match="30 decisions contradict") as refusal:
        tagmend.audit(tickets, decisions=files)
    pattern = (
        r"bob.csv, line \d+ contradicts .*ann.csv, line \d+, on the tag '(.*)' of row (\d+) \(id"
    )
    found = [(label, int(row)) for label, row in re.findall(pattern, str(refusal.value))]
    assert found == reviewed["label", "row"].rows()


def test_facts_from_a_review_are_matched_without_a_refusal(read):
    data = read(*ROWS)
    facts = [new_fact(data, 0, "new", has, who) for has, who in ((True, "ann"), (False, "bob"))]
    gone = new_fact(data, 1, "bug", True)
    matched = match_facts(read(ROWS[0], ROWS[3], ROWS[1]), [*facts, gone])
    assert (matched.conflicts, matched.unplaced) == ([(1, *facts)], [gone])
    assert matched.verified().toarray().tolist() == [[0, 0], [0, 1]]


# What a person typed into a list.


def with_cell(column, value):
    def edit(lines):
        lines[3][lines[0].index(column)] = value

    return edit


def saved_again(path, edit=None, **dialect):
    lines = list(csv.reader(io.StringIO(path.read_text(encoding="utf-8-sig"))))
    if edit:
        edit(lines)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(lines)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("edit", "dialect"),
    [
        *[(with_cell(name, "ask Ann"), {}) for name in ("reason", "text", "probability", "copies")],
        (with_cell("decision", "accept"), {}),
        (with_cell("decision", "accept"), {"lineterminator": "\r"}),
        (with_cell("decision", "accept"), {"delimiter": ";"}),
        (lambda lines: lines[3].append("a note"), {}),
        (lambda lines: [line.append("note") for line in lines], {}),
        (lambda lines: lines.append(["stopped here"]), {}),
        (lambda lines: lines[3].insert(5, ""), {}),
    ],
)
def test_whatever_was_typed_into_a_list_is_kept(tickets_audit, tmp_path, edit, dialect):
    tickets_audit.save(tmp_path)
    typed = saved_again(tmp_path / "suggestions.csv", edit, **dialect)
    with pytest.warns(TagmendWarning, match="kept as .*decisions-1.csv"):
        tickets_audit.save(tmp_path)
    assert (tmp_path / "decisions-1.csv").read_bytes() == typed


def test_a_list_starts_with_a_byte_order_mark_and_may_be_saved_again(tickets_audit, tmp_path):
    tickets_audit.save(tmp_path)
    assert (tmp_path / "suggestions.csv").read_bytes().startswith(b"\xef\xbb\xbfrow,id,")
    saved_again(tmp_path / "suggestions.csv", lambda lines: lines.insert(1, lines.pop()))
    tickets_audit.save(tmp_path)
    assert not (tmp_path / "decisions-1.csv").exists()
