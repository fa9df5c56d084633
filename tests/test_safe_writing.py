"""What is written is as private as its input, and replaces only what it may."""

import ntpath
import os
import random
import stat
import subprocess
from pathlib import Path

import pytest

import tagmend
from tagmend import InputError, storage
from tagmend.data.access import access_of
from tagmend.mending import unified_diff as diffing
from tagmend.sources.folders.copying import check_copy_target

ADD = "id,label,action,decision\n{},{},add,accept\n"
pytestmark = pytest.mark.filterwarnings("ignore:The decisions bring in")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def make_site(folder, words="Some words"):
    (folder / "inner").mkdir(parents=True)
    for name in ("p0.md", "p1.md", "inner/p2.md"):
        (folder / name).write_text(f"---\ntitle: {name}\ntags: [ops, web]\n---\n{words} {name}\n")
    return folder


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path / "site")


@pytest.fixture
def mend(site, write):
    def mend(tag="cloud", **target):
        decisions = write("d.csv", ADD.format("p0.md", tag))
        return tagmend.fix(tagmend.read(site), decisions, **target)

    return mend


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("own", [0o600, 0o640, 0o644])
@pytest.mark.parametrize("is_there", [False, True])
def test_a_mended_file_is_as_private_as_its_input(own, is_there, write, tmp_path):
    source = write("t.csv", "id,text,tags\n1,some words,a;b\n2,other words,b\n")
    source.chmod(own)
    out = write("out.csv", "earlier") if is_there else tmp_path / "out.csv"
    tagmend.fix(tagmend.read(source), write("d.csv", ADD.format(2, "a")), out=out)
    assert mode(out) == own


def test_a_copied_folder_keeps_the_permissions_of_its_files_and_folders(site, mend, tmp_path):
    modes = {"p0.md": 0o600, "p1.md": 0o640, "inner": 0o700, "inner/p2.md": 0o644, "": 0o750}
    for name, own in modes.items():
        (site / name).chmod(own)
    mend(out=tmp_path / "copy")
    assert {name: mode(tmp_path / "copy" / name) for name in modes} == modes


def test_what_leaves_a_closed_folder_is_closed(tmp_path, write):
    (tmp_path / "closed").mkdir(0o700)
    site = make_site(tmp_path / "closed/site")
    data = tagmend.read(site)
    for out in ("closed/copy", "copy"):
        tagmend.fix(data, write("d.csv", ADD.format("p0.md", "cloud")), out=tmp_path / out)
        storage.write_file(tmp_path / f"{out}.txt", b"", access_of(data))
    names = ("closed/copy", "closed/copy.txt", "copy", "copy.txt")
    assert [mode(tmp_path / name) for name in names] == [0o755, 0o644, 0o700, 0o600]


def test_no_temporary_file_is_more_readable_than_its_target(tmp_path, write, monkeypatch):
    targets = [write("a", "old"), write("b", "old")]
    for path in targets:
        path.chmod(0o600)
    seen = []

    def chunks():
        seen.extend(map(mode, tmp_path.glob(".*.tmp")))
        yield b"new"

    storage.write_files({path: chunks() for path in targets}, storage.PUBLIC)
    assert set(seen) == {0o600}


@as_root
def test_an_output_for_one_group_goes_to_that_group(write, tmp_path):
    one, other = write("a", ""), write("b", "")
    for path, group in ((one, 4321), (other, 4322)):
        os.chown(path, -1, group)
        path.chmod(0o640)
    storage.write_file(tmp_path / "one", b"", storage.Access.of([one]))
    storage.write_file(tmp_path / "both", b"", storage.Access.of([one, other]))
    assert ((tmp_path / "one").stat().st_gid, mode(tmp_path / "one")) == (4321, 0o640)
    assert mode(tmp_path / "both") == 0o600


@as_root
def test_in_place_keeps_the_owner(site, mend):
    page = site / "p0.md"
    os.chown(page, 1234, 4321)
    page.chmod(0o640)
    os.utime(page, (0, 0))
    mend(in_place=True)
    status = page.stat()
    assert (status.st_uid, status.st_gid, mode(page)) == (1234, 4321, 0o640)
    assert status.st_mtime > 0  # A site's generator must see that the page has changed.


