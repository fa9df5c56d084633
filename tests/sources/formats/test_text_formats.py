"""Each text format's own corners: what is read, and which characters a change touches."""

import json

import pytest

import tagmend
from tagmend import InputError, TagmendWarning
from tagmend.sources.writing import write_retagged
from tests.samples import tags_of
from tests.sources.formats.writers import json_lines, label_studio_task

ARFF = "@relation 'x: -C 2'\n@attribute a {0,1}\n@attribute b {0,1}\n@attribute f numeric\n@data\n"


def sentence(head, relation, text="Ann in Rome"):
    entities = {"h": {"name": head, "pos": [0, 3]}, "t": {"name": "Rome", "pos": [7, 11]}}
    return {"text": text, "relation": relation, **entities}


def retagged(path, Y, **options):
    out = path.parent / "new" / path.name
    write_retagged(tagmend.read(path, **options), Y, out)
    return out.read_bytes().decode()


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "f.txt",
            "__label__a\tone  x\n\ntwo __label__b\n",
            "__label__b\tone  x\n\ntwo __label__b __label__a\n",
        ),
        ("s.txt", "# by hand\n0 1:1 # c\n1  2:.5\n", "# by hand\n1 1:1 # c\n0,1  2:.5\n"),
        ("d.arff", ARFF + "1, 0, 2.50 % c\n0,1,3,{2}\n", ARFF + "0, 1, 2.50 % c\n1,1,3,{2}\n"),
        ("s.arff", ARFF + "{0 1, 2 2.50}\n{1 1}\n", ARFF + "{1 1, 2 2.50}\n{0 1,1 1}\n"),
        (
            "l.json",
            '[\n {"text": "x", "n": 1.10,\n  "tags": ["a"]},\n {"text": "y", "tags": ["b"]}\n]',
            '[\n {"text": "x", "n": 1.10,\n  "tags": ["b"]},\n'
            ' {"text": "y", "tags": ["b", "a"]}\n]',
        ),
        (
            "spacy.jsonl",
            '{"text": "x", "cats": {"a": 1.0, "b": 0.0}}\n{"text": "y", "cats": {"b": 1.0}}\n',
            '{"text": "x", "cats": {"a": 0.0, "b": 1.0}}\n'
            '{"text": "y", "cats": {"b": 1.0, "a": 1.0}}\n',
        ),
    ],
    ids=lambda value: value[:12],
)
def test_only_the_tags_differ(write, name, before, after):
    assert retagged(write(name, before), [[0, 1], [1, 1]]) == after


@pytest.mark.parametrize("content", ["__label__a x\n__label__a\n", "0 1:1\n0\n"])
def test_a_row_that_loses_all_it_had_stays_a_row(write, content):
    emptied = write("e.txt", retagged(write("d.txt", content), [[1], [0]]))
    assert tagmend.read(emptied).Y.toarray().tolist() == [[1], [0]]


def test_libsvm_lines_without_tags_and_with_spaces(write):
    data = tagmend.read(write("d.txt", " 1:0.25\n3, 6 2:1\n"))
    assert (tags_of(data), data.X.toarray().tolist()) == ([[], ["3", "6"]], [[0.25, 0], [0, 1]])
    sized = tagmend.read(write("d.txt", "2 5 8\n 1:0.25\n3, 6 2:1\n"))
    assert (sized.X.shape, sized.Y.shape, tags_of(sized)) == ((2, 5), (2, 8), tags_of(data))


def test_arff_levels_strings_and_missing_labels(write):
    header = (
        "@RELATION 'r: -C -2'\n@attribute id string\n@attribute 'the colour' {red,'dark blue',x}\n"
        "@attribute 'it\\'s' {yes,no}\n@attribute b {false,true}\n@DATA\n"
    )
    path = write("d.arff", header + "'r, 1','dark blue',no,?\n{0 r2,3 true}\n")
    data = tagmend.read(path)
    assert (data.ids, tags_of(data)) == (["r, 1", "r2"], [[], ["it's", "b"]])
    assert (data.X.tolist(), data.unassessed[0, 1]) == ([[3], [2]], 1)
    assert retagged(path, [[1, 0], [0, 1]]).endswith("blue',yes,?\n{0 r2,2 no,3 true}\n")


def test_arff_with_a_text(write):
    content = ARFF.replace("f numeric", "body string") + "1,0,'two\\nlines'\n0,1,x\n"
    assert tagmend.read(write("d.arff", content)).X == ["two\nlines", "x"]


def test_the_xml_wins_over_the_relation_and_goes_with_the_copy(write, tmp_path):
    path = write("set-train.arff", ARFF + "1,0,2\n0,1,3\n")
    write("set.xml", '<labels xmlns="urn:x"><label name="b"/></labels>')
    write_retagged(tagmend.read(path), [[1], [1]], tmp_path / "mended.arff")
    assert tags_of(tagmend.read(tmp_path / "mended.arff")) == [["b"], ["b"]]
    other = write("other.xml", '<labels><label name="a"/></labels>')
    assert tagmend.read(path, labels=other).label_names == ["a"]


