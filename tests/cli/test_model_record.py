"""A model brings along how its data was read, its rules, and who may read it."""

import json
import shutil
import stat
import subprocess
import sys

import pytest

import tagmend
from tagmend.cli import main

TOPICS = {
    "billing": "invoice charged payment card receipt",
    "shipping": "parcel courier tracking delivery late",
    "login": "password account locked reset code",
}


def text_of(number, *topics):
    words = [word for topic in topics for word in TOPICS[topic].split()]
    return (
        " ".join(word for place, word in enumerate(words) if (number + place) % 4) + f" n{number}"
    )


def page(text, keys):
    return f"---\ntitle: A note\n{keys}---\n{text}\n"


def run(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """`pages` is a model of a site's categories, and `table` one of tags with spaces between."""
    top = tmp_path_factory.mktemp("trained")
    (top / "site").mkdir()
    lines = ["id,text,tags"]
    for number in range(60):
        topics = [list(TOPICS)[number % 3]]
        keys = f"tags: [t{number % 2}]\ncategories: [{topics[0]}]\n"
        (top / f"site/{number}.md").write_text(page(text_of(number, *topics), keys))
        topics += ["shipping"] if number % 6 == 0 else []
        typed = " ".join(topics).replace("login", "signin" if number % 2 else "login")
        lines.append(f"r{number},{text_of(number, *topics)},{typed}")
    (top / "table.csv").write_text("\n".join(lines) + "\n")
    (top / "rules.txt").write_text("signin becomes login\nlogin implies account\n")
    by_category = ["--labels", "categories", "--untagged", "unknown"]
    assert main(["train", str(top / "site"), *by_category, "--out", str(top / "pages")]) == 0
    ruled = ["--rules", str(top / "rules.txt"), "--out", str(top / "table")]
    assert main(["train", str(top / "table.csv"), *ruled]) == 0
    (top / "rules.txt").unlink()
    return top


def test_a_check_reads_the_key_of_the_training(trained, tmp_path, capsys):
    keys = "tags: [t0]\ncategories: [shiping]\n"
    (tmp_path / "a.md").write_text(page(text_of(1, "shipping"), keys))
    (tmp_path / "waiting.md").write_text(page(text_of(2, "billing"), "tags: [t0]\n"))
    status, out, err = run(capsys, "check", trained / "pages", tmp_path)
    assert (status, "replace 'shiping' with 'shipping'" in out) == (1, True)
    assert "waiting.md" not in out
    assert "--labels categories" in err
    assert tagmend.check(trained / "pages", tmp_path).summary()["rows_failed"] == 1


def test_a_check_splits_cells_as_the_training_did(trained, tmp_path, capsys):
    text = text_of(1, "billing", "shipping")
    (tmp_path / "new.csv").write_text(f"id,text,tags\nn,{text},billing shipping\n")
    assert run(capsys, "check", trained / "table", tmp_path / "new.csv")[0] == 0


def test_every_command_follows_the_rules_of_the_training(trained, tmp_path, capsys):
    model = trained / "table"
    new = tmp_path / "new.csv"
    new.write_text(f"id,text,tags\nn,{text_of(1, 'login')},signin\n")
    status, out, err = run(capsys, "check", model, new)
    assert (status, "'signin' becomes 'login'" in out) == (1, True)
    assert "Following the rules" in err
    assert sorted(json.loads(run(capsys, "predict", model, new)[1])["tags"]) == ["account", "login"]
    assert json.loads(run(capsys, "evaluate", model, new, "--json")[1])["micro_f1"] == 1
    (tmp_path / "other.txt").write_text("# no rules\n")
    loaded = tagmend.load(model)
    assert tagmend.predict(loaded, [text_of(1, "login")], rules=tmp_path / "other.txt") == [
        ["login"]
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_model_and_its_predictions_are_as_private_as_the_data(trained, tmp_path, capsys):
    data = shutil.copy(trained / "table.csv", tmp_path / "private.csv")
    data.chmod(0o600)
    assert "holds words of the texts" in run(capsys, "train", data, "--out", tmp_path / "m")[1]
    tagmend.load(tmp_path / "m").save(tmp_path / "copy")
    run(capsys, "predict", trained / "table", data, "--out", tmp_path / "tags.csv")
    run(capsys, "check", trained / "table", data, "--out", tmp_path / "found")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == 8
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such names")
@pytest.mark.parametrize("keys", ["categories: [shiping]\n", "categories: [oops\n"])
@pytest.mark.parametrize("flags", [[], ["--github"]])
def test_a_files_name_stays_on_its_line(trained, tmp_path, capsys, keys, flags):
    (tmp_path / "a\x1b[2J\n::notice::b.md").write_text(page(text_of(1, "shipping"), keys))
    (tmp_path / "c.md").write_text(page(text_of(2, "billing"), "categories: [billing]\n"))
    status, out, err = run(capsys, "check", trained / "pages", tmp_path, *flags)
    assert status
    assert "a\\x1b[2J\\n" in out + err
    assert "\x1b" not in out + err
    assert not any(line.strip().startswith("::notice") for line in (out + err).splitlines())


def test_predict_tags_the_untagged_rows_of_a_table(trained, tmp_path, capsys):
    both = text_of(1, "billing", "shipping")
    before = f'id,text,tags,x\r\na,{both},,"1"\r\nb,{both},login,2\r\nc,zzz,,3\r\n'
    data = tmp_path / "new.csv"
    data.write_bytes(before.encode())
    assert run(capsys, "predict", trained / "table", data, "--in-place")[0] == 0
    assert data.read_bytes().decode() == before.replace(',,"1"', ',billing shipping,"1"')


def test_the_diff_for_pages_that_all_lack_the_key_applies(trained, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new").mkdir()
    before = page(text_of(1, "shipping"), "tags: [t0]\n")
    (tmp_path / "new/a.md").write_text(before)
    status, out, _ = run(capsys, "predict", trained / "pages", "new", "--diff")
    assert (status, (tmp_path / "new/a.md").read_text()) == (0, before)
    subprocess.run(["git", "apply"], input=out.encode(), check=True)
    assert tagmend.read("new", labels="categories").label_names == ["shipping"]
    assert tagmend.read("new", labels="tags").label_names == ["t0"]
    assert run(capsys, "predict", trained / "pages", "new", "--diff")[1] == ""
