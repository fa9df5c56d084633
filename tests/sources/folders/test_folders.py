import json
import os
import subprocess
import tarfile

import pytest

import tagmend
from tagmend.errors import InputError, TagmendWarning
from tagmend.sources.folders.markup import without_markup
from tagmend.sources.source import source_of
from tests.sources.folders.helpers import notes_of, page, retag, tags_of

TAGGED = page("tags: [a]")


def test_each_file_is_a_row_with_its_title_summary_and_body(folder):
    root = folder(
        {
            "b/post.mdx": page("by: [X, Y]\ndescription: A [link](x).\ntags: [b]", "# Hi *you*\n"),
            "a.md": "+++\ntitle = 'Z'\n[taxonomies]\ntags = ['a']\ncategories = ['c']\n+++\nWords",
            "c.yml": "name: N\ntags: [007, no, 1.10, null]\nrelease: {tag: v1}",
            "d.json": '{"title": "J", "id": 3, "file": "x.png", "tags": [1.10]}',
            "My note.md": "---\n\nOnly a rule above.\n\n---\n",
        }
    )
    data = tagmend.read(root)
    assert tags_of(data) == {
        "My note.md": set(),
        "a.md": {"a"},
        "b/post.mdx": {"b"},
        "c.yml": {"007", "no", "1.10"},
        "d.json": {"1.10"},
    }
    assert data.X == ["My note\nOnly a rule above.", "Z\nWords", "T\nA link.\nHi you", "N", "J"]


def test_files_that_give_no_row_are_counted(folder):
    root = folder(
        {
            "a.md": TAGGED,
            "b.md": TAGGED,
            "old.md": "---\nredirect: /a\n---\n",
            "empty.md": "",
            "README.md": "About this site.",
            "config.yml": "title: The site\ntaxonomies: {tag: tags}",
            "tsconfig.json": "// Not even JSON",
            "data.csv": "a,b\n1,2",
            "audit/summary.json": "{}",
            "audit/suggestions.csv": "",
            "tagmend.toml": "tags = ['a']",
        }
    )
    data = tagmend.read(root)
    assert data.ids == ["a.md", "b.md", "empty.md"]
    assert "1 file without text or tags: 'old.md'" in notes_of(data)
    assert "5 files of another kind: 'README.md', 'config.yml', 'data.csv'" in notes_of(data)


def test_the_files_are_those_that_git_would_add(folder):
    names = "a drafts/b keep.draft x.draft sub/c sub/own sub/deep/own top sub/top .h .git2/x local"
    root = folder(
        {f"content/{name}.md": TAGGED for name in names.split()}
        | {
            ".gitignore": "drafts/\n*.draft.md\n/content/top.md\n!\n",
            "content/.gitignore": "!keep.draft.md\r\n",
            "content/sub/.gitignore": "/own.md",
        }
    )
    git = ["git", "-C", root / "content", "-c", f"core.excludesFile={os.devnull}"]
    subprocess.run(["git", "init", "-q", root], check=True)
    (root / ".git/info").mkdir(exist_ok=True)
    (root / ".git/info/exclude").write_text("local.md")
    listed = subprocess.check_output([*git, "ls-files", "-o", "--exclude-standard"], text=True)
    expected = [name for name in listed.split() if "/." not in f"/{name}"]
    assert len(expected) == 5
    assert tagmend.read(root / "content").ids == expected
    assert tagmend.read(root / "content/**/*.md").ids == expected
    assert tagmend.read(root / "content/s*/*.md").ids == ["sub/c.md", "sub/top.md"]
    assert "what git ignores: 'drafts/'" in notes_of(tagmend.read(root / "content"))
    assert tagmend.read(root / "content/drafts").ids == ["b.md"]


@pytest.mark.parametrize(
    "rules",
    [
        "*\n!*/\n!*.md",
        "d/**\n!d/k.md",
        "d\n!d/k.md",
        "d/*\n!d/e",
        "**/e/\nk.md \n!/k.md",
        "e/*\n[a]*",
    ],
)
def test_without_a_repository_the_rules_mean_what_they_do_to_git(folder, rules):
    names = ["a.md", "k.md", "d/a.md", "d/k.md", "d/e/a.md", "d/e/k.md", "e/k.md", "z.md"]
    root = folder(dict.fromkeys(names, TAGGED) | {".gitignore": rules})
    without_git = tagmend.read(root).ids
    subprocess.run(["git", "init", "-q", root], check=True)
    listed = subprocess.check_output(["git", "-C", root, "ls-files", "-o", "--exclude-standard"])
    expected = [name for name in listed.decode().split() if name != ".gitignore"]
    assert without_git == tagmend.read(root).ids == expected
    subprocess.run(["git", "-C", root, "add", "-f", "."], check=True)
    assert tagmend.read(root).ids == sorted(names)


