"""Collections in one file, as people keep them."""

import json
import random
import tomllib

import polars as pl
import pytest
import yaml

import tagmend
from tagmend import InputError, TagmendWarning
from tagmend.cli import main
from tagmend.data.dataset import reading_of, unread_rows
from tagmend.decisions.keys import row_keys
from tagmend.sources.reading import read_with
from tagmend.sources.stored_reading import StoredReading
from tests.samples import SHARED, tags_of
from tests.sources.formats.retagging import retagged

EXPECTED = SHARED / "faults/collections/expected.json"
CASES = json.loads(EXPECTED.read_text("utf-8")) if EXPECTED.exists() else []
REFUSED = {"blog_export.xml": "WordPress", "posts_tags_join.json": "Ghost"}

TEXTS = [f"the pipe number {n} leaks" for n in range(6)]
TAGS = [["a", "b"], ["b"], ["c"], ["a"], ["b", "c"], ["c"]]
PEOPLE = [{"name": f"person {n}", "role": "writes the reports"} for n in range(9)]
# Each puts the rows somewhere in a tree, and says where.
SHAPES = {
    None: lambda rows: rows,
    ".": lambda rows: {f"k.{n}": row for n, row in enumerate(rows)},
    "projects": lambda rows: {"people": PEOPLE, "projects": rows, "tags": ["a", "b", "c"]},
    "data.viewer.issues": lambda rows: {"data": {"viewer": {"id": 1, "issues": rows}}},
    "by_name": lambda rows: {"v": 2, "by_name": {f"k{n}": row for n, row in enumerate(rows)}},
    "*": lambda rows: {"tools": rows[:2], "games": rows[2:]},
    "*.items": lambda rows: [
        {"category": "tools", "items": rows[:2]},
        {"category": "games", "items": rows[2:]},
    ],
    "*.*": lambda rows: {
        "work": {"tools": rows[:2], "games": rows[2:3]},
        "home": {"misc": rows[3:]},
    },
    "list.*": lambda rows: {"list": [{f"k{n}": row} for n, row in enumerate(rows)]},
    "cards": lambda rows: {"folders": [{"text": "Inbox", "n": 2}], "cards": rows},
    "**.children": lambda rows: {
        "children": [rows[0], {"text": "Folder", "children": rows[1:5]}, rows[5]]
    },
    "groups.*.entries": lambda rows: {
        "groups": {"x": {"title": "X", "entries": rows[:3]}, "y": {"entries": rows[3:]}}
    },
}
WRITERS = {
    "json": lambda tree: json.dumps(tree, indent=2),
    "min.json": json.dumps,
    "yaml": lambda tree: yaml.safe_dump(tree, sort_keys=False),
    "flow.yml": lambda tree: yaml.safe_dump(tree, sort_keys=False, default_flow_style=None),
}


def rows_with(tags):
    return [
        {"text": text, "tags": list(own), "n": 1} for text, own in zip(TEXTS, tags, strict=True)
    ]


@pytest.mark.parametrize("case", [c for c in CASES if "." in c["file"]], ids=lambda c: c["file"])
def test_the_rows_the_tags_and_the_text(shared, case):
    path = shared / "faults/collections" / case["file"]
    if case["file"] in REFUSED:
        with pytest.raises(InputError, match=f"{REFUSED[case['file']]} export.* Export"):
            tagmend.read(path)
        return
    data = tagmend.read(path)
    assert (len(data), sorted(data.label_names)) == (case["rows"], case["tags"])
    assert sorted(tags_of(data)[0]) == case["first_row_tags"]
    assert case["text_contains"] in data.X[0]


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("place", SHAPES)
def test_rows_are_found_and_written_back_as_their_library_would(write, place, suffix):
    def saved(tags):
        return WRITERS[suffix](SHAPES[place](rows_with(tags)))

    path = write(f"d.{suffix}", saved(TAGS))
    data = tagmend.read(path)
    assert (data.X, tags_of(data), data.summary()["file"]["rows_at"]) == (TEXTS, TAGS, place)
    assert tagmend.read(path, rows=place or ".").X == TEXTS

    rng = random.Random(f"{place}{suffix}")
    added = [rng.choice([tag for tag in "abc" if tag not in own]) for own in TAGS]
    new = [[*own[1:], tag] for own, tag in zip(TAGS, added, strict=True)]
    assert retagged(path, [[tag in own for tag in "abc"] for own in new]).read_text() == saved(new)