def test_a_count_of_labels_from_before_a_filter_is_doubted(write):
    content = ARFF.replace("-C 2", "-C 2-weka.filters.attribute.Remove-R1") + "1,0,2\n"
    with pytest.warns(TagmendWarning, match="moved attributes"):
        tagmend.read(write("d.arff", content))


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("1\ta b\tsome text\n2\tb\tother words\n", ["some text", "other words"]),
        ("a b\tfirst, one\nb\tsecond, two\n", ["first, one", "second, two"]),
        ('d1\ta b\t"open words\nd2\tb\tshut"\n', ['"open words', 'shut"']),
        ("one two,a|b\nthree four,b\nfive six,a\n", ["one two", "three four", "five six"]),
        ("The message,Thema\nThe message is,a|b\nno message,b\n", ["The message is", "no message"]),
        ("Report\t\n\t\na b\tsome more words\nb\tother\n", ["some more words", "other"]),
        ("a b\tsome more words\t\nb\tother\t\n", ["some more words", "other"]),
        ("Frage\tThema\nwo ist es\ta|b\nwas ist das\tb\n", ["wo ist es", "was ist das"]),
    ],
)
def test_a_header_is_told_from_a_row(write, content, texts):
    labels = "Thema" if "Thema" in content else None
    data = tagmend.read(write("d.txt", content), labels=labels)
    assert (data.X, tags_of(data)[:2]) == (texts, [["a", "b"], ["b"]])


def test_the_guess_of_a_header_can_be_overruled(write):
    path = write("d.tsv", "b\tcomment\na b\tsome more words\n")
    assert tagmend.read(path, header=False).X == ["comment", "some more words"]
    numbers = write("n.csv", "0.5,1.5,1,0\n2.5,3.5,0,1\n")
    assert tagmend.read(numbers).X.tolist() == [[0.5, 1.5], [2.5, 3.5]]


def test_texts_beside_any_file_of_tags(write, tmp_path):
    texts, tags = write("docs.txt", "one, two\n\nthree\n"), write("codes.txt", "a b\nb\na")
    data = tagmend.read(texts, labels=str(tags))
    assert data.X == ["one, two", "", "three"]
    write_retagged(data, [[1, 1], [0, 1], [0, 0]], tmp_path / "new.txt")
    assert tags_of(tagmend.read(tmp_path / "new.txt")) == [["a", "b"], ["b"], []]
    with pytest.raises(InputError, match=r"has 3 lines and .* has 2"):
        tagmend.read(texts, labels=write("short.txt", "a\nb\n"))
    with pytest.raises(InputError, match="is an input"):
        write_retagged(data, data.Y, tags)
    mine = write("label_mine", "mine")
    with pytest.raises(InputError, match="exists already"):
        write_retagged(data, data.Y, tmp_path / "text_mine")
    assert mine.read_text() == "mine"
    write_retagged(data, data.Y, tmp_path / "any.suffix")


def test_the_first_of_untagged_texts_is_no_header(write):
    lines = ["Hello, I was charged twice", "Where is it", "No idea"]
    assert tagmend.read(write("new.txt", "\n".join(lines)), labels=[]).X == lines


def test_prodigy_rows_that_were_not_accepted_say_nothing(write):
    options = [{"id": name} for name in "abc"]
    lines = [
        {"text": "x", "options": options, "accept": ["a"], "answer": answer, "_annotator_id": who}
        for answer, who in (("accept", "p"), ("ignore", "q"))
    ]
    data = tagmend.read(write("d.jsonl", json_lines(lines)))
    assert (data.label_names, data.annotators) == (["a", "b", "c"], ["p", "q"])
    assert (tags_of(data), data.unassessed.toarray().tolist()) == ([["a"], []], [[0] * 3, [1] * 3])


def test_each_annotation_of_label_studio_is_a_row(write):
    first, second = (label_studio_task("x", tags)["annotations"][0] for tags in (["a"], ["b"]))
    annotations = [
        first | {"completed_by": 1},
        {"was_cancelled": True},
        second | {"completed_by": 2},
    ]
    tasks = [
        {"id": 5, "data": {"text": "x"}, "annotations": annotations},
        {"id": 6, "data": {"text": "y"}, "annotations": []},
    ]
    path = write("d.json", json.dumps(tasks))
    data = tagmend.read(path)
    assert (data.ids, data.annotators) == (["5", "5", "6"], ["1", "2", ""])
    assert (tags_of(data), data.unassessed[2].nnz) == ([["a"], ["b"], []], 2)
    new = tagmend.read(write("n.json", retagged(path, [[0, 1], [1, 0], [1, 0]])))
    assert tags_of(new) == [["b"], ["a"], ["a"]]


