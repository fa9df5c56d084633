import csv
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.samples import ROOT

PARCEL = "My parcel hasn't arrived and the tracking page shows nothing."
SLOW = "The pages load very slowly and uploads crawl."


def git(*arguments, status=0, cwd=None):
    done = subprocess.run(["git", *arguments], capture_output=True, text=True, cwd=cwd, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def commit(cwd=None):
    git("add", "--all", cwd=cwd)
    git("commit", "--message", "More", cwd=cwd)


def page(name, text, *tags):
    path, items = Path("content", name), "".join(f"  - {tag}\n" for tag in tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"---\ntitle: Hello\n{'tags:' * bool(tags)}\n{items}---\n{text}\n")


def failed_pages(output):
    return sorted({place.rpartition(":")[0] for place in failed(output)})


def failed(output):
    return sorted(set(re.findall(r"^(\S+): error: ", output, re.MULTILINE)))


@pytest.fixture(autouse=True)
def repository(run, tickets_audit, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "A")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "a@example.org")
    git("init", "--initial-branch", "main")
    tickets_audit.model.save("model")


def test_the_exit_status_tells_passed_from_failed_from_bad_input(run):
    assert "200 rows passed" in run("check model tickets_test.csv").out
    assert "of 500 rows failed" in run("check model tickets.csv", 1).out
    run("check model tickets.csv --threshold 1")
    Path("other.csv").write_text("text,tags\n" + "".join(f"{SLOW},tag{k}\n" for k in range(10)))
    for options, message in {
        "other.csv": "none of the model's tags",
        "absent.csv": "absent.csv",
        "tickets.csv --threshold 80": "from 0 to 1",
        "tickets.csv --github --json": "Choose one",
        "tickets.csv --since nowhere": "fetch-depth",
        "tickets.csv --since=--output=x": "has no commit",
        "tickets.csv --out model/out": "nothing but the model",
    }.items():
        assert message in run(f"check model {options}", 2).err
    shutil.rmtree(".git")
    assert "no git repository" in run("check model tickets.csv --staged", 2).err
    shutil.copytree(ROOT / "tests/stored/v1/text-model", "old")
    assert "old was saved by an earlier tagmend" in run("check old tickets.csv", 2).err


