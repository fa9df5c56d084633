"""An answer stays on its row and in its column, or the command refuses."""

import random

import polars as pl
import pytest

import tagmend
from tagmend import InputError, TagmendWarning
from tagmend.cli import main
from tagmend.comparing.checked_sample import read_checked
from tagmend.curating.scope import Scope
from tagmend.decisions.matching import match_decisions
from tagmend.decisions.table import to_csv
from tests.answering import decided
from tests.samples import tags_of

pytestmark = pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")


def month(seed, template=False):
    """Forty rows with the ids 0 to 39. A row's tags are the same in every month."""
    draw = random.Random(seed)

    def words():
        return " ".join("".join(draw.choices("abcdefghiklmnoprstu", k=6)) for _ in range(3))

    opening = "Dear support team I am writing to you today about my order of " if template else ""
    return [f"{n},{opening}{words()},{'a;b' if n % 2 else 'a'}" for n in range(40)]


@pytest.fixture
def read(write):
    def read(rows, head="id,text,tags", **options):
        return tagmend.read(write("data.csv", "\n".join([head, *rows]) + "\n"), **options)

    return read


def rows_given(label, data, decisions):
    done = tagmend.fix(data, decisions)
    return done.Y[:, done.label_names.index(label)].nonzero()[0].tolist()


@pytest.mark.parametrize("template", [False, True])
@pytest.mark.parametrize("n_shared", [0, 1, 3])
def test_another_months_rows_get_no_answers(read, n_shared, template):
    january = month(1, template)
    answers = decided(read(january), *[(row, "new", True) for row in range(8)])
    february = january[:n_shared] + month(2, template)[n_shared:]
    with pytest.raises(InputError, match="made for other data"):
        tagmend.fix(read(february), answers)


def test_a_few_reused_ids_are_left_out(read):
    january = month(1)
    answers = decided(read(january), *[(row, "new", True) for row in range(8)])
    later = read(january[:5] + month(2)[5:])
    with pytest.warns(TagmendWarning, match="ids '5', '6', '7' hold something else"):
        assert rows_given("new", later, answers) == [0, 1, 2, 3, 4]


def test_one_of_many_copies_keeps_its_answer_after_an_edit(read):
    rows = [f"{n},the very same words,a;b" for n in range(5)]
    answers = decided(read(rows), (0, "new", True), (1, "b", False))
    assert rows_given("new", read(["0,the very same words again,a;b", *rows[1:]]), answers) == [0]


def test_an_id_and_tags_alone_place_no_answer(read):
    rows = month(1)
    answers = decided(read(rows), *[(row, "new", True) for row in range(8)])
    assert 0 not in rows_given("new", read(["0,quite other words,a", *rows[1:]]), answers)


def test_answers_on_merged_tags_need_their_rules(read, write):
    data = read(["1,one,py;x", "2,two,py;x", "3,three,x"])
    rules = write("rules.txt", "py becomes python")
    merged = Scope.of(data, rules).whole
    both = decided(merged, (0, "x", False), (1, "python", False), (2, "python", True))
    with pytest.raises(InputError, match="adds the tag 'python', which other rows had"):
        tagmend.fix(data, both)
    with pytest.warns(TagmendWarning, match="removes 'python', but its row has 'py'"):
        tagmend.fix(data, both.head(2))
    done = tagmend.fix(data, both, rules=rules)
    assert (done.added, done.removed) == (1, 2)


def test_an_older_rejection_spares_a_tag_in_the_notes_text(tmp_path):
    (tmp_path / ".obsidian").mkdir()
    for n in range(3):
        (tmp_path / f"{n}.md").write_text(f"---\ntags: [a, b]\n---\nText {n}\n\n#veg\n")
    data = tagmend.read(tmp_path)
    new = decided(data, (0, "veg", True)).with_columns(action=pl.lit("add"), tags=pl.lit("a; b"))
    assert tagmend.fix(data, new).removed == 1
    old = new.with_columns(format=pl.lit("tagmend-2"))
    assert tagmend.fix(data, old).removed == 0
    assert tagmend.fix(data, match_decisions(data, old).table()).removed == 0


def test_a_renamed_note_without_a_title_keeps_its_answers(tmp_path):
    for n in range(4):
        (tmp_path / f"note-{n}.md").write_text(f"---\ntags: [a, b]\n---\nText {n}\n")
    answers = decided(tagmend.read(tmp_path), (1, "new", True))
    (tmp_path / "note-1.md").rename(tmp_path / "Late parcel.md")
    later = tagmend.read(tmp_path)
    assert [later.ids[row] for row in rows_given("new", later, answers)] == ["Late parcel.md"]


@pytest.mark.parametrize("template", [False, True])
def test_an_edit_of_every_row_loses_no_answer(read, template):
    rows = month(1, template)
    answers = decided(read(rows), *[(row, "new", True) for row in range(8)])
    edited = [" Thanks!,".join(row.rsplit(",", 1)) for row in rows]
    assert rows_given("new", read(edited), answers) == list(range(8))


def test_rows_of_numbers_are_known_by_their_tags(read):
    def rows(offset, tags):
        return [f"{n},{n * 0.37 + offset},{tags[n % len(tags)]}" for n in range(12)]

    head = "id,x,tags"
    answers = decided(
        read(rows(0.01, ["a;b", "c", "d"]), head), *[(n, "e", True) for n in range(6)]
    )
    assert rows_given("e", read(rows(0.02, ["a;b", "c", "d"]), head), answers) == list(range(6))
    with pytest.raises(InputError, match="made for other data"):
        tagmend.fix(read(rows(0.02, ["a;b", "d", "c"]), head), answers)