def test_label_studios_csv(write):
    path = write("d.csv", 'text,about\nx,"{""choices"":[""a, b"",""c""]}"\ny,"a, b"\n')
    assert tags_of(tagmend.read(path)) == [["a, b", "c"], ["a, b"]]
    new = write("n.csv", retagged(path, [[0, 1], [1, 1]]))
    assert tags_of(tagmend.read(new)) == [["c"], ["a, b", "c"]]


def test_sentences_about_one_pair_are_one_row(write):
    lines = [
        sentence("Ann", "born"),
        sentence("Bob", "NA"),
        sentence("Ann", "lives", "Ann of Rome"),
    ]
    path = write("train.txt", json_lines(lines))
    data = tagmend.read(path)
    assert data.X[0] == "<h>Ann</h> in <t>Rome</t>\n<h>Ann</h> of <t>Rome</t>"
    assert tags_of(data) == [["born", "lives"], []]
    relations = [
        json.loads(line)["relation"] for line in retagged(path, [[0, 0], [1, 1]]).splitlines()
    ]
    assert relations == ["NA", "born", "lives", "NA"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.arff", ARFF + "1,0,2\n1,0\n", "line 7: the row has 2 values"),
        ("d.arff", ARFF + "1,0,2\n1,2,3\n", "line 7: column 'b' holds '2'"),
        ("d.arff", ARFF + "1,0,inf\n", "line 6: the feature 'f' is inf"),
        ("d.arff", ARFF + "{0 1,9 1}\n", "line 6: a sparse row"),
        ("d.arff", ARFF.replace("numeric", "relational"), "line 4: .* isn't a numeric"),
        ("d.arff", ARFF.replace("-C 2", "").replace("numeric", "{0,1}") + "1,0,1", "no XML file"),
        ("d.txt", "0 1:1\n1 2:x\n1 1:2\n", "line 2: this isn't a LIBSVM line"),
        ("d.txt", "0 1:1\n1 2:1 2:3\n", "line 2: a feature occurs twice"),
        ("d.txt", "3 2 2\n0 1:1\n", "declares 3 rows, and there are 1"),
        ("d.txt", "1 2 2\n5 1:1\n", "line 2: the label '5'"),
        ("d.txt", "1 2 2\n0 7:1\n", "line 2: the feature 7"),
        ("d.txt", "1\ta\tsome words\n2\tb\n3\ta\tmore\n4\ta\tx\n5\tb\ty\n", "line 2: 2 fields"),
        ("d.json", '[{"text": "a", "tags": ["x"]},\n{"text": }]', "line 2: invalid JSON"),
        ("d.json", '[{"text": "a", "tags": ["x"]},\n{"text": "b"}', "line 2: the list doesn't end"),
        ("d.json", '{"text": {"0": "x"}, "tags": {"0": ["a"]}}', "orient='records'"),
        ("d.tsv", "a b\tsome words\tq\nb\tother words\tq\n", "found no tags"),
        ("d.json", "[]", "no rows"),
        ("d.txt", json_lines([sentence("A", "r"), sentence("B", "r", "cut")]), "line 2: each line"),
        ("d.xls", b"\xd0\xcf\x11\xe0\0\0", "Save it as a plain .xlsx"),
        ("d.csv.bz2", b"BZh91AY&SY\0\0", "bzip2 data is damaged"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_file_is_named_with_the_place(write, name, content, message):
    path = write(name, content)
    with pytest.raises(InputError, match=message) as caught:
        tagmend.read(path)
    assert str(caught.value).startswith(str(path))


@pytest.mark.parametrize("option", [{"sheet": "A"}, {"delimiter": ","}, {"header": True}])
def test_no_option_is_ignored(write, option):
    with pytest.raises(InputError, match="Leave --"):
        tagmend.read(write("d.jsonl", '{"text": "x", "tags": ["a"]}'), **option)


@pytest.mark.parametrize(
    "content",
    [
        '{"version": 1,\n "data": [\n%s,\n%s\n]}',
        '{"tickets": [%s,\n%s]}',
        '{"version": {"major": 1}\n, "tickets": [%s, %s]}',
        '{"labels": [{"name": "a"}], "rows":\n[%s, %s]}',
    ],
)
def test_a_wrapped_list_is_found_wherever_its_lines_break(write, content):
    rows = tuple(json.dumps({"text": "x", "tags": [tag]}) for tag in "ab")
    assert tags_of(tagmend.read(write("d.json", content % rows))) == [["a"], ["b"]]


@pytest.mark.parametrize("indent", [2, "\t"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_indented_list_keeps_a_line_for_each_tag(write, indent, line_end):
    def file(*rows):
        records = [{"text": "x", "tags": tags, "n": 1} for tags in rows]
        return json.dumps(records, indent=indent).replace("\n", line_end)

    path = write("d.json", file(["a"], ["b"], []))
    assert retagged(path, [[1, 1], [0, 0], [0, 1]]) == file(["a", "b"], [], ["b"])