def test_a_file_named_like_the_key_is_no_file_of_tags(folder, monkeypatch):
    monkeypatch.chdir(folder({"a.md": TAGGED, "tags": "an editor's index"}))
    for path in (".", "*.md"):
        assert tags_of(tagmend.read(path, labels="tags")) == {"a.md": {"a"}}


def test_links_are_not_followed(folder):
    root, other = folder({"[x]/a.md": TAGGED}), folder({"b.md": TAGGED}, "other")
    (root / "[x]/b.md").symlink_to(other / "b.md")
    (root / "[x]/more").symlink_to(other)
    for path in (root / "[x]", root / "[x]/**/*.md"):
        data = tagmend.read(path)
        assert data.ids == ["a.md"]
        assert "symbolic links: 'b.md', 'more'" in notes_of(data)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.md", page("z: 1\nq: a: b"), "line 4: invalid YAML"),
        ("b.md", page("tags: [a,\nz: 1\nq: 2"), "line 3: invalid YAML"),
        ("b.md", page("q: 'é\nz: 1"), "line 3: invalid YAML"),
        ("b.md", page("é: é\nq: \x01"), "line 4: invalid YAML"),
        ("b.md", "\n---\ntitle: T\n\nWords", "line 2: the front matter never ends"),
        ("b.md", "---\ntags:a\n---\nWords", "line 2: the front matter has no keys"),
        ("b.md", page("tags: [a]\ntags: [b]"), "line 4: .*'tags' stands twice"),
        ("b.md", page("z: 1\ntags:\n- C: basics"), "line 4: the key 'tags' holds"),
        ("b.md", page("tags: '[a, b]'"), "line 3: .* has its list in quotes"),
        ("b.md", page("q: *x"), "line 3: .*no anchor"),
        ("b.md", page("tags: {env: prod}"), "line 3: the key 'tags' holds"),
        ("b.md", page("TAGS: {env: prod}"), "line 1: the key 'tags' holds"),
        ("b.md", "Made: today\nBy: me\n\nWords", "line 1: these lines may be keys or text"),
        ("b.md", page("z: 1", page("tags: [a]")), "line 7: .*second front matter"),
        ("b.mdx", "import A from 'a'\nexport const meta = {}", "line 2: .*isn't read"),
        ("b.md", page("tags: !include x.yaml"), "line 3: the key 'tags' holds"),
        ("b.md", page("tags:\n  - #x"), "line 3: .*takes for comments"),
        ("b.md", page("tags: #x #y"), "line 3: .*takes for comments"),
        ("b.md", page("tags: '{{ x }}'"), "line 3: .*template"),
        ("b.md", "---js\n{tags: []}\n---\nWords", "line 1: .*'js'"),
        ("b.md", ';;;\n"title": "T"\n;;;\nWords', "line 1: .*form that isn't read"),
        ("b.md", page("<<<<<<< HEAD\nz: 1\n=======\nz: 2\n>>>>>>> b"), "line 3: a git conflict"),
        ("b.md", page("q: é").encode("cp1252"), "line 3: these bytes aren't valid utf-8"),
        ("b.md", "+++\nz = 1\nq = a\n+++\n", "line 3: invalid TOML"),
        ("b.json", '{\n"tags": ["a"],\n"z": x}', "line 3: invalid JSON"),
        ("b.json", '{\n"tags": ["a"],\n"tags": []}', "line 3: .*twice"),
        ("b.yml", "tags: [a]\n---\ntags: [b]", "line 3: .*second document"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else None,
)
def test_a_broken_file_is_named_with_its_line(folder, name, content, message):
    root = folder({"a.md": TAGGED, name: content})
    with pytest.warns(TagmendWarning, match=f"{name}, {message}"):
        data = tagmend.read(root)
    assert data.summary()["rows_not_understood"] == 1
    assert tags_of(data) == {"a.md": {"a"}, name: set()}
    with pytest.raises(InputError, match=f"{name}, {message}"):
        retag(data, {name: ["a"]})


def test_all_broken_files_are_named_at_once(folder):
    with pytest.raises(InputError, match=r"(?s)2 files are broken.*a\.md, line 3.*b\.md, line 3"):
        tagmend.read(folder(dict.fromkeys(["a.md", "b.md"], page("q: a: b"))))