def test_the_list_is_decided_and_then_serves_check_and_fix(run):
    Path("new.csv").write_text(f"id,text,tags\na,{SLOW},refund\nb,{PARCEL},shiping\n")
    printed = json.loads(run("check model new.csv --threshold 0.5 --out found --json", 1).out)
    assert [line["id"] for line in printed["suggestions"]] == ["b", "b", "a", "a"]
    assert json.loads(Path("found/summary.json").read_text()).items() <= printed.items()
    run("fix new.csv --decisions found/suggestions.csv --auto --out same.csv")
    assert Path("same.csv").read_bytes() == Path("new.csv").read_bytes()

    lines = list(csv.DictReader(Path("found/suggestions.csv").read_text("utf-8-sig").splitlines()))
    with Path("found/suggestions.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, lines[0])
        writer.writeheader()
        writer.writerows(x | {"decision": "reject" if x["id"] == "a" else "accept"} for x in lines)
    run("fix new.csv --decisions found/suggestions.csv --in-place")
    assert Path("new.csv").read_text().endswith(f"refund\nb,{PARCEL},shipping\n")
    run("check model new.csv", 1)
    for _ in range(2):  # The list that replaces the decided one still holds the decisions.
        run("check model new.csv --decisions found/suggestions.csv --out found")


def test_since_checks_the_pages_that_a_branch_has_added_or_changed(run):
    for name in ("old.md", "edited.md", "on main.md", "deleted.md"):
        page(name, SLOW, "refund")
    commit()
    assert "nothing to check" in run("check model content --since HEAD").out
    git("branch", "topic")
    page("on main.md", SLOW, "performance")
    commit()
    git("switch", "topic")
    page("edited.md", f"{SLOW} Help!", "refund")
    Path("content/deleted.md").unlink()
    commit()
    page("süd/untracked.md", SLOW, "refund")
    page("right.md", PARCEL, "shipping")
    for data in ("content", "'content/**/*.md'"):
        output = run(f"check model {data} --since main", 1).out
        assert failed_pages(output) == ["content/edited.md", "content/süd/untracked.md"]
        assert "2 of 3 new or changed rows failed" in output
    run("check model content --staged")
    git("add", "content/süd")
    assert failed_pages(run("check model content --staged", 1).out) == ["content/süd/untracked.md"]


@pytest.mark.parametrize("data", ["rows/a.csv", "rows", "'rows/*.csv'"])
def test_since_checks_a_tables_new_and_changed_rows_wherever_they_have_moved(run, data):
    Path("rows").mkdir()
    Path("rows/a.csv").write_text(f"text,tags\n{SLOW},refund\n{PARCEL},shipping\n")
    Path("rows/b.csv").write_text(f"text,tags\nHi. {SLOW},refund\n")
    assert "rows/a.csv:2" in failed(run(f"check model {data} --since HEAD", 1).out)
    commit()
    rows = f"{PARCEL},login\n{SLOW},refund\nOh. {SLOW},refund\n{SLOW},refund\n"
    Path("rows/a.csv").write_text(f"text,tags\n{rows}")
    output = run(f"check model {data} --since HEAD", 1).out
    assert failed(output) == ["rows/a.csv:2", "rows/a.csv:4", "rows/a.csv:5"]


def test_annotations_stand_on_the_tags_line_and_keep_users_text_as_text(run, monkeypatch):
    page("a, b.md", PARCEL, "shipping", '"50%\\n::error::made up"')
    page("wrong.md", SLOW, "performance", "billing", "refund")
    page("lacking.md", f"{PARCEL} {SLOW}", "shipping")
    monkeypatch.chdir("content")
    output = run("check ../model . --github --threshold 0.4 --new-tags", 1).out
    found = [
        re.fullmatch(r"::(\w+) file=(.*),line=(\d+),title=([^:,]*)::.+", line)
        for line in output.splitlines()
        if line.lstrip().startswith("::")
    ]
    assert sorted((one[2], one[3], one[1], one[4].split("%2C")[0]) for one in found) == [
        ("content/a%2C b.md", "5", "warning", r"new tag '50%25\n%3A%3Aerror%3A%3Amade up'"),
        ("content/lacking.md", "3", "error", "add 'performance'"),
        ("content/wrong.md", "5", "error", "remove 'billing'"),
        ("content/wrong.md", "6", "error", "remove 'refund'"),
    ]


def test_a_row_of_a_table_is_found_after_cells_of_several_lines(run):
    Path("new.csv").write_text(f'text,tags\n"Hello,\n\n{PARCEL}",shipping\n{SLOW},refund\n')
    assert "::error file=new.csv,line=5," in run("check model new.csv --github", 1).out


def test_pages_of_which_none_has_tags_yet_can_be_checked(run):
    page("new.md", PARCEL)
    Path("empty.md").write_text(f"---\ntags: []\n---\n{PARCEL}")
    for data in ("content", "content/new.md", "empty.md"):
        assert ": error: add 'shipping'" in run(f"check model {data}", 1).out
        run(f"check model {data} --untagged unknown")


def test_the_documented_workflow_fails_a_pull_request_with_a_wrong_tag(run):
    guide = (ROOT / "docs/guides/check.md").read_text("utf-8")
    workflow = yaml.safe_load(re.search(r"```yaml\n(name: .*?)```", guide, re.DOTALL)[1])
    page("old.md", SLOW, "refund")
    shutil.move("model", "tag-model")
    commit()
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    page("new.md", SLOW, "refund")
    commit()
    command = workflow["jobs"]["tags"]["steps"][-1]["run"].replace("$GITHUB_BASE_REF", "main")
    output = run(command.removeprefix("tagmend "), 1).out
    assert set(re.findall(r"::error file=(\S+),line=[34],", output)) == {"content/new.md"}


@pytest.mark.slow
def test_the_pre_commit_hook_stops_a_commit(tmp_path_factory, monkeypatch):
    """The hook's own definition, but run by this tagmend, so that nothing is downloaded."""
    hooks = tmp_path_factory.mktemp("hooks")
    definition = shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
    git("init", cwd=hooks)
    commit(hooks)
    [hook] = yaml.safe_load(Path(definition).read_text())
    used = {"id": hook["id"], "args": ["model", "content"], "language": "system"}
    source = {"repo": str(hooks), "rev": git("rev-parse", "HEAD", cwd=hooks).strip()}
    config = {"repos": [source | {"hooks": [used]}]}
    Path(".pre-commit-config.yaml").write_text(yaml.safe_dump(config))
    page("old.md", SLOW, "refund")
    commit()
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path_factory.mktemp("pre-commit")))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], check=True)

    page("draft.md", SLOW, "login")
    page("new.md", PARCEL, "login")
    git("add", "content/new.md")
    page("new.md", PARCEL, "shipping")  # Only what is staged counts.
    assert failed_pages(git("commit", "--message", "New", status=1)) == ["content/new.md"]
    assert "Passed" in git("commit", "--all", "--message", "New")

    def pre_commit(*options):
        command = [sys.executable, "-m", "pre_commit", "run", *options]
        return failed_pages(
            subprocess.run(command, capture_output=True, text=True, check=False).stdout
        )

    page("later.md", PARCEL, "login")
    Path("--json").write_text("A file with the name of an option.")
    git("add", "--", "content/later.md", "--json")
    assert pre_commit("--all-files") == ["content/later.md", "content/old.md"]
    git("commit", "--no-verify", "--message", "Later")
    assert pre_commit("--from-ref", "HEAD~2", "--to-ref", "HEAD") == ["content/later.md"]