def test_toml_tables_keep_their_comments(write):
    text = '# Mine\n[kite]\ndesc = "draws a chart"\ntags = ["a"]  # old\n\n'
    text += '[wren]\ndesc = "checks a link"\ntags = ["b"]\n'
    path = write("d.toml", text)
    assert tagmend.read(path).ids == ["kite", "wren"]
    new = retagged(path, [[1, 1], [0, 1]]).read_text()
    assert new == text.replace('["a"]', '["a", "b"]')
    assert tomllib.loads(new)["kite"]["tags"] == ["a", "b"]


def test_other_rows_are_named_and_a_model_remembers_its_own(write):
    rows = rows_with(TAGS)
    old = [{"title": "an old one", "labels": ["z"]}]
    path = write("d.yaml", yaml.safe_dump({"live": rows, "archive": old}))
    assert "--rows 'archive'" in tagmend.read(path).summary()["file"]["notes"][0]
    with pytest.raises(InputError, match=r"leads to no list .* There are rows at 'live'"):
        tagmend.read(path, rows="lief")
    stored = StoredReading(reading_of(tagmend.read(path, rows="archive")), "m", is_binding=False)
    assert read_with(path, stored.merged({})).X == ["an old one"]
    assert read_with(write("d.json", json.dumps(rows)), stored.merged({})).X == TEXTS


def test_a_folder_of_lists_is_one_table(write, tmp_path):
    rows = rows_with(TAGS)
    write("a.yml", yaml.safe_dump(rows[:2]))
    second = write("b.yml", yaml.safe_dump(rows[2:]))
    write("menu.yml", yaml.safe_dump(PEOPLE))
    data = tagmend.read(tmp_path)
    assert (data.X, tags_of(data)) == (TEXTS, TAGS)
    line = {"key": row_keys(data, [2])[0], "label": "a", "action": "add", "decision": "y"}
    tagmend.fix(data, pl.DataFrame([line]), in_place=True)
    assert yaml.safe_load(second.read_text())[0]["tags"] == ["c", "a"]


@pytest.mark.parametrize("n_files", [2, 6])
def test_a_folder_of_lists_is_a_table_whatever_its_tags_are_called(write, tmp_path, n_files):
    rows = [{"text": text, "langs": tags} for text, tags in zip(TEXTS, TAGS, strict=True)]
    size = len(rows) // n_files
    for n in range(n_files):
        write(f"{n}.yml", yaml.safe_dump(rows[n * size : (n + 1) * size]))
    data = tagmend.read(tmp_path, labels="langs")
    assert (data.X, tags_of(data)) == (TEXTS, TAGS)


@pytest.mark.parametrize("suffix", ["json", "yaml"])
def test_each_file_may_hold_one_entry_under_its_name(write, tmp_path, suffix):
    def saved(n, tags):
        further = {f"own {k}": k for k in range(9)} if n == 5 else {}
        return WRITERS[suffix]({f"Shop {n}": {"text": TEXTS[n % 6], "tags": tags, **further}})

    paths = [write(f"{n:02}.{suffix}", saved(n, tags)) for n, tags in enumerate(TAGS * 2)]
    data = tagmend.read(tmp_path)
    assert (data.ids, tags_of(data)) == ([f"Shop {n}" for n in range(12)], TAGS * 2)
    line = {"key": row_keys(data, [2])[0], "label": "a", "action": "add", "decision": "y"}
    tagmend.fix(data, pl.DataFrame([line]), in_place=True)
    assert paths[2].read_text() == saved(2, ["c", "a"])


