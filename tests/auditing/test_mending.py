import csv
import gzip
import io
import json
import tempfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tagmend
from tagmend import InputError, TagmendWarning
from tagmend.decisions.keys import row_keys
from tagmend.decisions.table import to_csv
from tests.samples import EXAMPLES, tags_of


def decisions_for(data, *changes, decision="accept"):
    keys = row_keys(data, range(len(data)))
    lines = [(row, keys[row], action, label, decision) for row, action, label in changes]
    return pl.DataFrame(lines, schema=["row", "key", "action", "label", "decision"], orient="row")


# In each, row 0 has the tag a and gets b in its place, and row 1 has b and gets a too.
BEFORE_AND_AFTER = {
    "plain.csv": ("text,tags\n one ,a\ntwo,b\nthree,a|b", "text,tags\n one ,b\ntwo,b|a\nthree,a|b"),
    "comma.csv": (
        'Title\r\n\r\ntags,text\r\n"a","x\r\n""y"""\r\nb,two\r\n"a, b",é\r\n',
        'Title\r\n\r\ntags,text\r\n"b","x\r\n""y"""\r\n"b, a",two\r\n"a, b",é\r\n',
    ),
    "python.tsv": ("text\ttags\nx\t['a']\ny\t['b']\n", "text\ttags\nx\t['b']\ny\t['b','a']\n"),
    "wide.csv": ("text;a;b\none;Yes;No\ntwo;No;Yes\n", "text;a;b\none;No;Yes\ntwo;Yes;Yes\n"),
    "crosses.csv": ("text,a,b\none,x,\ntwo,,x\n", "text,a,b\none,,x\ntwo,x,x\n"),
    "slots.csv": ("text,tag1,tag2\none,a,\ntwo,b,\n", "text,tag1,tag2\none,b,\ntwo,b,a\n"),
    "lists.jsonl": (
        '{"m": {"tags": 1.10}, "tags": ["a"], "text": "\\u00e9"}\n\n{"text":"t","tags":["b"] }',
        '{"m": {"tags": 1.10}, "tags": ["b"], "text": "\\u00e9"}\n\n{"text":"t","tags":["b","a"] }',
    ),
    "wide.jsonl": (
        '{"text": "x", "a": true, "b": false}\n{"text": "y", "b": true}\n',
        '{"text": "x", "a": false, "b": true}\n{"text": "y", "b": true, "a": true}\n',
    ),
}


@pytest.mark.parametrize("name", BEFORE_AND_AFTER)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_only_tag_cells_differ(write, tmp_path, name, encoding):
    before, after = (text.encode(encoding) for text in BEFORE_AND_AFTER[name])
    data, out = tagmend.read(write(name, before)), tmp_path / f"mended-{name}"
    changes = [(0, "remove", "a"), (0, "add", "b"), (1, "add", "a")]
    done = tagmend.fix(data, decisions_for(data, *changes), out=out)
    assert out.read_bytes() == after
    assert (done.added, done.removed, done.rows_changed) == (2, 1, 2)
    tagmend.fix(data, decisions_for(data, *changes, decision="reject"), out=out)
    assert out.read_bytes() == before


def test_tag_numbers_stay_numbers_and_gzip_stays_gzip(write, tmp_path):
    content = b'{"text": "x", "labels": [3]}\n{"text": "y", "labels": [10]}\n'
    data = tagmend.read(write("d.jsonl.gz", gzip.compress(content)))
    tagmend.fix(data, decisions_for(data, (0, "add", "10")), out=tmp_path / "m.jsonl.gz")
    assert gzip.decompress((tmp_path / "m.jsonl.gz").read_bytes()) == content.replace(
        b"3", b"3, 10"
    )


NAMES = ["C#", "Food, drink", "None", "007", "=SUM(A1)", "</script><b>x", 'say "hi"', "é"]
ROWS = st.lists(
    st.tuples(st.text("ab ,;\t\"'\n\\é\u2028", max_size=8), st.sets(st.sampled_from(NAMES))),
    min_size=1,
    max_size=6,
)


@given(ROWS, st.sampled_from(["csv", "tsv", "jsonl"]), st.data())
def test_any_mended_file_reads_back_as_intended(rows, kind, draw):
    rows = [("anchor", set(NAMES)), *rows]
    text = io.StringIO()
    if kind == "jsonl":
        for row, (words, tags) in enumerate(rows):
            record = {"id": row, "text": words, "tags": sorted(tags)}
            print(json.dumps(record, ensure_ascii=False), file=text)
    else:
        lines = [(row, words, "|".join(sorted(tags))) for row, (words, tags) in enumerate(rows)]
        writer = csv.writer(text, delimiter="," if kind == "csv" else "\t")
        writer.writerows([("id", "text", "tags"), *lines])
    flips = draw.draw(st.sets(st.tuples(st.integers(1, len(rows) - 1), st.sampled_from(NAMES))))
    changes = [(row, "remove" if tag in rows[row][1] else "add", tag) for row, tag in flips]

    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, f"d.{kind}"), Path(folder, f"m.{kind}")
        path.write_bytes(text.getvalue().encode())
        data = tagmend.read(path)
        tagmend.fix(data, decisions_for(data, *changes), out=out)
        mended = tagmend.read(out)
    assert mended.X == data.X
    assert [text.lstrip(" ") for text in data.X] == [words.lstrip(" ") for words, _ in rows]
    for row, tags in enumerate(tags_of(mended)):
        assert set(tags) == rows[row][1] ^ {tag for flipped, tag in flips if flipped == row}