def test_staged_reads_the_index_and_not_the_work_tree(run):
    page("old.md", SLOW, "refund")
    commit()
    page("typo.md", PARCEL, "shiping")
    page("deleted.md", PARCEL, "shiping")
    page("good.md", PARCEL, "shipping")
    git("add", "content")
    page("typo.md", PARCEL, "shipping")
    Path("content/deleted.md").unlink()
    Path("content/good.md").write_text("---\ntags: [half typed\n---\n")
    page("old.md", SLOW, "login")
    for folder in ("content", Path("content").absolute()):
        output = run(f"check model {folder} --staged", 1).out
        assert failed_pages(output) == ["content/deleted.md", "content/typo.md"]


def test_staged_reads_a_table_from_the_index(run):
    table = Path("rows.csv")
    old = f'text,tags\n"{SLOW}",refund\n'
    table.write_text(old)
    commit()
    table.write_text(f'{old}"{PARCEL}",shiping\n')
    git("add", "rows.csv")
    table.write_text(f'{old}"{PARCEL}",shipping\n')
    assert failed(run("check model rows.csv --staged", 1).out) == ["rows.csv:3"]


def test_a_shallow_clone_never_compares_with_the_wrong_commit(run, monkeypatch):
    page("old.md", SLOW, "refund")
    commit()
    git("switch", "--create", "topic")
    page("new.md", PARCEL, "shipping")
    commit()
    git("switch", "main")
    page("old.md", SLOW, "performance")
    commit()
    git("switch", "--create", "merged")
    git("merge", "--no-edit", "topic")
    git("clone", "--depth=1", "--no-single-branch", Path.cwd().as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    assert "1 new or changed row passed" in run("check model content --since origin/main").out
    git("switch", "topic")
    assert "--unshallow" in run("check model content --since origin/main", 2).err


def test_a_name_that_git_composes_is_still_known_as_staged(run):
    """So it is on macOS, with core.precomposeUnicode."""
    page("cafe\u0301.md", PARCEL, "shiping")
    blob = git("hash-object", "-w", "content/cafe\u0301.md").strip()
    git("update-index", "--add", "--cacheinfo", f"100644,{blob},content/caf\u00e9.md")
    git("update-index", "--assume-unchanged", "content/caf\u00e9.md")
    assert "1 of 1 row failed" in run("check model content --staged", 1).out


def test_a_check_imports_nothing_slow():
    page("new.md", SLOW, "refund", "shiping")
    script = (
        "import sys; from tagmend.cli import main\n"
        "assert main(['check', 'model', 'content', '--since', 'HEAD']) == 1\n"
        "print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    imported = set(output.splitlines()[-1].split())
    assert "tagmend.checking.check" in imported
    assert not imported & {"sklearn", "scipy.optimize", "scipy.stats", "pandas", "jinja2", "torch"}
