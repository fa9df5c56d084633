"""The docs' examples run, and their links lead somewhere."""

import re
import shlex
import shutil
from importlib.util import find_spec

import pytest

import tagmend
from docs.reference import commands, surface
from tagmend.cli import main
from tagmend.encoders.embedding import Embedding
from tagmend.errors import InputError
from tagmend.evidence import registry
from tests.samples import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), EXAMPLES / "README.md"]
# Blocks of the other kinds are data, output, or commands that need files from elsewhere.
RUN, SHOWN = {"sh", "python"}, {"console", "text", "csv", "json", "toml", "yaml"}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL)


def lines(block):
    return [line.strip().removeprefix("$ ") for line in block.replace("\\\n", " ").splitlines()]


def examples(page):
    """In their order: each block of Python, and the arguments of each tagmend command."""
    found = []
    for language, block in blocks(page):
        if language == "python":
            found.append(block)
        elif language == "sh":
            ours = [line for line in lines(block) if line.startswith("tagmend ")]
            found += [shlex.split(line, comments=True)[1:] for line in ours]
    return found


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(example, names)
            continue
        if "minilm" in example:
            try:
                Embedding.of("minilm")
            except InputError as error:
                if "can't be fetched" in str(error):
                    pytest.skip("the model hub can't be reached")
        capsys.readouterr()
        assert main(example) == 0, example
        # The terminal escapes line breaks in users' texts, and the examples have none.
        assert "\\n" not in "".join(capsys.readouterr()), example


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_examples_use_only_what_exists_and_is_promised(page):
    """Also those that can't be run."""
    options = {
        command: {"--help", "--help-all", *(name for option in found for name in option.names)}
        for command, found in commands.options().items()
    }
    for language, block in blocks(page):
        assert language in RUN | SHOWN, f"A block of {language!r} would never be run."
        for line in lines(block):
            if typed := re.search(r"(?:^|-m )tagmend (\w+)(.*)", line):
                assert set(re.findall(r" (--[\w-]+)", typed[2])) <= options[typed[1]], line
            if typed := re.match(r"python -m ([\w.]+)", line):
                assert find_spec(typed[1]), line
            is_for_users = page.parent.name != "development"
            if is_for_users and (typed := re.match(r"(?:from|import) (tagmend[\w.]*)", line)):
                assert typed[1] in [module.__name__ for module in surface.modules()], line


def test_the_example_of_a_source_takes_part_in_an_audit(monkeypatch):
    names, data = {}, tagmend.read(EXAMPLES / "tickets.csv")
    exec(examples(ROOT / "docs/development/extending.md")[0], names)
    before = tagmend.audit(data, cache=False).scores
    monkeypatch.setattr(registry, "SOURCES", [*registry.SOURCES, names["Centroids"]])
    assert abs(tagmend.audit(data, cache=False).scores - before).max() > 0.01


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                f"{path}#{anchor}"
            )


def test_the_index_lists_every_page():
    index = ROOT / "docs/index.md"
    linked = re.findall(r"\]\((\w[^)#]+\.md)\)", index.read_text("utf-8"))
    assert {index, *(index.parent / name for name in linked)} == set(index.parent.rglob("*.md"))


def test_the_benchmarks_name_only_pages_that_exist():
    code = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("benchmarks/**/*.py"))
    named = set(re.findall(r'benchmarks(?:/|" / ")([\w-]+\.md)', code))
    assert "speed.md" in named
    assert named <= {page.name for page in (ROOT / "docs" / "benchmarks").iterdir()}