def test_auto_writes_what_corrected_says(tickets, tickets_audit, tmp_path):
    tickets_audit.save(tmp_path)
    tagmend.fix(tickets, tmp_path / "suggestions.csv", out=tmp_path / "m.csv", auto=True)
    assert (tagmend.read(tmp_path / "m.csv").Y != tickets_audit.corrected()).nnz == 0


def test_auto_respects_a_rejection(tickets, tickets_audit):
    table = tickets_audit.suggestions()
    table = table.with_columns(decision=pl.Series(["reject"] + [""] * (len(table) - 1)))
    difference = tagmend.fix(tickets, table, auto=True).Y != tickets_audit.corrected()
    assert difference.nonzero()[0].tolist() == [table["row"][0]]


def test_decisions_saved_again_by_a_spreadsheet(tickets, tickets_audit, write):
    table = tickets_audit.suggestions()
    table = table.with_columns(decision=pl.Series(["Accept", " y "] + [None] * (len(table) - 2)))
    text = table.sort("label").write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    path = write("decisions.csv", text.encode("cp1252"))
    assert (tagmend.fix(tickets, path).Y != tickets.Y).nnz == 2
    assert (tagmend.fix(tickets, path, auto=True).Y != tickets_audit.corrected()).nnz == 0


def test_decisions_apply_to_a_re_sorted_part_of_the_file(tickets_audit, write):
    header, *lines = (EXAMPLES / "tickets.csv").read_text(encoding="utf-8").splitlines(True)
    part = tagmend.read(write("part.csv", "".join([header, *lines[:99:-1]])))
    table = tickets_audit.suggestions()
    with pytest.warns(TagmendWarning, match="rows that the data lacks"):
        done = tagmend.fix(part, table, auto=True)
    assert done.unmatched == (table["row"] < 100).sum()
    assert (done.Y != tickets_audit.corrected()[:99:-1]).nnz == 0


def test_a_decision_on_one_of_two_duplicates_stays_with_it(write, tmp_path):
    data = tagmend.read(write("d.csv", "text,tags\nsame,a|b\nsame,a|b\nother,a\n"))
    table = decisions_for(data, (1, "remove", "a")).with_columns(tags=pl.lit("a; b"))
    tagmend.fix(data, table, out=tmp_path / "m.csv")
    mended = tagmend.read(tmp_path / "m.csv")
    assert tags_of(mended) == [["a", "b"], ["b"], ["a"]]
    assert tagmend.fix(mended, table).rows_changed == 0


def test_a_tag_guarded_against_formulas_is_found_again(write):
    data = tagmend.read(write("d.csv", "text,tags\none,=x\ntwo,b\n"))
    table = decisions_for(data, (1, "add", "=x")).with_columns(
        id=pl.lit(""), tags=pl.lit(""), text=pl.lit(""), probability=1.0
    )
    assert tagmend.fix(data, write("s.csv", to_csv(table))).added == 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: t.with_columns(key=pl.lit("k0")), "made for other data"),
        (lambda t: t.with_columns(decision=pl.lit("maybe")), "line 2: the decision is 'maybe'"),
        (lambda t: t.with_columns(action=pl.lit("swap")), "line 2: the action is 'swap'"),
        (lambda t: t.with_columns(probability=pl.lit("high")), "line 2: the probability"),
        (lambda t: t.drop("key", "id"), "lacks the columns 'key'"),
        (
            lambda t: t[[0, 0]].with_columns(decision=pl.Series(["y", "n"])),
            "line 3 contradicts .*line 2",
        ),
    ],
)
def test_bad_decisions_write_nothing(tickets, tickets_audit, write, tmp_path, edit, message):
    path = write("s.csv", edit(tickets_audit.suggestions()).write_csv())
    with pytest.raises(InputError, match=message):
        tagmend.fix(tickets, path, out=tmp_path / "m.csv", auto=True)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "message"),
    [("d.csv", "is an input"), ("s.csv", "is an input"), ("m.jsonl", "keeps the format")],
)
def test_bad_targets(write, tmp_path, name, message):
    data = tagmend.read(write("d.csv", "text,tags\none,a\ntwo,b\n"))
    decisions = write("s.csv", decisions_for(data, (0, "add", "b")).write_csv())
    with pytest.raises(InputError, match=message):
        tagmend.fix(data, decisions, out=tmp_path / name)