def test_a_folder_without_rows_or_tags_says_so(folder):
    root = folder({"a.png": "", "b/a.md": page("draft: true"), "b/b.md": page("draft: false")})
    with pytest.raises(InputError, match="found no tags"):
        tagmend.read(root)
    with pytest.raises(InputError, match="no file matches"):
        tagmend.read(root / "*.md")
    with pytest.raises(InputError, match="no files to read"):
        tagmend.read(folder({"a.png": ""}, "images"))


def test_each_string_is_split_in_its_own_way(folder):
    cells = {
        "[go, web, 'Food, drink']": {"go", "web", "Food, drink"},
        "Food, drink": {"Food, drink"},
        "go, new thing": {"go", "new thing"},
        "go web": {"go", "web"},
        "machine learning": {"machine learning"},
        "'#go #web'": {"go", "web"},
        "2020": {"2020"},
    }
    root = folder({f"{k}.md": page(f"tags: {cell}") for k, cell in enumerate(cells)})
    assert list(tags_of(tagmend.read(root)).values()) == list(cells.values())
    assert tags_of(tagmend.read(root, separator="none"))["3.md"] == {"go web"}
    assert tags_of(tagmend.read(root, separator="space"))["4.md"] == {"machine", "learning"}


def test_a_tag_knows_its_line(folder):
    root = folder(
        {
            "a.md": page("tags:\n  - a\n  # b\n  - B").replace("\n", "\r\n"),
            "b.md": "+++\n[taxonomies]\ntags = [\n'a',\n'b']\n+++\nWords",
            "c.json": json.dumps({"name": "N", "tags": ["a", "b"]}, indent=1),
            "d.md": page("z: 1"),
        }
    )
    tags = source_of(tagmend.read(root)).tags
    assert [tags.place(row, "b")[1] for row in range(4)] == [6, 5, 5, 1]
    assert [tags.place(row, "missing")[1] for row in range(4)] == [3, 3, 3, 1]
    assert tags.place(0) == (root / "a.md", 3)


def test_a_row_reads_the_same_alone_and_with_other_line_ends(folder):
    text = page("summary: |\n  One\n  two\ntags: [a]", "A\nB\n\nC\n")
    first = "---\nsummary: S\ndescription: D\ntitle: T\n---\n"
    root = folder({"0.md": first, "a.md": text, "b.md": text.replace("\n", "\r\n")})
    assert (
        tagmend.read(root).X[1:] == tagmend.read(root / "a.md").X * 2 == ["T\nOne two\nA B\nC"] * 2
    )


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        (
            "## A **b** _c_ ~~d~~ {#id}\nsnake_case_name 2 * 3 * 4",
            "A b c d snake_case_name 2 * 3 * 4",
        ),
        ("[a](http://x/(y)) ![b](c.png) [c][1][^2]\n\n[1]: http://z 'T'", "a b c"),
        ("[![badge](i.svg)](url) <https://x.org> a<b>c</b> &amp; 1 < 2", "badge ac & 1 < 2"),
        ("> - [x] one\n1. two\n\n| a | b |\n|---|:-:|\n| c | d |", "one two\na b\nc d"),
        (
            "Use `a[i][j] <T>`.\n\n```go\nx := *p * *q\n```\n\nEnd",
            "Use a[i][j] <T>.\nx := *p * *q\nEnd",
        ),
        ("import A from './a'\nexport const b = {\n c: 1 }\n\n<A b={() => 1} />Hi {/* x */}", "Hi"),
        (
            '{{< figure src="a" >}}A {% include b.html %} <!-- c\nd -->\nimport duties',
            "A import duties",
        ),
        ("[[Note|shown]] [[Other]] ![[a.png]] %%mine%%\n> [!tip] Go", "shown Other Go"),
    ],
)
def test_markup_is_taken_out(marked, words):
    assert without_markup(marked) == words


def test_the_real_folders_need_no_options(shared, tmp_path):
    for name in ("apps", "blog"):
        with tarfile.open(shared / f"folders/{name}.tar.gz") as archive:
            archive.extractall(tmp_path, filter="data")
    apps, blog = (tagmend.read(tmp_path / name).summary() for name in ("apps/software", "blog"))
    assert (apps["rows"], apps["labels"]) == (1348, 84)
    assert apps["file"]["feature_columns"] == ["name", "description"]
    assert blog["rows"] - blog["rows_without_tags"] == 171
    assert blog["file"]["feature_columns"] == ["title", "summary", "body"]
    assert apps["file"]["tag_columns"] == blog["file"]["tag_columns"] == ["tags"]
    assert "None of the 95 files in 'tags/' has tags" in notes_of(tagmend.read(tmp_path / "apps"))