@as_root
def test_in_place_stops_where_the_owner_would_change(site, mend, monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    os.chown(site / "p0.md", 1234, -1)
    monkeypatch.setattr(os, "chown", refuse)
    with pytest.raises(InputError, match=r"p0\.md has an owner"):
        mend(in_place=True)
    assert "cloud" not in (site / "p0.md").read_text()


def test_in_place_keeps_extended_attributes(site, mend):
    try:
        os.setxattr(site / "p0.md", "user.colour", b"red")
    except (AttributeError, OSError):
        pytest.skip("this system has no extended attributes")
    mend(in_place=True)
    assert os.getxattr(site / "p0.md", "user.colour") == b"red"


@pytest.mark.parametrize("problem", ["is read-only", "has a hard link"])
def test_in_place_refuses_by_name(problem, site, mend, tmp_path):
    if problem == "is read-only":
        (site / "p0.md").chmod(0o444)
    else:
        os.link(site / "p0.md", tmp_path / "linked.md")
    with pytest.raises(InputError, match=rf"p0\.md {problem}"):
        mend(in_place=True)
    assert "cloud" not in (site / "p0.md").read_text()


@pytest.mark.parametrize("words", ["Einige Worte", "Some words"], ids=["translation", "backup"])
def test_a_folder_with_the_same_names_is_not_replaced(words, mend, tmp_path):
    other = make_site(tmp_path / "other", words)
    before = (other / "p0.md").read_text()
    with pytest.raises(InputError, match="holds other files"):
        mend(out=other)
    assert (other / "p0.md").read_text() == before


def test_an_earlier_copy_is_replaced_until_somebody_edits_it(mend, tmp_path):
    copy = tmp_path / "copy"
    mend(out=copy)
    (copy / ".DS_Store").touch()
    mend("other", out=copy)
    assert "other" in (copy / "p0.md").read_text()
    (copy / "p1.md").write_text("My own words")
    with pytest.raises(InputError, match=r"p1\.md has changed since tagmend wrote it"):
        mend(out=copy)
    assert (copy / "p1.md").read_text() == "My own words"


def test_a_copy_may_be_on_another_drive(site, tmp_path, monkeypatch):
    def across_drives(path, start=None):
        return ntpath.relpath("D:\\copy", "C:\\site")

    table = tagmend.read(site)._source.table
    with monkeypatch.context() as patched:
        patched.setattr(os.path, "relpath", across_drives)
        assert check_copy_target(table, tmp_path / "copy") is None


@pytest.mark.parametrize("window", [4, 16, 2000])
def test_git_applies_every_diff(window, tmp_path, monkeypatch):
    monkeypatch.setattr(diffing, "_WINDOW", window)
    rng, patch, wanted = random.Random(window), b"", {}
    for number in range(60):
        lines = [b"%d\n" % rng.randrange(rng.choice([3, 99])) for _ in range(rng.randrange(1, 60))]
        before = b"".join(lines)[: rng.choice([None, -1])]
        for _ in range(rng.randrange(8)):
            start = rng.randrange(len(lines) + 1)
            lines[start : start + rng.randrange(4)] = [b"new\n"] * rng.choice([0, 1, 2, 20])
        name = Path(f"{number}.txt")
        wanted[name] = b"".join(lines)[: rng.choice([None, -1])] or b"x"
        (tmp_path / name).write_bytes(before)
        patch += b"".join(diffing.unified_diff(name, before, wanted[name]))
    subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, check=True)
    assert {name: (tmp_path / name).read_bytes() for name in wanted} == wanted


def test_a_long_diff_holds_the_changed_lines_alone():
    old = [b"row %d\n" % number for number in range(50_000)]
    new = [line + b"tag\n" if number % 10 == 0 else line for number, line in enumerate(old)]
    lines = list(diffing.unified_diff(Path("t"), b"".join(old), b"".join(new)))[2:]
    assert [line for line in lines if line[:1] in b"+-"] == [b"+tag\n"] * 5000