def test_a_folder_of_records_has_no_place_for_rows(write, tmp_path):
    for n, row in enumerate(rows_with(TAGS)):
        write(f"{n}.yml", yaml.safe_dump(row))
    with pytest.raises(InputError, match="is read as one row a file, where --rows has no meaning"):
        tagmend.read(tmp_path, rows="items")


def test_a_folder_without_records_is_not_called_empty(write, tmp_path):
    for name in "abc":
        write(f"{name}.yml", "- one\n- two\n")
    with pytest.raises(InputError, match=r"no file here is a row.*'a\.yml'"):
        tagmend.read(tmp_path)


@pytest.mark.parametrize("odd", ["#a #b", "{env: prod}", "!include common.yaml", "\n  - #a"])
def test_tags_that_yaml_hides_are_left_alone(write, odd):
    path = write("d.yaml", "- text: x y\n  tags: [a]\n" * 10 + f"- text: z\n  tags: {odd}\n")
    with pytest.warns(TagmendWarning, match="line 21: column 'tags'"):
        assert list(unread_rows(tagmend.read(path))) == [10]
    with pytest.warns(TagmendWarning), pytest.raises(InputError, match="never written over"):
        retagged(path, [[1]] * 11)


def test_a_list_that_other_rows_refer_to_is_not_changed(write):
    path = write("d.yaml", "- text: x\n  tags: &t [a, b]\n- text: y\n  tags: *t\n")
    with pytest.raises(InputError, match=r"line 1: .* by hand"):
        retagged(path, [[1, 0], [1, 1]])


BIBTEX = """% A comment
@string{jt = "Journal of Tides"}

@Article{doe,
  Title    = {Tides in {S}mall \\emph{harbours}},
  % Checked in May
  Keywords = {tides,
              harbours},
  Journal  = jt,
}

@book{roe, title = "Nets", keywords = "nets; knots, small"}

@Misc{poe,
  Title    = {Rope}
}
"""


def test_bibtex_changes_only_in_its_keywords(write):
    path = write("d.bib", BIBTEX)
    data = tagmend.read(path)
    assert (data.ids, data.X) == (
        ["doe", "roe", "poe"],
        ["Tides in Small harbours", "Nets", "Rope"],
    )
    assert tags_of(data) == [["harbours", "tides"], ["knots, small", "nets"], []]
    new = retagged(path, [[1, 0, 1, 1], [0, 1, 0, 1], [0, 0, 1, 0]]).read_text()
    assert new == (
        BIBTEX.replace("harbours},\n  J", "harbours, nets},\n  J")
        .replace("nets; knots, small", "knots, small; tides")
        .replace("{Rope}", "{Rope},\n  Keywords = {nets}")
    )


def test_a_full_row_of_repeated_columns_gets_another(write):
    path = write("d.csv", "Summary,Labels,Labels,Status\nthe tap,a,b,open\nthe roof,c,,done\n")
    assert retagged(path, [[1, 1, 1], [1, 0, 1]]).read_text() == (
        "Summary,Labels,Labels,Status,Labels\nthe tap,a,b,open,c\nthe roof,c,a,done,\n"
    )


