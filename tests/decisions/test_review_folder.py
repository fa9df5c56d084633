"""A review's journal and its decisions.csv, through kills, spreadsheets and mended data."""

import shutil
import stat

import pytest

import tagmend
from tagmend import InputError, TagmendWarning
from tagmend.auditing.reviewing.review import session_of
from tagmend.cli import main
from tagmend.decisions.review_folder import reading_options
from tagmend.server.review.mended_copy import MendedCopy
from tagmend.sources.reading import read_with

pytestmark = pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "t.csv"
    rows = [f"{n},{['late parcel', 'app crash'][n % 2]} {n},{'ab'[n % 2]};c,x" for n in range(30)]
    path.write_text("\n".join(["id,text,tags,categories", *rows]) + "\n")
    path.chmod(0o600)
    return tagmend.read(path), tagmend.audit(path, cache=False)


@pytest.fixture
def start(small, tmp_path):
    return lambda: session_of(small[1].review(tmp_path))


def answer(session, row, has_tag, **more):
    session.record("ann", "answer", "", session.entries("ann", [(row, "b", has_tag)]), **more)


def answered(session, row, has_tag):
    """The decisions.csv that has the answer."""
    answer(session, row, has_tag)
    session.export(session.standing())
    return (session.folder / "decisions.csv").read_text()


def standing(session):
    return {row: fact.has_tag for (row, _), fact in session.standing().answers.agreed.items()}


@pytest.mark.parametrize("is_undone", [False, True])
def test_a_stale_spreadsheet_reverts_no_answer(small, start, tmp_path, is_undone):
    session = start()
    stale = answered(session, 0, True) + ",2,b,add,,accept,,,,,,bob,,\n"
    if is_undone:
        session.undo("ann")
    else:
        answer(session, 0, False)
    (tmp_path / "decisions.csv").write_text(stale)
    with pytest.raises(InputError, match="line 2 is older than its review"):
        tagmend.fix(small[0], tmp_path / "decisions.csv")
    with pytest.warns(TagmendWarning, match="line 2: left out 1 answer"):
        assert standing(start()) == ({2: True} if is_undone else {0: False, 2: True})


def test_a_decision_that_is_typed_over_counts_once(start, tmp_path):
    session = start()
    answered(session, 0, True)
    edited = answered(session, 0, False).replace("reject", "accept")
    (tmp_path / "decisions.csv").write_text(edited)
    session = start()
    assert standing(session) == {0: True}
    answered(session, 0, False)
    (tmp_path / "decisions.csv").write_text(edited + "\n")
    assert standing(start()) == {0: False}


def test_fix_refuses_a_file_that_lags_its_review(small, start, tmp_path):
    session = start()
    answered(session, 0, True)
    answer(session, 2, True)
    with pytest.raises(InputError, match="lacks 1 answer of its review"):
        tagmend.fix(small[0], tmp_path / "decisions.csv")
    start()
    assert tagmend.fix(small[0], tmp_path / "decisions.csv").added == 2


def test_a_repeated_request_is_applied_once(start):
    session = start()
    answer(session, 0, True)
    for one in (session, start()):
        answer(one, 2, True, request="first")
    assert session.version == 2
    assert session.undo("ann", "second")
    assert not session.undo("ann", "second")
    assert standing(session) == {0: True}
    assert not session.steps_after(1)


def test_a_review_knows_how_its_data_was_read(small, start, tmp_path):
    session = start()
    assert reading_options({}, None, tmp_path) == {}  # No answer depends on it yet.
    answered(session, 0, True)
    path = small[0].summary()["file"]["path"]
    with pytest.raises(InputError, match="--labels tags"):
        read_with(path, reading_options({"labels": ["categories"]}, None, tmp_path))
    other = tagmend.audit(tagmend.read(path, labels="categories", text="text"), cache=False)
    with pytest.raises(InputError, match="about the tags in 'tags'"):
        other.review(tmp_path)


def test_a_reviews_rules_come_with_its_decisions(small, start, tmp_path, capsys):
    answered(start(), 0, True)
    (tmp_path / "tag-rules.txt").write_text("c becomes d")
    data = small[0].summary()["file"]["path"]
    assert main(["fix", data, "--decisions", str(tmp_path / "decisions.csv"), "--dry-run"]) == 0
    printed = capsys.readouterr()
    assert "tag-rules.txt" in printed.err
    assert "renamed 30" in printed.out


def test_a_review_is_as_private_as_its_data(start, tmp_path):
    answered(start(), 0, True)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


def test_an_undone_answer_is_about_the_data_as_mended(small, start, tmp_path):
    session = start()
    answered(session, 0, True)
    answered(session, 2, True)
    tagmend.fix(small[0], tmp_path / "decisions.csv", out=tmp_path / "mended.csv")
    session = session_of(tagmend.audit(tmp_path / "mended.csv", cache=False).review(tmp_path))
    session.undo("ann")
    now = session.standing()
    assert [fact.decision for fact in now.answers.agreed.values()] == ["accept"]
    assert now.suggestions(now.positions([(2, "b")])).table["action"].to_list() == ["remove"]


@pytest.mark.parametrize("is_folder", [False, True])
def test_an_edited_copy_is_set_aside(small, start, tmp_path, tmp_path_factory, is_folder):
    data, target = small[0], tmp_path / "t.mended.csv"
    edited = target
    if is_folder:
        shards = tmp_path_factory.mktemp("shards")
        shutil.copy(data.summary()["file"]["path"], shards)
        data, target = tagmend.read(shards), tmp_path / "mended"
        edited = target / "t.csv"
    session = start()
    for row in (0, 2):
        answer(session, row, True)
        assert MendedCopy(data, target, {}).save(session.standing(), auto=False) is None
    saved = edited.read_text()
    edited.write_text("by hand")
    kept = MendedCopy(data, target, {}).save(session.standing(), auto=False)
    assert (kept / "t.csv" if is_folder else kept).read_text() == "by hand"
    assert edited.read_text() == saved