@pytest.mark.parametrize(
    ("name", "dropped"), [("2024/post-1.md", []), ("2024/post-1.md", ["text"]), ("renamed.md", [])]
)
def test_a_moved_page_keeps_its_answers(tmp_path, name, dropped):
    for n in range(4):
        (tmp_path / f"post-{n}.md").write_text(f"---\ntitle: T{n}\ntags: [a, b]\n---\nText {n}\n")
    answers = decided(tagmend.read(tmp_path), (1, "new", True), (2, "b", False)).drop(dropped)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / "post-1.md").rename(tmp_path / name)
    (tmp_path / "post-1.md").write_text("---\ntitle: Other\ntags: [a, b]\n---\nA newcomer\n")
    later = tagmend.read(tmp_path)
    (row,) = rows_given("new", later, answers)
    assert later.ids[row] == name


@pytest.mark.parametrize(
    ("column", "values"),
    [("sku", "1234"), ("post_no", "2345"), ("ticket", "1123"), ("ref", "x2yz")],
)
def test_a_typed_id_is_not_taken_for_a_position(read, write, column, values):
    rows = [f"{value},some text {n},a;b" for n, value in enumerate(values)]
    data = read(rows, f"{column},text,tags", text="text")
    typed = write("d.csv", "id,label,action,decision\n2,new,add,accept\n")
    try:
        assert rows_given("new", data, typed) == [values.index("2")]
    except InputError as refusal:
        assert f"--id {column}" in str(refusal)  # noqa: PT017
        both = write("d.csv", "id,row,label,action,decision\n2,2,new,add,accept\n")
        assert rows_given("new", data, both) == [2]


def test_a_copied_line_with_another_position_is_refused(read):
    data = read(["one text,a;b", "another text,a"], "text,tags")
    with pytest.raises(InputError, match="empty the key"):
        tagmend.fix(data, decided(data, (0, "new", True)).with_columns(id=pl.lit("1")))


TWO_COLUMNS = "id,text,tags,categories"
ROWS = [f"{n},text number {n},a;b,x|{'yz'[n % 2]}" for n in range(8)]


def test_fix_reads_the_column_that_was_audited(read, write, tmp_path, capsys):
    data = read(ROWS, TWO_COLUMNS, labels="categories")
    answers = write("d.csv", to_csv(decided(data, (0, "z", True))))
    fix = ["fix", str(tmp_path / "data.csv"), "--decisions", str(answers), "--in-place"]
    assert main([*fix, "--labels", "tags"]) == 2
    assert "--labels categories" in capsys.readouterr().err
    with pytest.raises(InputError, match="about the tags in 'categories'"):
        tagmend.fix(read(ROWS, TWO_COLUMNS), answers)
    assert main(fix) == 0
    assert "--labels categories" in capsys.readouterr().err
    assert (tmp_path / "data.csv").read_text().splitlines()[1] == "0,text number 0,a;b,x|y|z"


def test_another_separator_is_asked_for(read, write, tmp_path, capsys):
    answers = write("d.csv", to_csv(decided(read(month(1)), (1, "c", True))))
    read([row.replace(";", "|") for row in month(1)])
    fix = ["fix", str(tmp_path / "data.csv"), "--decisions", str(answers), "--in-place"]
    assert main(fix) == 2
    assert "hold '|'" in capsys.readouterr().err
    assert main([*fix, "--separator", "|"]) == 0
    assert ",a|b|c\n" in (tmp_path / "data.csv").read_text()


def test_an_older_list_shows_its_column_by_its_tags(read):
    data = read(ROWS, TWO_COLUMNS, labels="categories", text="text")
    answers = decided(data, (0, "z", True)).with_columns(format=pl.lit("tagmend-2"))
    with pytest.raises(InputError, match="--labels categories"):
        tagmend.fix(read(ROWS, TWO_COLUMNS, text="text"), answers)
    assert tagmend.fix(data, answers).added == 1


def test_answers_on_a_column_that_is_gone_are_refused(read):
    data = read(ROWS, TWO_COLUMNS, labels="categories", text="text")
    answers = decided(data, *[(row, "new", True) for row in range(4)])
    later = read([row.rpartition(",")[0] for row in ROWS])
    with pytest.raises(InputError, match="about other tags, such as 'x', 'y'"):
        tagmend.fix(later, answers)


def test_a_checked_row_is_found_after_an_edit(read):
    rows = month(1)
    sample = tagmend.sample_to_check(read(rows), 5).with_columns(true_tags=pl.lit("b"))
    later = read(["!,".join(row.rsplit(",", 1)) for row in reversed(rows)])
    found, _ = read_checked(later, sample)
    assert [later.ids[row] for row in found] == sample["id"].to_list()
    assert tags_of(later)[found[0]] == sample["tags"][0].split("; ")


@pytest.mark.parametrize("line", [0, 1])
def test_a_git_conflict_is_called_one(read, write, line):
    lines = ["id,label,action,decision", "1,b,add,accept", "=======", ">>>>>>> theirs"]
    lines.insert(line, "<<<<<<< HEAD")
    with pytest.raises(InputError, match=f"line {line + 1}: .* git conflict"):
        tagmend.fix(read(month(1)), write("d.csv", "\n".join(lines)))