COCO = {
    "images": [{"id": 1, "file_name": "a.jpg"}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [0, 0, 1, 1]}],
    "categories": [{"id": 1, "name": "cat"}],
}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.json", json.dumps(COCO), "COCO"),
        ("d.html", "<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL>", "bookmarks in HTML"),
        ("d.xml", '<?xml version="1.0"?>\n<records/>', "an XML file"),
        ("d.ris", "TY  - JOUR\nKW  - a\nER  -\n", "RIS"),
        ("d.json", '[{"text": "x", "tags": {"a": {"tag": "a"}}}]', "tags are in a mapping"),
        ("d.yaml", "- a\n- b\n", "a list of plain values"),
        ("d.json", '{\n"text": {"0": "x", "1": "y"},\n"tags": {"0": ["a"], "1": []}\n}', "orient"),
        ("d.yaml", "- text: x\n<<<<<<< HEAD\n  tags: [a]\n=======\n", "line 2: .*git conflict"),
        ("d.json", '[\n{"text": "x",\n<<<<<<< HEAD\n', "line 3: .*git conflict"),
        ("d.csv", "text,tags\nx,a\n<<<<<<< HEAD\ny,b\n", "line 3: .*git conflict"),
        ("d.bib", "@book{a, title={x}\n keywords={b}}\n", "line 1: this entry is broken"),
        ("d.bib", "@book{a, title={x\n@book{b, title={y}}\n", "line 1: this entry is broken"),
    ],
)
def test_what_is_not_read_is_named(write, name, content, message):
    with pytest.raises(InputError, match=message):
        tagmend.read(write(name, content))


@pytest.mark.parametrize(
    ("columns", "tags", "texts"),
    [
        ({"parts": TAGS, "archived": [0, 1] * 3, "draft": [1, 0] * 3}, ["parts"], ["text"]),
        (
            {"main": [["a"], ["b"]] * 3, "minor": [["b", "c"], ["a"]] * 3},
            ["main", "minor"],
            ["text"],
        ),
    ],
)
def test_lists_of_tags_beat_status_flags_and_may_come_in_parts(columns, tags, texts):
    file = tagmend.read(pl.DataFrame({"text": TEXTS, **columns})).summary()["file"]
    assert (file["tag_columns"], file["feature_columns"]) == (tags, texts)


@pytest.mark.parametrize(("prose", "expected"), [("description", 2), ("message", 1)])
def test_a_name_joins_a_description_but_no_message(prose, expected):
    names = ["Kite", "Wren", "Lark", "Tern", "Rook", "Swan"]
    data = tagmend.read(pl.DataFrame({"name": names, prose: TEXTS, "tags": TAGS}))
    assert data.summary()["file"]["feature_columns"] == ["name", prose][-expected:]


def test_decisions_of_both_earlier_guesses_find_their_rows():
    abstracts = [f"{text} {'and drips ' * 9}" for text in TEXTS]
    notes = ["a very long remark " * 99, *[""] * 5]
    frame = pl.DataFrame({"title": TEXTS, "gist": abstracts, "notes": notes, "tags": TAGS})
    assert tagmend.read(frame).summary()["file"]["feature_columns"] == ["title", "gist"]
    keys = [row_keys(tagmend.read(frame, text=text), [0])[0] for text in ("title", "title,notes")]
    for key in keys:
        line = {"key": key, "label": "c", "action": "add", "decision": "y"}
        assert tagmend.fix(tagmend.read(frame), pl.DataFrame([line])).added == 1


def test_inspect_shows_the_first_row_and_each_close_call(write, capsys):
    rows = [
        {"title": f"Kit {n}", "body": text, "reply": text.upper(), "tags": tags, "topics": tags}
        for n, (text, tags) in enumerate(zip(TEXTS, TAGS, strict=True))
    ]
    main(["inspect", str(write("d.json", json.dumps({"posts": rows})))])
    said = " ".join(capsys.readouterr().out.split())
    assert "rows: at 'posts'" in said
    assert "first: 'Kit 0 the pipe number 0 leaks' has 'a', 'b'" in said
    assert "--labels tags,topics" in said
    assert "--text title,body,reply" in said


def test_a_name_is_a_close_call_beside_a_text_of_no_usual_name(write, capsys):
    rows = [
        {"name": f"Pipe Game {n}", "wiki": f"Pipe Game {n} (video game)", "tags": tags}
        for n, tags in enumerate(TAGS)
    ]
    main(["inspect", str(write("d.json", json.dumps(rows)))])
    assert "--text wiki,name" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_mapping_from_names_to_their_tags(write, suffix):
    def saved(*tags):
        return WRITERS[suffix](dict(zip(["kite", "wren", "lark"], map(list, tags), strict=True)))

    path = write(f"d.{suffix}", saved("ab", "b", "a"))
    assert tagmend.read(path).X == ["kite", "wren", "lark"]
    assert retagged(path, [[0, 1], [1, 1], [1, 0]]).read_text() == saved("b", "ba", "a")


def test_a_lone_flag_among_other_columns_is_not_taken_in_silence():
    frame = pl.DataFrame({"text": TEXTS, "site": "web", "isNSFW": [True, None] * 3})
    with pytest.warns(TagmendWarning, match="yes or no of 'isNSFW'"):
        tagmend.read(frame)


@pytest.mark.parametrize("parallel", [len, lambda tags: list(map(ord, tags))])
def test_a_field_that_follows_the_tags_is_named_when_they_change(write, parallel):
    rows = [row | {"echo": parallel(row["tags"])} for row in rows_with(TAGS)]
    with pytest.warns(TagmendWarning, match="json: 'echo' counts each row's tags"):
        retagged(write("d.json", json.dumps(rows)), [[1, 1, 1]] * 6)


def test_an_error_value_is_not_written_over(write):
    path = write("d.csv", "text,tags\nx,a;b\ny,#N/A\n")
    with pytest.warns(TagmendWarning), pytest.raises(InputError, match="never written over"):
        retagged(path, [[1, 1], [1, 0]])


def test_only_a_detail_may_stand_twice_in_an_object(write):
    row = '{"text": "x", "tags": ["a"], "license": "mit", "license": "bsd"}'
    assert tags_of(tagmend.read(write("d.json", f"[{row}]"))) == [["a"]]
    with pytest.raises(InputError, match="'k' occurs twice"):
        tagmend.read(write("d.json", f'{{\n"k": {row}, "k": {row}\n}}'))


def test_lines_that_continue_a_row_are_no_rows(write):
    text = 'Handle,Title,Tags,Size\ncup,A cup,"a, b",S\ncup,,,L\nmug,A mug,,S\nmug,,,M\nmug,,,L\n'
    path = write("d.csv", text)
    assert tagmend.read(path, untagged="unknown").X == ["A cup", "A mug"]
    assert retagged(path, [[1, 1], [0, 1]]).read_text() == text.replace("A mug,,", "A mug,b,")
    assert len(tagmend.read(write("d.csv", "Day,Title,Tags\nMon,x,a\nMon,y,b\nMon,,\n"))) == 3


@pytest.mark.parametrize(
    "field", [lambda n: f"M8.{n} 1.52c-.18 -.31 .5 {n}", lambda n: "an odd long header" * (n == 0)]
)
def test_a_key_beats_a_drawing_or_a_rare_field_as_the_text(write, field):
    keys = [f"{one}{two}" for one in ("sun", "moon", "star", "sky") for two in "abcd"]
    tree = {key: {"path": field(n), "tags": ["a"]} for n, key in enumerate(keys)}
    assert tagmend.read(write("d.json", json.dumps(tree))).X == keys


def test_a_stray_comma_does_not_make_a_label_beat_a_column_of_lists():
    labels = ["easy, new", *["easy", "hard"] * 60][:120]
    frame = pl.DataFrame({"text": TEXTS * 20, "label": labels, "technologies": TAGS * 20})
    assert tagmend.read(frame).label_names == ["a", "b", "c"]


@pytest.mark.filterwarnings("error")
def test_a_text_with_a_clause_for_each_tag_is_no_such_field(write):
    lines = [f"{';'.join(f'about {tag}' for tag in tags)},{';'.join(tags)}\n" for tags in TAGS]
    new = retagged(write("d.csv", "text,tags\n" + "".join(lines)), [[1, 1, 1]] * 6)
    assert tags_of(tagmend.read(new)) == [["a", "b", "c"]] * 6
